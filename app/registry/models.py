from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Column, Index, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

from app.db.tables import columns_of, shared_metadata

PersonaStatus = Literal["creating", "ready", "failed"]
ImageStatus = Literal["generating", "ready", "failed"]
ToolScope = Literal["conversation", "persona"]
Part = Literal["biography", "voice"]


@dataclass(frozen=True)
class Persona:
    id: str
    space_name: str
    space_revision: str
    display_name: str
    created_at: datetime
    seed: str | None = None
    hints: dict[str, list[str]] = field(default_factory=dict)
    biography: str | None = None
    timezone: str = "UTC"
    country: str | None = None
    language: str | None = None
    tool_scope: ToolScope = "conversation"
    settings: dict[str, Any] = field(default_factory=dict)
    status: PersonaStatus = "ready"
    reason: str | None = None
    auto_schedule: bool = True
    used_on: date | None = None
    """The last day, in its own zone, on which it answered someone."""
    schedule_due_at: datetime | None = None
    image_token: str | None = None
    image_status: ImageStatus | None = None
    image_reason: str | None = None
    embedding_model: str | None = None
    """The model that all of its older facts have been embedded with."""
    ruleset_id: str | None = None
    lorebook: dict[str, Any] | None = None
    """How its lore is scanned for, if it has some."""
    voice: dict[str, Any] | None = None
    rules: str | None = None
    greeting: str | None = None
    invented: list[Part] = field(default_factory=list)
    """The parts that a model wrote. They give way to whatever the author says."""
    is_regrowing: bool = False
    """Its seed has changed. It talks on from the seed while the rest is written again."""
    instructions_hold: bool = False
    """Its default instructions came from a card, so a conversation's own only add to them."""
    diary_through: date | None = None
    """The last day that was written up, whether or not its entry is still there."""
    tools: list[dict[str, Any]] = field(default_factory=list)
    knows: list[dict[str, str]] = field(default_factory=list)
    """Each has `persona_id` and `as`, and the `space_name`, which no later persona can take."""
    speech: str | None = None
    """The name of her voice at the speech endpoint."""
    album_listing: list[str] = field(default_factory=list)
    """What her album's newest pictures show, so that a turn need not read the album."""
    mcp: list[dict[str, Any]] = field(default_factory=list)
    """Each has a `server`, and the names of the `tools` that she may call there."""

    @property
    def relations(self) -> dict[str, str]:
        """What each friend is to it, by the name of the friend's space."""
        return {one["space_name"]: one["as"] for one in self.knows}

    @property
    def knows_as_given(self) -> list[dict[str, str]]:
        return [{"persona_id": one["persona_id"], "as": one["as"]} for one in self.knows]

    @property
    def is_growing(self) -> bool:
        return self.status == "creating" or self.is_regrowing

    @property
    def authored(self) -> str:
        """Who it is, less what a model made up, unless that is all that there is."""
        biography = None if self.seed and "biography" in self.invented else self.biography
        return "\n".join(filter(None, [biography, self.seed]))

    @property
    def speaks_english(self) -> bool:
        return (self.language or "en").lower().startswith("en")

    @property
    def profile_image_url(self) -> str | None:
        return self.image_token and f"/v1/images/{self.image_token}"

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


personas = Table(
    "personas",
    shared_metadata,
    *columns_of(
        Persona,
        Column("id", Text, primary_key=True),
        Column("space_name", Text, nullable=False, unique=True),
        Column("invented", ARRAY(Text), nullable=False),
        Column("album_listing", ARRAY(Text), nullable=False),
    ),
    Index("personas_schedule_due", "schedule_due_at"),
    Index("personas_knows", "knows", postgresql_using="gin"),
)
