"""Loading what the resolver needs: overrides, stored events and the routine, in one query."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from zoneinfo import ZoneInfo

from sqlalchemy import or_

from app.availability import overrides, resolve
from app.availability.resolve import Span
from app.availability.schemas import Current, Next, Snapshot, State
from app.memory import facts as fact_store
from app.memory.models import Fact, Kind
from app.memory.scope import current_facts
from app.registry.spaces import Space
from app.schedules.timetable import FAR_FUTURE, IN_SPAN, Timetable

_NEAR = timedelta(days=1)
_TWO_REPEATS = timedelta(days=15)
_AN_INSTANT = timedelta(microseconds=1)
_CLAIMS = current_facts().where(or_(IN_SPAN, overrides.NOT_OVER))


@dataclass(frozen=True)
class Outlook:
    snapshot: Snapshot
    online_at: datetime | None
    """The first instant online from then on, if there is one."""


async def load_state(space: Space, conversation_id: str | None) -> State:
    """The present alone, which is all that most turns need."""
    end = space.now + _AN_INSTANT
    claims = await fact_store.read(space, _CLAIMS, conversation_id, start=space.now, end=end)
    return resolve.state(_spans(space.persona.zone, claims, space.now, end), space.now)


async def load_outlook(
    space: Space, conversation_id: str | None = None, at: datetime | None = None
) -> Outlook:
    at, zone = at or space.now, space.persona.zone
    claims = await fact_store.read(space, _CLAIMS, conversation_id, start=at, end=at + _NEAR)
    near = look_ahead(zone, claims, at, at + _NEAR)
    if near.snapshot.next and near.online_at:
        return near
    claims = await fact_store.read(space, _CLAIMS, conversation_id, start=at, end=FAR_FUTURE)
    return look_ahead(zone, claims, at, FAR_FUTURE)


def look_ahead(zone: ZoneInfo, claims: list[Fact], at: datetime, limit: datetime) -> Outlook:
    state = resolve.state(_spans(zone, claims, at, at + _AN_INSTANT), at)
    changes = _changes(zone, claims, at, limit)
    first = next(changes, None)
    online_at: datetime | None = at
    if state.mode != "online":
        later = chain([first] if first else [], changes)
        online_at = next((change.at for change in later if change.mode == "online"), None)
    current = Current(**dict(state), until=first.at if first else None)
    return Outlook(Snapshot(current=current, next=first), online_at)


def _changes(zone: ZoneInfo, claims: list[Fact], at: datetime, limit: datetime) -> Iterator[Next]:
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
        for change in resolve.changes(_spans(zone, claims, start, stop), start):
            if change.at < stop:
                yield change


def _spans(zone: ZoneInfo, claims: list[Fact], start: datetime, end: datetime) -> list[Span]:
    return [
        *(overrides.to_span(fact) for fact in claims if fact.kind == Kind.AVAILABILITY),
        *(_event_span(event) for event in Timetable.of(zone, claims).events(start, end)),
    ]


def _event_span(event: Fact) -> Span:
    mode, reason = event.metadata["availability_mode"], event.metadata["availability_reason"]
    start, end = event.occurred_at, event.ends_at
    return Span(mode, "schedule", start, end, reason or event.statement, event.seq)
