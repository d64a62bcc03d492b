from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Column, Integer, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from app.db.tables import Timestamp, shared_metadata

PersonaStatus = Literal["creating", "ready", "failed"]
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

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)
