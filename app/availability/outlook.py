"""Loading what the resolver needs: overrides, stored events and the routine, in one query."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from itertools import chain
from zoneinfo import ZoneInfo

from sqlalchemy import and_, bindparam, or_

from app.availability import overrides, resolve
from app.availability.resolve import Span
from app.availability.schemas import Availability, Current, Next, State
from app.db.database import Query
from app.kit.tasks import off_loop
from app.memory import facts as fact_store
from app.memory.models import Fact, Kind, facts
from app.memory.scope import Scope, current_facts
from app.registry.spaces import Space
from app.schedules.timetable import FAR_FUTURE, IN_SPAN, Timetable, as_lived, end_of
from app.schedules.usual_sleep import usual_sleep
from app.text.dates.wall_time import DAY_MINUTES, instant_at

_NEAR = timedelta(days=1)
_TWO_REPEATS = timedelta(days=15)
_AN_INSTANT = timedelta(microseconds=1)
_WEEK = timedelta(days=7)
_CLAIMS = current_facts().where(or_(IN_SPAN, overrides.NOT_OVER))
_IS_NOTABLE = and_(
    facts.c.kind == Kind.SCHEDULE,
    facts.c.ends_at > bindparam("since"),
    or_(facts.c.occurred_at < bindparam("until"), facts.c.conversation_id.is_not(None)),
    facts.c.metadata["kind"].astext == "special",
)
_CLAIMS_AND_NOTABLE = current_facts().where(or_(IN_SPAN, overrides.NOT_OVER, _IS_NOTABLE))


@dataclass(frozen=True)
class Outlook:
    availability: Availability
    online_at: datetime | None
    """The first instant online from then on, if there is one."""
    holds_until: datetime
    """Nothing begins or ends before then, so it is the outlook of every instant in between."""


@dataclass(frozen=True)
class Days:
    """Yesterday, today and tomorrow, which is all that most turns need."""

    zone: ZoneInfo
    today: date
    events: list[Fact]
    spans: list[Span]
    notable: list[Fact]
    """What else stands out within a week either way, and this user's later appointments."""
    timetable: Timetable

    def appointments(self, now: datetime) -> list[Fact]:
        own = (event for event in (*self.events, *self.notable) if event.conversation_id)
        return [event for event in own if end_of(event) > now]

    def are_around(self, now: datetime) -> bool:
        return now.astimezone(self.zone).date() == self.today

    def state(self, at: datetime) -> State:
        return resolve.state(self.spans, at)

    def activities(self, at: datetime) -> list[Fact]:
        """What the schedule has for that moment, the one that began last first."""
        under_way = [e for e in reversed(self.events) if e.occurred_at <= at < end_of(e)]
        return [event for event in under_way if event.conversation_id] or under_way


async def load_days(space: Space, conversation_id: str | None) -> Days:
    zone, today = space.persona.zone, space.today
    start, end = (instant_at(today, days * DAY_MINUTES, zone) for days in (-1, 2))
    span = {"start": start, "end": end, "since": start - _WEEK, "until": end + _WEEK}
    claims = await _read(space, _CLAIMS_AND_NOTABLE, conversation_id, **span)
    timetable = Timetable.of(zone, claims)
    events = list(timetable.events(start, end))
    notable = [e for e in timetable.stored if e.occurred_at >= end or end_of(e) <= start]
    return Days(zone, today, as_lived(events), _spans(claims, events), notable, timetable)


async def load_usual_day(space: Space, at: datetime) -> Days:
    """The routine alone, for a clock that has a weekday and an hour but no date."""
    zone = space.persona.zone
    claims = await _read(space, _CLAIMS, None, start=at, end=at + _AN_INSTANT)
    timetable = Timetable.of(zone, [fact for fact in claims if fact.kind == Kind.ROUTINE])
    events = list(timetable.events(at, at + _AN_INSTANT))
    return Days(zone, at.astimezone(zone).date(), events, _spans([], events), [], timetable)


async def load_outlook(
    space: Space, conversation_id: str | None = None, at: datetime | None = None
) -> Outlook:
    at, zone = at or space.now, space.persona.zone
    claims = await _read(space, _CLAIMS, conversation_id, start=at, end=at + _NEAR)
    near = await off_loop(partial(look_ahead, zone, claims, at, at + _NEAR), _size(claims, 4))
    if near.availability.next and near.online_at:
        return near
    claims = await _read(space, _CLAIMS, conversation_id, start=at, end=FAR_FUTURE)
    size = _size(claims, _TWO_REPEATS.days * len(claims))
    return await off_loop(partial(look_ahead, zone, claims, at, FAR_FUTURE), size)


async def _read(space: Space, query: Query, scope: str | None, **span: datetime) -> list[Fact]:
    claims = await fact_store.read(space, query, Scope(scope), **span)
    if any(fact.kind == Kind.ROUTINE and fact.metadata["blocks"] for fact in claims):
        return claims
    return [*usual_sleep(space.persona), *claims]


def _size(claims: list[Fact], days_of_routine: int) -> int:
    blocks = sum(len(fact.metadata["blocks"]) for fact in claims if fact.kind == Kind.ROUTINE)
    return 50 * (len(claims) + blocks * days_of_routine)


def look_ahead(zone: ZoneInfo, claims: list[Fact], at: datetime, limit: datetime) -> Outlook:
    timetable = Timetable.of(zone, claims)
    spans = _spans(claims, timetable.events(at, at + _NEAR))
    state = resolve.state(spans, at)
    changes = _changes(timetable, claims, at, limit)
    first = next(changes, None)
    online_at: datetime | None = at
    if state.mode != "online":
        later = chain([first] if first else [], changes)
        online_at = next((change.at for change in later if change.mode == "online"), None)
    current = Current(**dict(state), until=first.at if first else None)
    back_at = None if state.mode == "online" else online_at
    holds_until = min([at + _NEAR, *resolve.edges(spans, at)])
    return Outlook(
        Availability(current=current, next=first, back_at=back_at), online_at, holds_until
    )


def _changes(plan: Timetable, claims: list[Fact], at: datetime, limit: datetime) -> Iterator[Next]:
    """A routine never ends, but what two weeks of it do not bring, no later week will.

    So it is laid out only for that long after each point at which something else starts or ends.
    One week is too few, because a change of the clocks can skip a short gap.
    """
    dated = (fact for fact in claims if fact.kind != Kind.ROUTINE)
    edges = {edge for fact in dated for edge in (fact.occurred_at, fact.ends_at) if edge}
    windows = [(at, at + _TWO_REPEATS)]
    for edge in sorted(edge for edge in edges if at < edge < limit):
        start = windows.pop()[0] if edge <= windows[-1][1] else edge - _AN_INSTANT
        windows.append((start, edge + _TWO_REPEATS))
    for start, end in windows:
        stop = min(end, limit)
        for change in resolve.changes(_spans(claims, plan.events(start, stop)), start):
            if change.at < stop:
                yield change


def _spans(claims: list[Fact], events: Iterable[Fact]) -> list[Span]:
    given = (overrides.to_span(fact) for fact in claims if fact.kind == Kind.AVAILABILITY)
    return [*given, *map(_event_span, events)]


def _event_span(event: Fact) -> Span:
    mode, reason = event.metadata["availability_mode"], event.metadata["availability_reason"]
    start, end = event.occurred_at, event.ends_at
    is_appointment = event.conversation_id is not None
    return Span(mode, "schedule", start, end, reason or event.statement, event.seq, is_appointment)
