"""`auto_schedule`: today and tomorrow stay planned for as long as the persona is in use."""

from datetime import date, timedelta

from sqlalchemy import select

from app.jobs.catalog import Job
from app.kit.wall_time import instant_at
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime
from app.schedules import generation
from app.schedules.days import generated_for
from app.schedules.models import Generation, generations
from app.schedules.timetable import load_timetable

_DAY = timedelta(days=1)


def note_use(space: Space) -> None:
    """The persona is talking to someone. This costs nothing after the first time in a day."""
    if space.persona.auto_schedule and space.persona.used_on != _today(space):
        space.enqueue(Job.NOTE_USE)


@unless_erased
async def record_use(runtime: Runtime, persona_id: str) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        if space.persona.used_on != _today(space):
            await space.update_persona(used_on=_today(space))
            await _schedule_ahead(space)


@unless_erased
async def schedule_if_due(runtime: Runtime, persona_id: str) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        if space.persona.schedule_due_at and space.persona.schedule_due_at <= space.now:
            await _schedule_ahead(space)


async def _schedule_ahead(space: Space) -> None:
    persona, today = space.persona, _today(space)
    in_use = persona.auto_schedule and (persona.used_on or date.min) >= today - _DAY
    midnight = instant_at(today + _DAY, 0, persona.zone)
    await space.update_persona(schedule_due_at=midnight if in_use else None)
    if in_use and (missing := await _unscheduled(space, [today, today + _DAY])):
        wanted = Generation(
            persona_id=persona.id,
            first_day=missing[0],
            days=len(missing),
            timezone=persona.timezone,
            automatic=True,
            created_at=space.now,
        )
        await generation.start(space, wanted)


async def _unscheduled(space: Space, days: list[date]) -> list[date]:
    start = instant_at(days[0], 0, space.persona.zone)
    timetable = await load_timetable(space, start, start + _DAY * (len(days) + 1))
    if timetable.has_routine:
        return []
    under_way = select(generations).where(
        generations.c.persona_id == space.persona.id, generations.c.status == "generating"
    )
    planned = {generated_for(event) for event in timetable.stored}
    for row in await space.transaction.rows(under_way):
        planned.update(Generation(**row).dates)
    return [day for day in days if day not in planned]


def _today(space: Space) -> date:
    return space.now.astimezone(space.persona.zone).date()
