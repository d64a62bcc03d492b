from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import Any, Self

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Identity,
    Index,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from app.db.tables import Timestamp, columns_of, space_metadata
from app.kit.ids import new_id
from app.registry.rooms import room_of


class Kind(StrEnum):
    BIOGRAPHY = "persona.biography"
    SCHEDULE = "persona.schedule"
    SCHEDULE_DELETED = "persona.schedule.deleted"
    ROUTINE = "persona.routine"
    AVAILABILITY = "persona.availability"
    MESSAGE = "persona.conversation"
    MEMORY = "persona.memory"
    RETRACTED = "persona.retracted"
    CORRECTION = "persona.correction"
    DIARY = "persona.diary"
    THREAD = "persona.thread"
    SUMMARY = "persona.relationship.summary"
    OPEN_THREAD = "persona.relationship.open"
    FOLLOW_UP = "persona.follow_up"
    TOOL_CALL = "persona.tool_call"
    TOOL_RESULT = "persona.tool_result"


LORE = "lorebook"
"""The source of facts that only their keys bring into a prompt."""
SEED = "seed"
GENERATED = "generated"
USUAL_IMPORTANCE = 0.5

KNOWLEDGE = (Kind.BIOGRAPHY, Kind.MEMORY)
LIFE = (Kind.DIARY, Kind.THREAD)
SEARCHABLE = (*KNOWLEDGE, Kind.MESSAGE, Kind.DIARY)
TIMED = (Kind.SCHEDULE, Kind.SCHEDULE_DELETED, Kind.ROUTINE, Kind.AVAILABILITY)
"""The kinds that availability is worked out from."""


@dataclass(frozen=True, kw_only=True)
class Fact:
    seq: int = 0
    """Its place in the order of writing, once it is stored."""
    id: str = field(default_factory=partial(new_id, "fact"))
    kind: str
    statement: str
    source: str
    confidence: float = 1.0
    occurred_at: datetime
    """The time that it is about; for a span, the start."""
    ends_at: datetime | None = None
    conversation_id: str | None = None
    external_id: str | None = None
    supersedes: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    created_at: datetime | None = None
    importance: float = USUAL_IMPORTANCE

    @classmethod
    def from_columns(cls, columns: Iterable[tuple[str, Any]]) -> Self:
        """A turn reads about a hundred, and a frozen class's own constructor is slow."""
        fact = object.__new__(cls)
        object.__setattr__(fact, "__dict__", dict(columns))
        return fact

    @classmethod
    def of(cls, fact: "Fact") -> Self:
        """The same fact, as a subclass that knows its kind's metadata."""
        return cls.from_columns(vars(fact).items())


# Written out, since PostgreSQL uses a partial index only for a condition with no parameters.
MAY_BE_ABOUT_HER = text(
    """(metadata @> '{"about": "persona"}' OR kind = 'persona.relationship.summary')"""
)

facts = Table(
    "facts",
    space_metadata,
    *columns_of(
        Fact,
        Column("seq", BigInteger, Identity(), primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("created_at", Timestamp, nullable=False),
    ),
    Index("facts_by_conversation", "conversation_id", "kind", "occurred_at", "seq"),
    Index("facts_by_end", "kind", "ends_at"),
    Index("facts_about_her", "conversation_id", postgresql_where=MAY_BE_ABOUT_HER),
    Index("facts_superseding", "supersedes", postgresql_where=text("supersedes IS NOT NULL")),
    Index(
        "facts_external_id",
        "conversation_id",
        "external_id",
        unique=True,
        postgresql_where=text("external_id IS NOT NULL"),
    ),
)

search_index = Table(
    "search_index",
    space_metadata,
    Column("fact_seq", ForeignKey(facts.c.seq, ondelete="CASCADE"), primary_key=True),
    Column("conversation_id", Text),
    Column("seconds", Double, nullable=False),
    Column("traits", SmallInteger, nullable=False),
    Column("terms", LargeBinary, nullable=False),
    Column("model", Text),
    Column("embedding", HALFVEC()),
    Index("search_index_by_conversation", "conversation_id"),
    Index("search_index_by_model", "model"),
)

topics = Table(
    "topics",
    space_metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    Column("conversation_id", Text),
    Column("category", Text),
    Column("aliases", ARRAY(Text), nullable=False),
    Column("parent", Text),
    Index("topics_name", text("coalesce(conversation_id, '')"), "name", unique=True),
    Index("topics_by_conversation", "conversation_id"),
)

fact_topics = Table(
    "fact_topics",
    space_metadata,
    Column("fact_seq", ForeignKey(facts.c.seq, ondelete="CASCADE"), primary_key=True),
    Column("topic_id", ForeignKey(topics.c.id, ondelete="CASCADE"), primary_key=True),
    Index("fact_topics_by_topic", "topic_id"),
)


@dataclass(frozen=True)
class Topic:
    name: str
    category: str | None = None
    aliases: tuple[str, ...] = ()
    parent: str | None = None


def speaker_of(fact: Fact) -> str | None:
    """Who wrote a message in a room, or told what was learned there. None if she did."""
    return fact.metadata.get("speaker") if room_of(fact.conversation_id) else None


def size_of(found: Iterable[Fact]) -> int:
    """For `off_loop`. Even a short fact takes some handling."""
    return sum(len(fact.statement) + 200 for fact in found)
