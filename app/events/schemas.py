from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from app.web.paging import Page

# The persona's own events that its conversations hear as well.
HEARD_BY_CONVERSATIONS = ("availability.changed", "persona.deleted")
# After either of these, a token of that conversation opens nothing.
ERASURES = ("conversation.erased", "persona.deleted")

Data = TypeVar("Data", bound=BaseModel)


@dataclass(frozen=True)
class EventType(Generic[Data]):
    """Each feature declares its own, beside the class of the payload."""

    name: str
    data: type[Data]


class Gone(BaseModel):
    id: str


class Event(BaseModel):
    id: int
    type: str
    persona_id: str | None
    conversation_id: str | None
    at: datetime
    data: dict[str, Any]


class EventPage(Page[Event]):
    last_event_id: int
    """Poll again with this as `after`."""


@dataclass(frozen=True)
class Audience:
    """Whose events to hear: everyone's, a persona's own, or one conversation's."""

    persona_id: str | None = None
    conversation_id: str | None = None
