from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Self, TypeVar

from pydantic import BaseModel, Field

from app.registry.rooms import room_of, seat_id
from app.web.paging import Page

# The persona's own events that its conversations hear as well.
HEARD_BY_CONVERSATIONS = ("availability.changed", "persona.deleted")
# After one of these, a token of that conversation or room may open nothing.
ERASURES = ("conversation.erased", "persona.deleted", "room.erased", "room.left")
NO_PERSONA = ""
"""The log's `persona_id` for what people do in a room."""

Data = TypeVar("Data", bound=BaseModel)


@dataclass(frozen=True)
class EventType(Generic[Data]):
    """Each feature declares its own, beside the class of the payload."""

    name: str
    data: type[Data]


class Gone(BaseModel):
    id: str


@dataclass(frozen=True)
class Audience:
    """Whose events to hear: everyone's, a persona's own, one conversation's or one room's."""

    persona_id: str | None = None
    conversation_id: str | None = None

    @classmethod
    def of_room(cls, room_id: str) -> Self:
        return cls(NO_PERSONA, seat_id(room_id))

    @classmethod
    def of(cls, persona_id: str | None, conversation_id: str | None) -> Self:
        """For an event as it is stored. A room hears all of its seats."""
        return cls(NO_PERSONA if room_of(conversation_id) else persona_id, conversation_id)


class Event(BaseModel):
    id: int
    type: str
    persona_id: str | None
    conversation_id: str | None
    at: datetime
    data: dict[str, Any]
    room_id: str | None = Field(None, exclude_if=lambda room_id: room_id is None)

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, **owners_of(stored)})

    @property
    def audience(self) -> Audience:
        if self.room_id:
            return Audience.of_room(self.room_id)
        return Audience(self.persona_id, self.conversation_id)


def owners_of(stored: Mapping[str, Any]) -> dict[str, str | None]:
    """What a caller sees in place of a seat's id."""
    if room_id := room_of(stored["conversation_id"]):
        persona_id = stored["persona_id"] or None
        return {"persona_id": persona_id, "conversation_id": None, "room_id": room_id}
    return {}


class EventPage(Page[Event]):
    last_event_id: int
    """Poll again with this as `after`."""
