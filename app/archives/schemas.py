"""The archive format. A released version is read for ever: change it by adding, or by a new one.

Whatever the server can store must be valid here. So a value that a model or an edit can write is
checked for its shape, and not against the limits of a request.
"""

from datetime import date, datetime
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter, field_validator, model_validator

from app.conversations.media.uploads import MEDIA_TYPES
from app.conversations.message_schemas import AttachmentKind, MessageView, Notice
from app.conversations.models import EndStatus, OpenStatus, TurnKind
from app.conversations.progress import FollowUpNotes, Progress
from app.conversations.schemas import Trace
from app.conversations.store.message import Message
from app.conversations.store.tool_results import ResultNotes
from app.events.schemas import Event
from app.insights.schemas import ActiveDays
from app.kit.fields import MAX_JSON_DEPTH, MAX_LINE_LENGTH, Id, Input, Name, StoredInstant, Zone
from app.memory.corrections.pending import Correction
from app.memory.lore.entries import Book
from app.memory.models import LIFE, USUAL_IMPORTANCE, Fact, Kind
from app.memory.schemas import FactView, TopicCreate
from app.memory.sources import LEARNED, TOOL
from app.npcs.rules.ruleset import Ruleset
from app.personas.schemas import Country, Knows
from app.registry.models import Part, PersonaStatus, ToolScope
from app.registry.settings import Budget, PlainName, SettingsChange
from app.registry.tools import Mcp, Tools
from app.registry.usage_reports import TokensOfDay
from app.schedules import service as schedule_service
from app.schedules.schemas import Day, Mode, Routine

FORMAT = "offhours.persona"
VERSION = 1
DEEPEST = MAX_JSON_DEPTH + 8
"""What a request could hold sits a few levels further down in an archive."""

Count = Annotated[int, Field(ge=0, le=1000)]

_NOTICES = TypeAdapter(list[Notice])


class Archived(Input):
    deepest = DEEPEST


class ArchivedVoice(Archived):
    style: str = ""
    samples: list[str] = []


class ArchivedHints(Archived):
    personality: list[str] = []
    history: list[str] = []
    values: list[str] = []
    likes: list[str] = []
    dislikes: list[str] = []
    relationships: list[str] = []


class ArchivedSettings(SettingsChange):
    instructions: str | None = None
    former_persona_names: Annotated[list[PlainName], Field(max_length=5)] | None = None


class ArchivedPersona(Archived):
    id: Id
    display_name: Name
    seed: str | None
    hints: ArchivedHints
    biography: str | None
    timezone: Zone
    country: Country | None
    language: Name | None
    tool_scope: ToolScope
    auto_schedule: bool
    ruleset_id: Id | None = None
    lorebook: Book | None = None
    voice: ArchivedVoice | None = None
    rules: str | None = None
    greeting: str | None = None
    speech: Name | None = None
    tools: Tools = []
    mcp: Mcp = []
    knows: Knows = []
    invented: list[Part] | None = None
    is_regrowing: bool = False
    instructions_hold: bool | None = None
    is_reconciled: bool = Field(False, description="Its texts follow its corrected facts.")
    diary_through: Day | None = None
    settings: ArchivedSettings
    status: PersonaStatus
    reason: str | None
    created_at: StoredInstant


class _SourceNotes(BaseModel):
    message_ids: list[str] = []
    turn_id: str | None = None


class _EventNotes(BaseModel):
    outcome: str = ""


class _OverrideNotes(BaseModel):
    mode: Mode
    pair: str


class _DiaryNotes(BaseModel):
    date: Day
    mood: str


class _ThreadNotes(BaseModel):
    date: Day
    began: Day


class _OpenThreadNotes(BaseModel):
    date: Day | None = None
    ask_at: StoredInstant | None = None


_LIFE_NOTES = {
    Kind.DIARY: _DiaryNotes,
    Kind.THREAD: _ThreadNotes,
    Kind.OPEN_THREAD: _OpenThreadNotes,
    Kind.CORRECTION: Correction,
}


class ArchivedFact(Archived):
    id: Id
    kind: Kind
    statement: str
    source: Name
    confidence: Annotated[float, Field(ge=0, le=1)]
    importance: Annotated[float, Field(ge=0, le=1)] = USUAL_IMPORTANCE
    occurred_at: StoredInstant
    ends_at: StoredInstant | None
    conversation_id: Id | None
    external_id: Id | None
    supersedes: Id | None
    metadata: dict[str, Any]
    created_at: StoredInstant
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
                Message.of(self.to_fact()).view()
                _NOTICES.validate_python(self.metadata.get("notices", []))
            case Kind.SCHEDULE:
                schedule_service.to_view(self.to_fact())
                _EventNotes.model_validate(self.metadata)
                if self.source == "generated":
                    date.fromisoformat(str(self.metadata.get("day")))
            case Kind.ROUTINE:
                self.metadata = Routine.model_validate(self.metadata).model_dump()
            case Kind.AVAILABILITY:
                _OverrideNotes.model_validate(self.metadata)
                if self.source not in ("manual", "tool"):
                    raise ValueError("an override's source is `manual` or `tool`")
            case Kind.DIARY | Kind.THREAD | Kind.SUMMARY | Kind.OPEN_THREAD | Kind.CORRECTION:
                self._check_life()
        return self

    @model_validator(mode="after")
    def _has_its_sources(self) -> Self:
        if self.source in (LEARNED, TOOL):
            _SourceNotes.model_validate(self.metadata)
        if self.kind in (Kind.FOLLOW_UP, Kind.TOOL_CALL, Kind.TOOL_RESULT):
            notes = ResultNotes if self.kind == Kind.TOOL_RESULT else FollowUpNotes
            notes.model_validate(self.metadata)
            if not self.conversation_id:
                raise ValueError(f"a {self.kind} fact needs its `conversation_id`")
        return self

    def _check_life(self) -> None:
        if (self.kind in (*LIFE, Kind.CORRECTION)) == bool(self.conversation_id):
            raise ValueError(f"a {self.kind} fact has the wrong `conversation_id`")
        if notes := _LIFE_NOTES.get(self.kind):
            self.metadata |= notes(**self.metadata).model_dump(mode="json", exclude_none=True)


