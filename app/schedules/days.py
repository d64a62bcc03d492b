"""Putting a generated day into the schedule, around whatever stays."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from app.memory import facts as fact_store
from app.memory.models import Fact
from app.registry.spaces import Space
from app.schedules import service
from app.schedules.schemas import EventCreate
from app.schedules.tidying import Block, Placed, Taken, tidy_day
from app.schedules.timetable import end_of, events_between, is_backdrop
from app.text.dates.wall_time import instant_at
from app.text.strings import one_line


def generated_for(event: Fact) -> date | None:
    """The day that a generated event was planned as part of. Its night runs into the next."""
    return date.fromisoformat(event.metadata["day"]) if event.source == "generated" else None


async def events_around(space: Space, first: date, last: date, zone: ZoneInfo) -> list[Fact]:
    """With a margin wide enough for nights, and for days that were planned in another zone."""
    start = instant_at(first - timedelta(days=2), 0, zone)
    return await events_between(space, start, instant_at(last + timedelta(days=3), 0, zone))


async def store_day(
    space: Space, day: date, zone: ZoneInfo, blocks: Sequence[Block], planned_next: Sequence[date]
) -> None:
    """Days in `planned_next` are about to be made again, so their old events give way."""
    around = await events_around(space, day, day, zone)
    staying = [event for event in around if generated_for(event) not in (day, *planned_next)]
    taken = [
        Taken(event.occurred_at, end_of(event), event.metadata["availability_mode"] == "offline")
        for event in staying
        if not is_backdrop(event)
    ]
    placed = tidy_day(blocks, day, zone, taken)
    old = [
        event
        for event in around
        if generated_for(event) == day
        or (generated_for(event) in planned_next and _overlaps_any(event, placed))
    ]
    await service.replace_events(space, old, [_to_fact(piece, day) for piece in placed])


def _overlaps_any(event: Fact, placed: Sequence[Placed]) -> bool:
    return any(piece.start < end_of(event) and event.occurred_at < piece.end for piece in placed)


def _to_fact(piece: Placed, day: date) -> Fact:
    block = piece.block
    event = EventCreate(
        title=block.title,
        description=block.description,
        start_at=piece.start,
        end_at=piece.end,
        availability_mode=block.mode,
        kind=block.kind,
        topics=[*block.topics, "sleep"] if block.is_sleep else list(block.topics),
    )
    return _with_outcome(service.to_fact(event, "generated", day=day.isoformat()), block.outcome)


async def store_outcome(space: Space, event: Fact, outcome: str | None) -> None:
    """A hand-written event keeps its id. A past one is left alone: she may have spoken of it."""
    if end_of(event) > space.now:
        await fact_store.rewrite(space, event, _with_outcome(event, outcome))
        space.outdate_snapshots()


def _with_outcome(event: Fact, outcome: str | None) -> Fact:
    text = one_line(outcome or "", 120)
    return replace(event, metadata=event.metadata | {"outcome": text}) if text else event
