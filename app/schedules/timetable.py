"""Reading a span of the schedule: stored events and the routine, as one sequence."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import get_args
from zoneinfo import ZoneInfo

from sqlalchemy import and_, bindparam, or_

from app.memory import facts as fact_store
from app.memory.models import GENERATED, Fact, Kind, facts
from app.memory.scope import Scope, current_facts
from app.registry.spaces import Space
from app.schedules import routines
from app.schedules.schemas import Mode
from app.schedules.usual_sleep import ASSUMED
from app.text.strings import wording

FAR_FUTURE = datetime(3000, 1, 1, tzinfo=UTC)

_LONGEST_ACTIVITY = timedelta(hours=16)
_MOST_ADDED = 50
_MODES = get_args(Mode)
_SLEEP_TITLES = ("sleep", "sleeping", "asleep")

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
    found = await fact_store.read(space, _TIMETABLE, Scope(conversation_id), start=start, end=end)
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
    is_named = "sleep" in event.metadata["topics"] or wording(event.statement) in _SLEEP_TITLES
    return is_named and event.metadata["availability_mode"] == "offline"


def is_backdrop(event: Fact) -> bool:
    """Whether the event is so long, like a trip, that a day's events take place inside it."""
    return end_of(event) - event.occurred_at > _LONGEST_ACTIVITY


def as_lived(events: Sequence[Fact]) -> list[Fact]:
    """Less those that lost most of their time to events that were added by hand over them."""
    by_hand = (event for event in events if event.source == "api" and not event.conversation_id)
    longest = heapq.nlargest(_MOST_ADDED, by_hand, key=lambda one: end_of(one) - one.occurred_at)
    added = sorted(longest, key=position)

    def took_place(event: Fact) -> bool:
        reached, end, lost = event.occurred_at, end_of(event), timedelta()
        for other in added:
            start, stop = max(reached, other.occurred_at), min(end, end_of(other))
            if start < stop and _displaces(other, event):
                reached, lost = stop, lost + (stop - start)
        return 2 * lost <= end - event.occurred_at

    return [event for event in events if event.conversation_id or took_place(event)]


def _displaces(added: Fact, event: Fact) -> bool:
    """Whether an event that was added later takes the place of the other where they overlap."""
    if added.seq <= event.seq:
        return False
    mode, other_mode = (_MODES.index(one.metadata["availability_mode"]) for one in (added, event))
    is_usual = event.source != "api" or event.metadata["kind"] == "routine"
    if is_backdrop(added):
        return is_usual and mode >= max(other_mode, 1)
    return is_usual or mode >= other_mode
