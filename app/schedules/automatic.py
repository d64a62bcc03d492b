"""`auto_schedule`: today and tomorrow stay planned for as long as the persona is in use."""

from datetime import date, timedelta
from itertools import groupby

from sqlalchemy import select

from app.registry.spaces import Space
from app.schedules import generation
from app.schedules.days import generated_for
from app.schedules.models import Generation, generations
from app.schedules.timetable import FAR_FUTURE, load_timetable
from app.text.dates.wall_time import instant_at

_DAY = timedelta(days=1)


async def schedule_ahead(space: Space, days: int = 2) -> None:
    """Hold the space exclusively."""
    persona, today = space.persona, space.today
    wanted = [today + _DAY * ahead for ahead in range(days)]
    if persona.auto_schedule and (missing := await _unscheduled(space, wanted)):
        await _generate(space, missing)


async def plan_again(space: Space) -> None:
    """The generated days after today. Each keeps its events until it has new ones."""
    events = (await load_timetable(space, space.now, FAR_FUTURE)).stored
    days = sorted({day for one in events if (day := generated_for(one)) and day > space.today})
    for _, run in groupby(enumerate(days), lambda numbered: numbered[1] - _DAY * numbered[0]):
        await _generate(space, [day for _, day in run])


async def _generate(space: Space, days: list[date]) -> None:
    request = Generation(
        persona_id=space.persona.id,
        first_day=days[0],
        days=len(days),
        timezone=space.persona.timezone,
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