class ArchivedTopic(TopicCreate):
    aliases: list[Name] = []
    conversation_id: Id | None


class ArchivedTurn(Archived):
    id: Id
    kind: TurnKind
    status: OpenStatus | EndStatus
    reason: str | None
    external_id: Id | None
    context: str | None
    message_ids: list[Id]
    superseded_by: Id | None
    created_at: StoredInstant
    arrived_at: StoredInstant
    expected_at: StoredInstant | None
    wake_at: StoredInstant | None
    ended_at: StoredInstant | None
    progress: Progress

    @field_validator("progress", mode="before")
    @classmethod
    def _read_the_second_releases_name(cls, given: Any) -> Any:
        has_it = isinstance(given, dict) and "rests_on" in given
        return given | {"subject_ids": given["rests_on"]} if has_it else given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        has_begun = self.progress.noticed_at and self.progress.ready_at
        if self.status in ("waiting", "planning", "delivering") and not has_begun:
            raise ValueError(f"a turn that is {self.status} needs its times in `progress`")
        if (self.ended_at is None) != (self.status in get_args(OpenStatus)):
            raise ValueError("`ended_at` does not agree with `status`")
        return self


class ArchivedConversation(Archived):
    id: Id
    person_id: Id | None = None
    settings: ArchivedSettings
    unanswered_ids: list[Id]
    last_user_at: StoredInstant | None
    last_persona_at: StoredInstant | None
    created_at: StoredInstant
    unanswered_openers: Count
    opener_times: list[StoredInstant]
    is_paused: bool = False
    paused_until: StoredInstant | None = None
    read_at: StoredInstant | None = None
    crisis_at: StoredInstant | None = None
    written_in: Name | None = None
    undescribed_ids: list[Id] = []
    relearn_ids: list[Id] = []
    stale_ids: list[Id] = []
    is_summary_stale: bool = False
    learned_through: Id | None = Field(description="The last message that was learned from.")
    turns: list[ArchivedTurn]

    @model_validator(mode="after")
    def _has_a_read_mark(self) -> Self:
        if "read_at" not in self.model_fields_set:
            self.read_at = self.last_user_at
        return self


class ArchivedPerson(Archived):
    id: Id
    created_at: StoredInstant
    name: Name | None
    timezone: Zone | None
    language: Name | None
    minor: bool
    budget: Budget | None


class ArchivedFile(Archived):
    conversation_id: Id
    id: Id
    kind: AttachmentKind
    media_type: Annotated[str, Field(pattern=f"^({'|'.join(MEDIA_TYPES)})$")]
    message_ids: list[Id]
    content: Base64Bytes


class ArchivedPicture(Archived):
    id: Id
    description: Annotated[str, Field(min_length=1, max_length=MAX_LINE_LENGTH)]
    media_type: Literal["image/jpeg", "image/png", "image/webp", "image/gif"]
    created_at: StoredInstant
    content: Base64Bytes


class Archive(BaseModel):
    format: Literal["offhours.persona"]
    version: Literal[1]
    exported_at: StoredInstant
    persona: ArchivedPersona
    image: Base64Bytes | None
    card: dict[str, Any] | None = Field(None, description="The card that it was imported from.")
    ruleset: Ruleset | None = Field(None, description="The stored one that binds it as an NPC.")
    facts: list[ArchivedFact] = Field(description="In the order of writing.")
    topics: list[ArchivedTopic]
    people: list[ArchivedPerson] = []
    conversations: list[ArchivedConversation]
    attachments: list[ArchivedFile] = []
    album: list[ArchivedPicture] = []


class ConversationExport(BaseModel):
    """Everything that is stored about one user."""

    format: Literal["offhours.conversation"] = "offhours.conversation"
    version: Literal[1] = 1
    exported_at: datetime
    persona_id: str
    conversation_id: str
    person_id: str | None = None
    settings: dict[str, Any]
    messages: list[MessageView]
    facts: list[FactView]
    topics: list[ArchivedTopic]
    turns: list[Trace]
    events: list[Event]
    usage: list[TokensOfDay]
    active_days: ActiveDays | None = None
    attachments: list[ArchivedFile]
