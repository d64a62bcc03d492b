from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, Literal

from sqlalchemy import Column, ForeignKey, ForeignKeyConstraint, Index, Table, Text, text, types
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from app.availability.outlook import Days
from app.conversations.plan import Position, Repeat
from app.conversations.progress import Progress
from app.db.tables import Timestamp, columns_of, shared_metadata
from app.kit.ids import new_id
from app.registry.models import Persona, personas
from app.registry.people import people
from app.registry.rooms import rooms
from app.registry.settings import Settings

ASK_HOW_IT_WENT = "Ask how this went: "
"""It begins the context of the follow-up that an open thread gets."""

TurnKind = Literal["reply", "initiated", "proactive", "follow_up"]
OpenStatus = Literal["scheduled", "waiting", "deferred", "planning", "delivering"]
EndStatus = Literal["completed", "interrupted", "blocked", "cancelled", "expired", "failed"]


@dataclass
class Conversation:
    persona_id: str
    id: str
    settings: dict[str, Any]
    unanswered_ids: list[str]
    """The messages of a turn that failed for good, which the next one takes."""
    last_user_at: datetime | None
    last_persona_at: datetime | None
    created_at: datetime
    check_in_at: datetime | None = None
    """When to consider a proactive message next."""
    unanswered_openers: int = 0
    opener_times: list[datetime] = field(default_factory=list)
    """When the proactive messages of the last day were started."""
    learn_at: datetime | None = None
    unlearned: int = 0
    """Messages since learning last began."""
    learned_seq: int = 0
    learning_failures: int = 0
    minute_began_at: datetime | None = None
    sent_this_minute: int = 0
    disclosed_at: datetime | None = None
    dialogue_at: datetime | None = None
    dialogue_seq: int | None = None
    """With `dialogue_at`, the first message that a prompt shows, once they no longer all fit."""
    is_paused: bool = False
    paused_until: datetime | None = None
    """When a pause of openers ends by itself, if it does."""
    read_at: datetime | None = None
    """When the last message that the user has read was sent."""
    undescribed_ids: list[str] = field(default_factory=list)
    """Messages with a file that a model is describing. Their turn waits for it."""
    relearn_ids: list[str] = field(default_factory=list)
    """Messages whose words have changed, to be learned from again."""
    crisis_at: datetime | None = None
    """When the user was last seen to be in danger."""
    stale_ids: list[str] = field(default_factory=list)
    """Facts whose sources have changed. Each stands until a model has derived it again."""
    summary_stale_after: int | None = None
    """The summary is to be written again, from the last one whose `seq` is no higher."""
    person_id: str | None = None
    written_in: str | None = None
    """The last language that the user clearly wrote in."""
    room_id: str | None = None
    """Set if this is her seat in a room."""

    @property
    def has_stale_facts(self) -> bool:
        return bool(self.stale_ids) or self.summary_stale_after is not None

    def is_paused_at(self, at: datetime) -> bool:
        return self.is_paused and (self.paused_until is None or at < self.paused_until)

    def copy(self) -> "Conversation":
        """It shares no list or dict, so that a change made in place shows as a difference."""
        values: list[Any] = [list(v) if type(v) is list else v for v in vars(self).values()]
        twin = Conversation(*values)
        twin.settings = deepcopy(self.settings) if self.settings else {}
        return twin


@dataclass(kw_only=True)
class Turn:
    id: str = field(default_factory=partial(new_id, "turn"))
    persona_id: str
    conversation_id: str
    kind: TurnKind
    status: OpenStatus | EndStatus = "scheduled"
    reason: str | None = None
    external_id: str | None = None
    context: str | None = None
    message_ids: list[str] = field(default_factory=list)
    superseded_by: str | None = None
    created_at: datetime
    arrived_at: datetime
    """When its first message came, or the time that it was scheduled for."""
    expected_at: datetime | None = None
    wake_at: datetime | None = None
    """Its alarm. Without one, it is planning, or only a change or another turn's end wakes it."""
    ended_at: datetime | None = None
    lease: str | None = None
    lease_until: datetime | None = None
    """In wall time."""
    progress: Progress = field(default_factory=Progress)

    @property
    def is_gathering(self) -> bool:
        """One that has begun its reply takes no more messages, even while it waits to go on."""
        is_waiting = self.status in ("waiting", "deferred") and not self.progress.sent
        return is_waiting or (self.is_retry and bool(self.message_ids))

    @property
    def is_under_way(self) -> bool:
        return self.is_running or (self.ended_at is None and bool(self.progress.sent))

    @property
    def is_retry(self) -> bool:
        """It is waiting out a fault."""
        return self.status == "scheduled" and self.progress.failing_since is not None

    @property
    def is_running(self) -> bool:
        return self.status in ("planning", "delivering")

    @property
    def is_unprompted(self) -> bool:
        return self.kind == "proactive" and not self.message_ids

    @property
    def is_own_idea(self) -> bool:
        """Neither the user nor the app has asked for it."""
        is_hers = self.kind in ("proactive", "follow_up") and not self.progress.is_asked_for
        return is_hers and not self.message_ids

    @property
    def is_promised(self) -> bool:
        """The user knows of this follow-up, unlike her plan to ask how something went."""
        return self.progress.is_asked_for or not (self.context or "").startswith(ASK_HOW_IT_WENT)

    @property
    def repeat(self) -> Repeat | None:
        return self.progress.series.repeat if self.progress.series else None

    @classmethod
    def from_columns(cls, columns: Any) -> "Turn":
        own = {name: columns[name] for name in cls.__dataclass_fields__}
        own["progress"] = Progress.model_validate(own["progress"])
        own["message_ids"] = list(own["message_ids"])
        return cls(**own)

    def to_columns(self) -> dict[str, Any]:
        progress = self.progress.model_dump(mode="json", exclude_defaults=True)
        return vars(self) | {"message_ids": list(self.message_ids), "progress": progress}


