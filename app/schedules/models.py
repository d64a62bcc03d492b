from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import partial
from typing import Literal

from sqlalchemy import Column, ForeignKey, Index, Table, Text

from app.db.tables import columns_of, shared_metadata
from app.kit.ids import new_id
from app.registry.models import personas

GenerationStatus = Literal["generating", "completed", "failed"]


@dataclass(frozen=True, kw_only=True)
class Generation:
    """The making of a span of days, one model call at a time."""

    id: str = field(default_factory=partial(new_id, "generation"))
    persona_id: str
    first_day: date
    days: int
    timezone: str
    special_dates: dict[str, str] = field(default_factory=dict)
    automatic: bool = False
    outline: list[str] = field(default_factory=list)
    """A line for each day, written up to a week ahead of the days themselves."""
    days_done: int = 0
    status: GenerationStatus = "generating"
    reason: str | None = None
    created_at: datetime

    @property
    def dates(self) -> list[date]:
        return [self.first_day + timedelta(days=offset) for offset in range(self.days)]

    @property
    def step(self) -> str:
        return f"{len(self.outline)} outlined, {self.days_done} done"

    @property
    def needs_outline(self) -> bool:
        return self.days > 2 and len(self.outline) <= self.days_done


generations = Table(
    "generations",
    shared_metadata,
    *columns_of(
        Generation,
        Column("id", Text, primary_key=True),
        Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), nullable=False),
    ),
    Index("generations_by_persona", "persona_id", "status"),
)
