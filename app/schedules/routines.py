"""Laying a repeating week over real dates. Pure."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from app.memory.models import Fact, Kind
from app.text.dates.wall_time import DAY_NAMES, span_on, to_minutes


def occurrences(routine: Fact, zone: ZoneInfo, start: datetime, end: datetime) -> Iterator[Fact]:
    """The routine's events that overlap the span, in order. They are never stored."""
    if not routine.metadata["blocks"]:
        return
    # A block that starts at 24:00 can run to the end of the next day.
    first_day = start.astimezone(zone).date() - timedelta(days=2)
    for offset in range((end.astimezone(zone).date() - first_day).days + 1):
        events = _on_day(routine, zone, first_day + timedelta(days=offset))
        within = (e for e in events if e.occurred_at < end and e.ends_at and e.ends_at > start)
        yield from sorted(within, key=lambda event: (event.occurred_at, event.id))


def _on_day(routine: Fact, zone: ZoneInfo, day: date) -> Iterator[Fact]:
    for index, block in enumerate(routine.metadata["blocks"]):
        if DAY_NAMES[day.weekday()] in block["days"]:
            start, end = span_on(day, to_minutes(block["start"]), to_minutes(block["end"]), zone)
            yield Fact(
                id=f"{routine.id}:{day}:{index:03}",
                kind=Kind.SCHEDULE,
                statement=block["title"],
                source="routine",
                occurred_at=start,
                ends_at=end,
                metadata=block | {"kind": "routine"},
            )


def counterparts(old: Fact, routine: Fact, zone: ZoneInfo) -> Iterator[Fact]:
    """The routine's occurrences that have the title of `old`, and overlap it."""
    found = occurrences(routine, zone, old.occurred_at, old.ends_at or old.occurred_at)
    return (event for event in found if event.statement == old.statement)


def find(routine: Fact, zone: ZoneInfo, occurrence_id: str) -> Fact | None:
    try:
        _, day, _ = occurrence_id.split(":")
        events = list(_on_day(routine, zone, date.fromisoformat(day)))
    except (ValueError, OverflowError):
        return None
    return next((event for event in events if event.id == occurrence_id), None)
