import datetime as dates
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from app.adapters.ports import Flag
from app.availability.schemas import Availability, State
from app.conversations.message_schemas import MessageView, Notice
from app.conversations.models import EndStatus, OpenStatus, Turn, TurnKind
from app.conversations.plan import PlanMode, Repeat, ToolCall, ToolResult
from app.conversations.progress import Bubble
from app.kit.fields import Id, Input, Instant, Line, Text
from app.registry.settings import Proactive, Settings
from app.web.access.tokens import Lifetime, TokenScope


class TurnCreate(Input):
    context: Text | None = Field(
        None, description="Why the persona writes. The user never sees it."
    )
    at: Instant | None = None
    external_id: Id | None = None
    greeting: bool = Field(False, description="Send the persona's greeting, with no model call.")

    @model_validator(mode="after")
    def _greeting_is_as_written(self) -> Self:
        if self.greeting and self.context:
            raise ValueError("a `greeting` is sent as it is written, so it takes no `context`")
        return self


class Regeneration(Input):
    hint: Line | None = Field(None, description="How the new reply should differ.")


class TurnView(BaseModel):
    id: str
    kind: TurnKind
    status: OpenStatus | EndStatus
    reason: str | None
    expected_at: datetime | None = Field(
        description="When its next step is expected: the waking, the typing or the next bubble."
    )
    message_ids: list[str] = Field(description="The user's messages that it answers.")
    superseded_by: str | None
    external_id: str | None
    created_at: datetime
    ended_at: datetime | None
    retry_at: datetime | None = Field(
        None, description="For a failed turn: when the server starts the next, if it will."
    )
    replaces: str | None = Field(
        None, description="For a regeneration that has sent nothing: the turn whose reply stands."
    )

    @classmethod
    def of(cls, turn: Turn, /, **more: Any) -> Self:
        progress = {"retry_at": turn.progress.retry_at, "replaces": turn.progress.replaces}
        return cls.model_validate(vars(turn) | progress | more)


class ListedTurn(TurnView):
    context: str | None = Field(description="Why she writes. For a follow-up, what it is about.")
    is_asked_for: bool = Field(description="A follow-up that the user asked for.")
    repeat: Repeat | None = Field(None, description="How a reminder that has yet to come repeats.")


class TurnResult(TurnView):
    """The turn, and the same again under `turn`, so that it reads like a message's result."""

    turn: TurnView
    replies: list[MessageView]
    notices: list[Notice] = []


class MessageResult(BaseModel):
    message: MessageView
    turn: TurnView | None = Field(description="Null for a message that was imported as history.")
    replies: list[MessageView] = []
    notices: list[Notice] = []


class SentPlan(BaseModel):
    mode: PlanMode
    flags: list[Flag] = []
    messages: list[str]
    tool_calls: list[ToolCall]
    withdrawn_bubbles: int
    reaction: str | None = None
    reply_to: str | None = None


class Delays(BaseModel):
    arrived_at: datetime
    wait_seconds: float | None
    ready_at: datetime | None
    planning_at: datetime | None
    planned_at: datetime | None
    bubbles: list[Bubble]


class Trace(TurnView):
    """Why the persona said what it said. The model's part is kept only for the retention."""

    context: str | None
    hint: str | None = None
    availability: State | None
    held_up_by: str | None = Field(None, description="Why it was deferred, if it was.")
    attempts: int
    tool_results: list[ToolResult] = []
    plan: SentPlan | None
    delays: Delays
    memories: dict[str, Any] | None = None
    prompt: list[dict[str, str]] | None = None
    model: str | None = Field(None, description="The one that was asked for the reply.")
    tries: int | None = Field(None, description="How many replies the model wrote to get this one.")
    tokens: dict[str, int] | None = None
    stages: list[dict[str, Any]] = []


class PersonaSummary(BaseModel):
    id: str
    display_name: str
    profile_image_url: str | None = None


class Pause(BaseModel):
    until: datetime | None = Field(description="Null until it is lifted.")


class UserSettings(BaseModel):
    """Those that are the user's own to see and change."""

    user_name: str | None
    persona_name: str | None = None
    timezone: str
    language: str | None = None
    proactive: Proactive
    follow_ups: bool


class ConversationView(BaseModel):
    id: str
    persona: PersonaSummary
    availability: Availability
    active_turn: TurnView | None
    unread: int
    pause: Pause | None = Field(description="Set while the persona may not write first.")
    settings: Settings | UserSettings | None = Field(
        exclude_if=lambda settings: settings is None,
        description="A token sees the user's own with the `settings` scope, and else none.",
    )


class OpenThread(BaseModel):
    id: str
    text: str
    date: dates.date | None = Field(description="The user's day on which it happens.")


class Relationship(BaseModel):
    met_at: datetime | None
    summary: str | None
    open_threads: list[OpenThread]


class TokenCreate(Input):
    ttl_seconds: Lifetime = 3600
    scopes: list[TokenScope] = Field([], max_length=5, description="What it opens besides chat.")


class ConversationSummary(BaseModel):
    id: str
    persona_id: str
    person_id: str | None
    user_name: str | None = Field(description="Its own setting, or else its person's name.")
    created_at: datetime
    last_user_at: datetime | None
    last_persona_at: datetime | None
    unread: int
