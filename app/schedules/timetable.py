"""Reading a span of the schedule: stored events and the routine, as one sequence."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import and_, bindparam, or_

from app.memory import facts as fact_store
from app.memory.models import GENERATED, Fact, Kind, facts
from app.memory.scope import current_facts
from app.registry.spaces import Space
from app.schedules import routines
from app.schedules.usual_sleep import ASSUMED

FAR_FUTURE = datetime(3000, 1, 1, tzinfo=UTC)

# Both halves are ranges of the index on (kind, ends_at), so past events cost nothing.
IN_SPAN = or_(
    and_(
        facts.c.kind.in_([Kind.SCHEDULE, Kind.SCHEDULE_DELETED]),
        facts.c.ends_at > bindparam("start"),
        facts.c.occurred_at < bindparam("end"),
    ),
    and_(facts.c.kind == Kind.ROUTINE, facts.c.ends_at.is_(None)),
)
_TIMETABLE = current_facts().where(IN_SPAN)


@dataclass(frozen=True)
class Timetable:
    zone: ZoneInfo
    stored: list[Fact]
    routine: Fact | None
    skipped_ids: set[str]
    """Occurrences of the routine that were deleted one by one."""

    @classmethod
    def of(cls, zone: ZoneInfo, found: Sequence[Fact]) -> "Timetable":
        return cls(
            zone,
            stored=sorted((fact for fact in found if fact.kind == Kind.SCHEDULE), key=position),
            routine=next((fact for fact in found if fact.kind == Kind.ROUTINE), None),
            skipped_ids={f.supersedes or "" for f in found if f.kind == Kind.SCHEDULE_DELETED},
        )

    @property
    def is_assumed(self) -> bool:
        """Its routine is only her usual hours of sleep."""
        return self.routine is not None and self.routine.source == ASSUMED

    def repeating(self, start: datetime, end: datetime) -> Iterator[Fact]:
        found = routines.occurrences(self.routine, self.zone, start, end) if self.routine else ()
        if self.is_assumed:
            planned = {e.metadata["day"] for e in self.stored if e.source == GENERATED}
            found = (night for night in found if planned.isdisjoint(self._days_of(night)))
        return (event for event in found if event.id not in self.skipped_ids)

    def _days_of(self, night: Fact) -> set[str]:
        """The day before the night, and the day on which she wakes."""
        woken_on = end_of(night).astimezone(self.zone).date()
        return {str(woken_on - timedelta(days=1)), str(woken_on)}

    def events(self, start: datetime, end: datetime) -> Iterator[Fact]:
        stored = (e for e in self.stored if e.occurred_at < end and end_of(e) > start)
        return heapq.merge(stored, self.repeating(start, end), key=position)


async def load_timetable(
    space: Space, start: datetime, end: datetime, conversation_id: str | None = None
) -> Timetable:
    found = await fact_store.read(space, _TIMETABLE, conversation_id, start=start, end=end)
    return Timetable.of(space.persona.zone, found)


async def events_between(space: Space, start: datetime, end: datetime) -> list[Fact]:
    return list((await load_timetable(space, start, end)).events(start, end))


def position(event: Fact) -> tuple[datetime, str]:
    return event.occurred_at, event.id


def end_of(event: Fact) -> datetime:
    return event.ends_at or FAR_FUTURE


def with_description(event: Fact) -> str:
    description = event.metadata["description"]
    return f"{event.statement} ({description})" if description else event.statement


def outcome_of(event: Fact, now: datetime) -> str | None:
    """How the event went. It is decided when the day is planned, and known once it is over."""
    return event.metadata.get("outcome") if end_of(event) <= now else None


def is_sleep(event: Fact) -> bool:
    is_named = "sleep" in event.metadata["topics"] or "sleep" in event.statement.lower()
    return is_named and event.metadata["availability_mode"] == "offline"
