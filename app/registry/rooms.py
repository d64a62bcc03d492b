"""Rooms and their members.

Each persona in a room has a conversation of her own there, her seat, with a copy of every message.
Its id is the room's after a `#`, which no caller's id can have.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    ForeignKey,
    Index,
    Table,
    Text,
    literal,
    literal_column,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from app.db.tables import columns_of, shared_metadata
from app.registry.people import people


@dataclass
class Room:
    id: str
    title: str
    created_at: datetime
    persona_ids: list[str] = field(default_factory=list)
    """Only their order. Those who are in the room are those who have a seat."""
    settings: dict[str, Any] = field(default_factory=dict)
    activity: dict[str, Any] = field(default_factory=dict)
    """Who has spoken lately, for the choice to speak."""
    unscreened_ids: list[str] = field(default_factory=list)
    """Messages that a model has yet to screen or describe."""
    screen_at: datetime | None = None
    minute_began_at: datetime | None = None
    sent_this_minute: int = 0


@dataclass
class Member:
    """It is kept after they have left, so that an erasure can find their words."""

    room_id: str
    person_id: str
    joined_at: datetime
    speaker: str
    """What a prompt calls them: a plain name that nobody else in the room has."""
    name: str | None = None
    """The one that they gave in this room."""
    has_left: bool = False
    is_being_erased: bool = False
    minute_began_at: datetime | None = None
    sent_this_minute: int = 0


rooms = Table(
    "rooms",
    shared_metadata,
    *columns_of(
        Room,
        Column("id", Text, primary_key=True),
        Column("persona_ids", ARRAY(Text), nullable=False),
        Column("unscreened_ids", ARRAY(Text), nullable=False),
    ),
    Index("rooms_screen", "screen_at", postgresql_where=text("screen_at IS NOT NULL")),
)

members = Table(
    "members",
    shared_metadata,
    *columns_of(
        Member,
        Column("room_id", ForeignKey(rooms.c.id, ondelete="CASCADE"), primary_key=True),
        Column("person_id", ForeignKey(people.c.id), primary_key=True),
    ),
    Index("members_by_person", "person_id"),
)


def seat_id(room_id: str) -> str:
    return f"#{room_id}"


def room_of(conversation_id: str | None) -> str | None:
    """None unless the conversation is a seat."""
    return conversation_id[1:] if conversation_id and conversation_id[0] == "#" else None


def is_seat(conversation_id: ColumnElement[Any]) -> ColumnElement[bool]:
    """Written out, since a partial index serves only a condition with no parameters."""
    return conversation_id.like(literal_column("'#%'"))


def is_opened_by(among: Sequence[str] | None) -> ColumnElement[bool]:
    """A key that is limited to some personas opens the rooms that have no others."""
    if among is None:
        return rooms.c.id.is_not(None)
    return rooms.c.persona_ids.bool_op("<@")(literal(list(among), ARRAY(Text)))
