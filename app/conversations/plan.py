"""What a writer decides: the words, and the tool calls that go with them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Discriminator, Field, Tag

from app.adapters.ports import Flag
from app.registry.tools import BUILT_IN

MOST_BUBBLES = 6

PlanMode = Literal["reply", "refuse", "silent"]
Repeat = Literal["daily", "weekdays", "weekly", "monthly"]
Position = tuple[datetime, int]
"""A message's place in its conversation: its time, and then its `seq`."""
# Any text is taken, so that a bad time is refused with its reason.
WallMoment = Annotated[
    str, Field(json_schema_extra={"pattern": r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}$"})
]


class SetAvailability(BaseModel):
    name: Literal["set_availability"] = "set_availability"
    mode: Literal["offline", "do_not_disturb"]
    minutes: int = Field(ge=1)
    reason: str = Field(max_length=120)


class FollowUp(BaseModel):
    name: Literal["follow_up"]
    at: WallMoment
    about: str
    user_asked: bool = False
    repeat: Repeat | None = None
    replaces: WallMoment | None = None


class MakeAppointment(BaseModel):
    name: Literal["make_appointment"]
    title: str
    start: WallMoment
    end: WallMoment
    replaces: WallMoment | None = None


class DropPromise(BaseModel):
    name: Literal["drop_promise"]
    at: WallMoment
    about: str = ""


class PauseOpeners(BaseModel):
    name: Literal["pause_openers"]
    until: WallMoment | None = None


class ResumeOpeners(BaseModel):
    name: Literal["resume_openers"]


class SendPhoto(BaseModel):
    name: Literal["send_photo"] = "send_photo"
    about: str


class SendVoiceNote(BaseModel):
    name: Literal["send_voice_note"] = "send_voice_note"
    text: str


class AppCall(BaseModel):
    """To one of the app's own tools, or to an MCP server's."""

    name: str
    arguments: Any = None


def _name_of(call: Any) -> Any:
    """An app's tool may have the name of a media tool, but not its field."""
    match vars(call) if isinstance(call, BaseModel) else call:
        case {"name": "send_photo" as name, "about": _}:
            return name
        case {"name": "send_voice_note" as name, "text": _}:
            return name
        case {"name": name}:
            return name if name in BUILT_IN else "app"
    return "set_availability" if isinstance(call, dict) else "app"


MediaCall = SendPhoto | SendVoiceNote
PromiseCall = FollowUp | MakeAppointment | DropPromise | PauseOpeners | ResumeOpeners
ToolCall = Annotated[
    Annotated[SetAvailability, Tag("set_availability")]
    | Annotated[FollowUp, Tag("follow_up")]
    | Annotated[MakeAppointment, Tag("make_appointment")]
    | Annotated[DropPromise, Tag("drop_promise")]
    | Annotated[PauseOpeners, Tag("pause_openers")]
    | Annotated[ResumeOpeners, Tag("resume_openers")]
    | Annotated[SendPhoto, Tag("send_photo")]
    | Annotated[SendVoiceNote, Tag("send_voice_note")]
    | Annotated[AppCall, Tag("app")],
    Discriminator(_name_of),
]


class ToolResult(BaseModel):
    name: str
    status: Literal["done", "refused", "failed"]
    reason: str | None = None


@dataclass(frozen=True)
class Media:
    """A photo or a voice note that is ready to send."""

    kind: Literal["image", "audio"]
    description: str
    media_type: str
    content: bytes
    seconds: float = 0
    album_id: str | None = None


@dataclass
class Plan:
    messages: list[str]
    mode: PlanMode = "reply"
    flags: set[Flag] = field(default_factory=set)
    reaction: str | None = None
    reply_to: str | None = None
    """The id of the message that the first bubble quotes."""
    tool_calls: list[ToolCall] = field(default_factory=list)
    refusals: list[ToolResult] = field(default_factory=list)
    """Calls to the app's tools that were left out."""
    outcomes: list[ToolResult] = field(default_factory=list)
    """Of the calls that were carried out while it was planned."""
    media: list[Media] = field(default_factory=list)
    """They follow its messages."""
    raised_ids: list[str] = field(default_factory=list)
    """The open threads that the prompt told her to ask about."""
    dialogue_start: Position | None = None
    """Where the dialogue of later prompts starts, if that has moved."""
    is_stopped: bool = False
    """By the reply reviewer."""

    @property
    def has_words(self) -> bool:
        return bool(self.messages) or any(isinstance(c, SendVoiceNote) for c in self.tool_calls)
