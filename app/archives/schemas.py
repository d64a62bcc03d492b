"""The archive format. A released version is read for ever: change it by adding, or by a new one."""

from collections import Counter
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter, model_validator

from app.conversations import messages
from app.conversations.models import EndStatus, OpenStatus, Progress, TurnKind
from app.conversations.schemas import Message, Notice, Trace
from app.events.schemas import Event
from app.kit.fields import Id, Input, Instant, Name, Zone
from app.memory.lore.entries import Book
from app.memory.models import Fact, Kind
from app.memory.schemas import FactView, TopicCreate
from app.personas.schemas import Country, Hints
from app.registry.models import Part, PersonaStatus, ToolScope
from app.registry.settings import SettingsChange
from app.registry.voice import Voice
from app.schedules import service as schedule_service
from app.schedules.schemas import Mode, Routine

FORMAT = "offhours.persona"
VERSION = 1

Count = Annotated[int, Field(ge=0, le=1000)]


class ArchivedPersona(Input):
    id: Id
    display_name: Name
    seed: str | None
    hints: Hints
    biography: str | None
    timezone: Zone
    country: Country | None
    language: Name | None
    tool_scope: ToolScope
    auto_schedule: bool
    ruleset_id: Id | None = None
    lorebook: Book | None = None
    voice: Voice | None = None
    rules: str | None = None
    greeting: str | None = None
    invented: list[Part] | None = None
    is_regrowing: bool = False
    instructions_hold: bool | None = None
    is_reconciled: bool = False
    settings: SettingsChange
    status: PersonaStatus
    reason: str | None
    created_at: Instant


class _OverrideNotes(BaseModel):
    mode: Mode
    pair: str


class ArchivedFact(Input):
    id: Id
    kind: Kind
    statement: str
    source: Name
    confidence: Annotated[float, Field(ge=0, le=1)]
    occurred_at: Instant
    ends_at: Instant | None
    conversation_id: Id | None
    external_id: Id | None
    supersedes: Id | None
    metadata: dict[str, Any]
    created_at: Instant
    topics: list[Name]

    def to_fact(self) -> Fact:
        return Fact(**{name: value for name, value in self if name != "topics"})

    @model_validator(mode="after")
    def _can_be_read_back(self) -> Self:
        """Each kind keeps its details in `metadata`, and its readers count on them."""
        match self.kind:
            case Kind.MESSAGE:
                # Without a conversation, every user would see it.
                if not self.conversation_id:
                    raise ValueError("a message needs its `conversation_id`")
                if self.source not in ("user", "persona"):
                    raise ValueError("a message's source is `user` or `persona`")
                messages.to_view(self.to_fact())
                TypeAdapter(list[Notice]).validate_python(self.metadata.get("notices", []))
            case Kind.SCHEDULE:
                schedule_service.to_view(self.to_fact())
                if self.source == "generated":
                    date.fromisoformat(str(self.metadata.get("day")))
            case Kind.ROUTINE:
                self.metadata = Routine.model_validate(self.metadata).model_dump()
            case Kind.AVAILABILITY:
                _OverrideNotes.model_validate(self.metadata)
                if self.source not in ("manual", "tool"):
                    raise ValueError("an override's source is `manual` or `tool`")
        return self


class ArchivedTopic(TopicCreate):
    aliases: list[Name] = []
    conversation_id: Id | None


class ArchivedTurn(Input):
    id: Id
    kind: TurnKind
    status: OpenStatus | EndStatus
    reason: str | None
    external_id: Id | None
    context: str | None
    message_ids: list[Id]
    superseded_by: Id | None
    created_at: Instant
    arrived_at: Instant
    expected_at: Instant | None
    wake_at: Instant | None
    ended_at: Instant | None
    progress: Progress

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        has_begun = self.progress.noticed_at and self.progress.ready_at
        if self.status in ("waiting", "planning", "delivering") and not has_begun:
            raise ValueError(f"a turn that is {self.status} needs its times in `progress`")
        if (self.ended_at is None) != (self.status in get_args(OpenStatus)):
            raise ValueError("`ended_at` does not agree with `status`")
        return self


class ArchivedConversation(Input):
    id: Id
    settings: SettingsChange
    unanswered_ids: list[Id]
    last_user_at: Instant | None
    last_persona_at: Instant | None
    created_at: Instant
    unanswered_openers: Count
    opener_times: list[Instant]
    learned_through: Id | None = Field(description="The last message that was learned from.")
    turns: list[ArchivedTurn]


class Archive(BaseModel):
    format: Literal["offhours.persona"]
    version: Literal[1]
    exported_at: Instant
    persona: ArchivedPersona
    image: Base64Bytes | None
    card: dict[str, Any] | None = Field(None, description="The card that it was imported from.")
    facts: list[ArchivedFact] = Field(description="In the order of writing.")
    topics: list[ArchivedTopic]
    conversations: list[ArchivedConversation]

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        turns = [turn for conversation in self.conversations for turn in conversation.turns]
        for items in (self.facts, self.conversations, turns):
            for repeated, count in Counter(item.id for item in items).most_common(1):
                if count > 1:
                    raise ValueError(f"the id {repeated!r} is used {count} times")
        return self


class ConversationExport(BaseModel):
    """Everything that is stored about one user."""

    format: Literal["offhours.conversation"] = "offhours.conversation"
    version: Literal[1] = 1
    exported_at: datetime
    persona_id: str
    conversation_id: str
    settings: dict[str, Any]
    messages: list[Message]
    facts: list[FactView]
    topics: list[ArchivedTopic]
    turns: list[Trace]
    events: list[Event]
