from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Boolean, Column, Date, Index, Integer, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from app.db.tables import Timestamp, shared_metadata

PersonaStatus = Literal["creating", "ready", "failed"]
ImageStatus = Literal["generating", "ready", "failed"]
ToolScope = Literal["conversation", "persona"]

personas = Table(
    "personas",
    shared_metadata,
    Column("id", Text, primary_key=True),
    Column("space_name", Text, nullable=False, unique=True),
    Column("space_revision", Text, nullable=False),
    Column("display_name", Text, nullable=False),
    Column("seed", Text),
    Column("hints", JSONB, nullable=False),
    Column("biography", Text),
    Column("timezone", Text, nullable=False),
    Column("country", Text),
    Column("language", Text),
    Column("tool_scope", Text, nullable=False),
    Column("settings", JSONB, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("attempts", Integer, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("auto_schedule", Boolean, nullable=False),
    Column("used_on", Date),
    Column("plan_due_at", Timestamp),
    Column("image_token", Text),
    Column("image_status", Text),
    Column("image_reason", Text),
    Column("embedding_model", Text),
    Column("ruleset_id", Text),
    Column("lorebook", JSONB),
    Index("personas_plan_due", "plan_due_at"),
)


@dataclass(frozen=True)
class Persona:
    id: str
    space_name: str
    space_revision: str
    display_name: str
    seed: str | None
    hints: dict[str, list[str]]
    biography: str | None
    timezone: str
    country: str | None
    language: str | None
    tool_scope: ToolScope
    settings: dict[str, Any]
    status: PersonaStatus
    reason: str | None
    attempts: int
    created_at: datetime
    auto_schedule: bool = True
    used_on: date | None = None
    """The last day, in its own zone, on which it answered someone."""
    plan_due_at: datetime | None = None
    image_token: str | None = None
    image_status: ImageStatus | None = None
    image_reason: str | None = None
    embedding_model: str | None = None
    """The model that all of its older facts have been embedded with."""
    ruleset_id: str | None = None
    lorebook: dict[str, Any] | None = None
    """How its lore is scanned for, if it came from a card that has some."""

    @property
    def profile_image_url(self) -> str | None:
        return self.image_token and f"/v1/images/{self.image_token}"

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)
