"""`auto_schedule`: today and tomorrow stay planned for as long as the persona is in use."""

from datetime import date, timedelta

from sqlalchemy import select

from app.kit.wall_time import instant_at
from app.registry.spaces import Space
from app.schedules import generation
from app.schedules.days import generated_for
from app.schedules.models import Generation, generations
from app.schedules.timetable import load_timetable

_DAY = timedelta(days=1)


async def schedule_ahead(space: Space, days: int = 2) -> None:
    """Hold the space exclusively."""
    persona, today = space.persona, space.today
    wanted = [today + _DAY * ahead for ahead in range(days)]
    if persona.auto_schedule and (missing := await _unscheduled(space, wanted)):
        request = Generation(
            persona_id=persona.id,
            first_day=missing[0],
            days=len(missing),
            timezone=persona.timezone,
            automatic=True,
            created_at=space.now,
        )
        await generation.start(space, request)


async def _unscheduled(space: Space, days: list[date]) -> list[date]:
    start = instant_at(days[0], 0, space.persona.zone)
    timetable = await load_timetable(space, start, start + _DAY * (len(days) + 1))
    if timetable.routine and timetable.routine.metadata["blocks"]:
        return []
    under_way = select(generations).filter_by(persona_id=space.persona.id, status="generating")
    planned = {generated_for(event) for event in timetable.stored}
    for row in await space.transaction.rows(under_way):
        planned.update(Generation(**row).dates)
    return [day for day in days if day not in planned]