@dataclass(frozen=True)
class RoomScene:
    """What a turn knows of its room, besides the messages."""

    title: str
    others: list[str]
    """The names of its other personas."""
    most_bubbles: int


@dataclass(frozen=True)
class ClaimedTurn:
    """A turn and its surroundings, as they were when its planning began."""

    turn: Turn
    now: datetime
    persona: Persona
    settings: Settings
    days: Days
    dialogue_start: Position | None
    follow_ups: list[Turn]
    """Those still to come."""
    is_paused: bool
    has_spoken: bool
    """Either of them has written before."""
    is_staying_up: bool
    """She has lately answered a crisis."""
    is_in_doubt: bool
    """It keeps a promise whose messages have changed, which no model has read since."""
    room: RoomScene | None


conversations = Table(
    "conversations",
    shared_metadata,
    *columns_of(
        Conversation,
        Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), primary_key=True),
        Column("id", Text, primary_key=True),
        Column("unanswered_ids", ARRAY(Text), nullable=False),
        Column("opener_times", ARRAY(Timestamp), nullable=False),
        Column("learned_seq", types.BigInteger, nullable=False),
        Column("dialogue_seq", types.BigInteger),
        Column("undescribed_ids", ARRAY(Text), nullable=False),
        Column("relearn_ids", ARRAY(Text), nullable=False),
        Column("stale_ids", ARRAY(Text), nullable=False),
        Column("summary_stale_after", types.BigInteger),
        Column("person_id", ForeignKey(people.c.id)),
        Column("room_id", ForeignKey(rooms.c.id)),
    ),
    Index(
        "conversations_by_room",
        "room_id",
        "persona_id",
        postgresql_where=text("room_id IS NOT NULL"),
    ),
    Index(
        "conversations_by_person",
        "person_id",
        "persona_id",
        postgresql_where=text("person_id IS NOT NULL"),
    ),
    Index("conversations_learn", "learn_at", postgresql_where=text("learn_at IS NOT NULL")),
    Index(
        "conversations_check_in", "check_in_at", postgresql_where=text("check_in_at IS NOT NULL")
    ),
)

_OF_CONVERSATION = ("persona_id", "conversation_id")

# Its CHECK constraints are in the migrations, and `turns/lifecycle.py` keeps to them.
turns = Table(
    "turns",
    shared_metadata,
    *columns_of(
        Turn,
        Column("id", Text, primary_key=True),
        Column("message_ids", ARRAY(Text), nullable=False),
        Column("progress", JSONB, nullable=False),
    ),
    ForeignKeyConstraint(_OF_CONVERSATION, list(conversations.primary_key), ondelete="CASCADE"),
    Index("turns_by_conversation", *_OF_CONVERSATION, "created_at"),
    Index("turns_open", *_OF_CONVERSATION, postgresql_where=text("ended_at IS NULL")),
    Index("turns_due", "status", "wake_at", postgresql_where=text("wake_at IS NOT NULL")),
    Index("turns_leased", "lease_until", postgresql_where=text("lease_until IS NOT NULL")),
    Index(
        "turns_one_running",
        *_OF_CONVERSATION,
        unique=True,
        postgresql_where=text("status IN ('planning', 'delivering')"),
    ),
    Index(
        "turns_external_id",
        *_OF_CONVERSATION,
        "external_id",
        unique=True,
        postgresql_where=text("external_id IS NOT NULL"),
    ),
)

traces = Table(
    "traces",
    shared_metadata,
    Column("turn_id", ForeignKey(turns.c.id, ondelete="CASCADE"), primary_key=True),
    Column("created_at", Timestamp, nullable=False),
    Column("data", JSONB, nullable=False),
    Index("traces_by_age", "created_at"),
)

attachments = Table(
    "attachments",
    shared_metadata,
    Column("persona_id", Text, primary_key=True),
    Column("conversation_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("media_type", Text, nullable=False),
    Column("content", types.LargeBinary, nullable=False),
    Column("message_ids", ARRAY(Text), nullable=False),
    Column("created_at", Timestamp, nullable=False),
    ForeignKeyConstraint(_OF_CONVERSATION, list(conversations.primary_key), ondelete="CASCADE"),
    Index(
        "attachments_unsent", "created_at", postgresql_where=text("cardinality(message_ids) = 0")
    ),
)
