from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field

from app.availability.schemas import Availability
from app.conversations.message_schemas import Author, MessageCreate, MessageView, Notice
from app.conversations.schemas import PersonaSummary, TurnCreate, TurnView
from app.events.schemas import EventType, Gone
from app.kit.fields import Id, Input, Name, Prose, Zone
from app.registry.settings import (
    Budget,
    Filter,
    MediaCaps,
    PaceSetting,
    Probability,
    WhenUnavailable,
)
from app.text.emoji import Emoji
from app.web.access.tokens import Lifetime
from app.web.paging import Page

MOST_PERSONAS = 10
USUAL_TALKATIVENESS = 0.5

_AS_WHOM = "Who does it. A token does it as its own person, and may leave this out."


def _check_personas(ids: list[str]) -> list[str]:
    if not 1 <= len(ids) <= MOST_PERSONAS:
        raise ValueError(f"a room has from 1 to {MOST_PERSONAS} personas")
    if len({*ids}) < len(ids):
        raise ValueError("a persona is listed twice")
    return ids


class RoomSettings(Input):
    """A field left out keeps its value. Where one is null, each persona's own default holds."""

    talkativeness: Probability | None = Field(
        None, description="From 0, only when addressed, to 1. The default is 0.5."
    )
    timezone: Zone | None = None
    language: Name | None = None
    instructions: Prose | None = None
    filters: Annotated[list[Filter], Field(max_length=10)] | None = None
    pace: PaceSetting | None = None
    when_unavailable: WhenUnavailable | None = None
    max_wait_seconds: Annotated[float, Field(ge=0, le=365 * 86_400)] | None = None
    busy_reply_probability: Probability | None = None
    minor: bool | None = Field(None, description="The rules also hold while any member is one.")
    follow_ups: bool | None = None
    media: MediaCaps | None = Field(None, description="For each persona.")
    model: Name | None = None
    budget: Budget | None = Field(None, description="For all its personas together.")


class RoomChange(Input):
    """A new room needs a `title` and `persona_ids`. Later, a field left out keeps its value."""

    title: Name | None = None
    persona_ids: Annotated[list[Id], AfterValidator(_check_personas)] | None = None
    settings: RoomSettings | None = None


class RoomSummary(BaseModel):
    id: str
    title: str
    persona_ids: list[str]
    created_at: datetime


class PersonaInRoom(PersonaSummary):
    availability: Availability


class RoomView(RoomSummary):
    personas: list[PersonaInRoom]
    settings: RoomSettings | None = Field(
        exclude_if=lambda settings: settings is None, description="A token sees none."
    )


class MemberView(BaseModel):
    person_id: str
    name: str | None
    joined_at: datetime


class RoomMessageCreate(MessageCreate):
    person_id: Id | None = Field(None, description=_AS_WHOM)
    name: Name | None = Field(None, description="What they are called in this room from now on.")
    mentions: Annotated[list[Id], Field(max_length=100)] = Field(
        [], description="Ids of the room's personas or people."
    )


class RoomReaction(Input):
    emoji: Emoji
    person_id: Id | None = Field(None, description=_AS_WHOM)


class RoomMessage(MessageView):
    author: Author
    mentions: list[str] = []

    @property
    def person_id(self) -> str | None:
        return self.author.id if self.author.kind == "person" else None


class RoomMessagePage(Page[RoomMessage]):
    notices: list[Notice] = []
    last_event_id: int = Field(description="Resume a stream after this to miss nothing.")


class RoomTurn(TurnView):
    persona_id: str


class RoomMessageResult(BaseModel):
    message: RoomMessage
    turns: list[RoomTurn] = Field(description="One for each persona who may answer it.")
    replies: list[RoomMessage] = []
    notices: list[Notice] = []


class RoomTurnCreate(TurnCreate):
    persona_id: Id


class RoomTurnResult(BaseModel):
    turn: RoomTurn
    replies: list[RoomMessage] = []
    notices: list[Notice] = []


class RoomTokenCreate(Input):
    person_id: Id = Field(description="They join the room, if they are not in it.")
    name: Name | None = None
    ttl_seconds: Lifetime = 3600


class Left(BaseModel):
    person_id: str | None = Field(description="Null if they have been erased.")


class RoomErased(Gone):
    persona_ids: list[str]


class MemberFlagged(BaseModel):
    flag: Literal["user_is_minor"]
    person_id: str | None = Field(description="Null if it is not clear who said so.")


UPDATED = EventType("room.updated", RoomSummary)
ERASED = EventType("room.erased", RoomErased)
JOINED = EventType("room.joined", MemberView)
LEFT = EventType("room.left", Left)
FLAGGED = EventType("room.flagged", MemberFlagged)
ROOM_EVENTS: list[EventType[Any]] = [UPDATED, ERASED, JOINED, LEFT, FLAGGED]
