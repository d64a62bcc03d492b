"""Changing the schedule. Hold the space exclusively, so that no deferral misses a change."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime

from app.kit.errors import NotFoundError
from app.memory import facts as fact_store
from app.memory.models import Fact, Kind, Topic, facts
from app.memory.scope import PUBLIC, current_facts, visible_facts
from app.registry.spaces import Space
from app.schedules import routines
from app.schedules.schemas import EventCreate, Routine, ScheduleEvent

FAR_PAST = datetime(1900, 1, 1, tzinfo=UTC)

_EVENTS = current_facts().where(facts.c.kind == Kind.SCHEDULE)
_DELETIONS = visible_facts().where(facts.c.kind == Kind.SCHEDULE_DELETED)
_ROUTINE = current_facts().where(facts.c.kind == Kind.ROUTINE)


def to_fact(event: EventCreate, source: str, **notes: object) -> Fact:
    return Fact(
        kind=Kind.SCHEDULE,
        statement=event.title,
        source=source,
        occurred_at=event.start_at,
        ends_at=event.end_at,
        conversation_id=event.conversation_id,
        metadata=event.model_dump(exclude={"title", "start_at", "end_at", "conversation_id"})
        | notes,
    )


def to_view(event: Fact) -> ScheduleEvent:
    own = {"title": event.statement, "start_at": event.occurred_at, "end_at": event.ends_at}
    origin = {"id": event.id, "source": event.source, "conversation_id": event.conversation_id}
    return ScheduleEvent.model_validate(event.metadata | own | origin)


async def replace_events(space: Space, old: Sequence[Fact], new: Sequence[Fact]) -> None:
    await fact_store.retire(space, old, Kind.SCHEDULE_DELETED)
    topics = {event.id: [Topic(name) for name in event.metadata["topics"]] for event in new}
    await fact_store.append(space, new, topics)
    for conversation_id in {event.conversation_id for event in (*old, *new)}:
        space.outdate_snapshots()
        space.recheck_availability(conversation_id)


async def remove_event(space: Space, event_id: str) -> None:
    """A routine's occurrence can be removed too, which leaves the rest of the routine."""
    found = await fact_store.read_by_id(space, _EVENTS, event_id)
    if not found and (routine := await current_routine(space)):
        occurrence = routines.find(routine, space.persona.zone, event_id)
        found = [occurrence] if occurrence else []
    if not found:
        raise NotFoundError("event_not_found", f"The schedule has no event {event_id!r}.")
    await replace_events(space, found, [])


async def prune(space: Space, before: datetime) -> int:
    ended = await fact_store.read(space, _EVENTS.where(facts.c.ends_at <= before), PUBLIC)
    await replace_events(space, ended, [])
    return len(ended)


async def current_routine(space: Space) -> Fact | None:
    return next(iter(await fact_store.read(space, _ROUTINE, PUBLIC)), None)


async def set_routine(space: Space, routine: Routine) -> None:
    before = await current_routine(space)
    fact = Fact(
        kind=Kind.ROUTINE,
        statement=", ".join(dict.fromkeys(block.title for block in routine.blocks)),
        source="api",
        occurred_at=space.now,
        supersedes=before.id if before else None,
        metadata=routine.model_dump(),
    )
    await fact_store.append(space, [fact])
    if before:
        await _keep_deleted(space, before, fact)
    space.recheck_availability()


async def _keep_deleted(space: Space, before: Fact, routine: Fact) -> None:
    """A shift that was called off stays off when the routine changes."""
    theirs = _DELETIONS.where(facts.c.supersedes.startswith(f"{before.id}:", autoescape=True))
    markers, zone = await fact_store.read(space, theirs, PUBLIC), space.persona.zone

    def find_again() -> list[Fact]:
        deleted = filter(None, (routines.find(before, zone, m.supersedes or "") for m in markers))
        again = (new for old in deleted for new in routines.counterparts(old, routine, zone))
        return list({event.id: event for event in again}.values())

    await fact_store.retire(space, await asyncio.to_thread(find_again), Kind.SCHEDULE_DELETED)
