"""At midnight, while she is in use, yesterday is written up and then tomorrow is planned."""

import asyncio
from contextlib import suppress
from datetime import date, timedelta

from app.jobs.catalog import Job
from app.kit.tasks import on_outside_call
from app.registry.claims import enqueue_unless_under_way, has_failed
from app.registry.models import Persona
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime
from app.schedules.automatic import schedule_ahead
from app.text.dates.wall_time import DAY_MINUTES, instant_at

_DAY = timedelta(days=1)
_LONGEST_WAIT_SECONDS = 20


def note_use(space: Space) -> None:
    """The persona is talking to someone. This costs nothing after the first time in a day."""
    has_a_life = space.persona.auto_schedule or space.runtime.config.diary
    if has_a_life and space.persona.used_on != space.today:
        space.enqueue(Job.NOTE_USE)


def unwritten_days(runtime: Runtime, persona: Persona) -> list[date]:
    """After a long gap, only the most recent ones."""
    today = runtime.clocks.story.now().astimezone(persona.zone).date()
    after = persona.diary_through or persona.created_at.astimezone(persona.zone).date() - _DAY
    most = runtime.models.writers.most_diary_days
    count = min((today - after).days - 1, most) if runtime.config.diary else 0
    return [today - _DAY * back for back in range(count, 0, -1)]


async def catch_up(runtime: Runtime, persona: Persona) -> Persona | None:
    """Wait briefly for an overdue diary to be written. Gives None if none was overdue."""
    if not unwritten_days(runtime, persona):
        return None
    if tell := on_outside_call.get():
        tell()  # Otherwise a few waiting turns would stop the rest of a backlog from starting.
    if persona.used_on != runtime.clocks.story.now().astimezone(persona.zone).date():
        await record_use(runtime, persona.id)
    with suppress(TimeoutError):
        async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
            while True:
                async with open_space(runtime, persona.id, "read") as space:
                    persona, is_put_off = space.persona, await has_failed(space, Job.WRITE_DIARY)
                    midnight = instant_at(space.today, DAY_MINUTES, persona.zone)
                # After a failure, the day's alarm is set to try again before midnight.
                is_put_off |= space.now < (persona.schedule_due_at or midnight) < midnight
                if is_put_off or not unwritten_days(runtime, persona):
                    break
                await asyncio.sleep(0.1)
    return persona


@unless_erased
async def record_use(runtime: Runtime, persona_id: str) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        if space.persona.used_on != space.today:
            await space.update_persona(used_on=space.today)
            await _turn(space)


@unless_erased
async def turn_if_due(runtime: Runtime, persona_id: str) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        if space.persona.schedule_due_at and space.persona.schedule_due_at <= space.now:
            await _turn(space)


async def _turn(space: Space) -> None:
    persona = space.persona
    is_in_use = (persona.used_on or date.min) >= space.today - _DAY
    midnight = instant_at(space.today, DAY_MINUTES, persona.zone)
    await space.update_persona(schedule_due_at=midnight if is_in_use else None)
    if not is_in_use:
        return
    if is_behind := bool(unwritten_days(space.runtime, persona)):
        await enqueue_unless_under_way(space, Job.WRITE_DIARY)
    # Tomorrow waits for the diary, so that it can follow from it.
    await schedule_ahead(space, 1 if is_behind else 2)
