"""What a turn has worked out so far. It is stored as JSON in the turn's row."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, NaiveDatetime

from app.adapters.ports import Flag, Usage
from app.availability.schemas import State
from app.conversations.plan import PlanMode, Repeat, ToolCall, ToolResult

Cause = Literal["addressed", "goes_on", "joins_in"]


class BubbleFile(BaseModel):
    """A photo or a voice note, whose content is stored as an unsent attachment."""

    id: str
    kind: Literal["image", "audio"]
    description: str
    seconds: float = 0
    album_id: str | None = None


class Bubble(BaseModel):
    """One message of a plan. Its text and its file move to a fact when it is sent."""

    text: str | None
    file: BubbleFile | None = Field(None, exclude_if=lambda file: file is None)
    typing_seconds: float
    due_at: datetime | None = None
    sent_at: datetime | None = None
    message_id: str | None = None


class Series(BaseModel):
    repeat: Repeat
    first: NaiveDatetime
    """On the user's clock."""


class FollowUpNotes(BaseModel):
    """The metadata of a follow-up's fact."""

    is_asked_for: bool = False
    series: Series | None = None


class RoomNotes(BaseModel):
    """Why she has a turn in a room."""

    cause: Cause
    is_between_personas: bool
    """No person wrote any of its messages."""


class Progress(BaseModel):
    availability: State | None = None
    held_up_by: str | None = None
    """What the persona was doing while the turn was deferred."""
    busy_roll: float | None = None
    wait_seconds: float | None = None
    noticed_at: datetime | None = None
    """When the reply delay ends, were the user to write nothing more."""
    ready_at: datetime | None = None
    """When typing starts."""
    first_held_at: datetime | None = None
    held_until: datetime | None = None
    """The user is typing, so nothing is said before then."""
    interruptions: int = 0
    """Plans withdrawn in a row, with no bubble sent."""
    attempts: int = 0
    usage: Usage = Usage()
    """The tokens of all its attempts."""
    planning_at: datetime | None = None
    planned_at: datetime | None = None
    mode: PlanMode | None = None
    flags: list[Flag] = Field(default_factory=list)
    bubbles: list[Bubble] = Field(default_factory=list)
    reaction: str | None = None
    reply_to: str | None = None
    """The message that its first bubble quotes."""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tool_results: list[ToolResult] = Field(default_factory=list)
    raised_ids: list[str] = Field(default_factory=list)
    """The open threads that it is to ask about."""
    is_asked_for: bool = False
    """The user asked to be written to at this time."""
    series: Series | None = None
    """For a repeating reminder. It passes to the next one when this one is due."""
    subject_ids: list[str] = Field(default_factory=list)
    """The follow-up's fact, or the open thread, whose words its `context` has."""
    withdrawn_bubbles: int = 0
    is_greeting: bool = False
    is_regeneration: bool = False
    replaces: str | None = None
    """The turn whose reply stands until this one's first bubble takes its place."""
    has_replaced: bool = False
    """It has taken the place of messages that were sent."""
    hint: str | None = None
    rejected: list[str] = Field(default_factory=list)
    """The reply that it replaces, kept until it ends so that it says something else."""
    flagged_at: datetime | None = None
    """When the planning model saw a crisis that screening had missed."""
    flagged_in: str | None = None
    """The language of that crisis's notice, if no bubble carried it."""
    is_urgent: bool = False
    """It answers a crisis, so it waits for nothing."""
    screened_ids: list[str] = Field(default_factory=list)
    """Its messages that have been handed to a model for screening."""
    is_backlog: bool = False
    """Nobody is likely to be watching for it, so live exchanges go first."""
    failing_since: datetime | None = None
    """For a turn that tries again after a fault: when the first one failed."""
    retry_at: datetime | None = None
    """For a failed turn: when the next one tries."""
    in_room: RoomNotes | None = None
    is_queued: bool = False
    """It is due, but another persona in its room is speaking."""

    @property
    def sent(self) -> list[Bubble]:
        return [bubble for bubble in self.bubbles if bubble.sent_at]

    @property
    def next_bubble(self) -> Bubble | None:
        return next((bubble for bubble in self.bubbles if not bubble.sent_at), None)
