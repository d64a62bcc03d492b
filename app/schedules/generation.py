"""Generating days as a durable job. Each run is one model call, so a crash repeats one at most."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from sqlalchemy import select

from app.events.log import publish
from app.jobs.catalog import Job
from app.kit.errors import NotFoundError
from app.memory.identity import read_identity
from app.memory.lately import read_lately
from app.memory.scope import PUBLIC
from app.registry import usage
from app.registry.claims import JobClaim, wait_to_take
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime
from app.schedules import days, prompts
from app.schedules.friends.taking_turns import LOOK_AGAIN_AFTER, must_wait
from app.schedules.friends.wording import Circle
from app.schedules.models import Generation, generations
from app.schedules.schemas import SCHEDULE_EVENTS, GenerateRequest, GenerationView
from app.schedules.timetable import end_of
from app.text.dates.wall_time import instant_at
from app.text.strings import one_line

_SCOPES = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
}
_WEEK = 7
_TRY_AGAIN_AFTER = timedelta(hours=1)


def from_request(space: Space, request: GenerateRequest) -> Generation:
    timezone = request.timezone or space.persona.timezone
    first_day = request.anchor_date or space.now.astimezone(ZoneInfo(timezone)).date()
    given: dict[str, list[str]] = {}
    for special in request.special_dates:
        given.setdefault(special.date.isoformat(), []).append(special.name)
    return Generation(
        persona_id=space.persona.id,
        first_day=first_day,
        days=(first_day + _SCOPES[request.scope] - first_day).days,
        timezone=timezone,
        special_dates={day: "; ".join(names) for day, names in given.items()},
        created_at=space.now,
    )


async def start(space: Space, generation: Generation) -> None:
    await space.transaction.execute(generations.insert(), vars(generation))
    _enqueue_step(space, generation)


async def get(space: Space, generation_id: str) -> Generation:
    ours = (generations.c.id == generation_id, generations.c.persona_id == space.persona.id)
    if (row := await space.transaction.first(select(generations).where(*ours))) is None:
        raise NotFoundError("generation_not_found", f"There is no generation {generation_id!r}.")
    return Generation(**row)


async def latest(space: Space, limit: int) -> list[Generation]:
    ours = select(generations).filter_by(persona_id=space.persona.id)
    newest = ours.order_by(generations.c.created_at.desc()).limit(limit)
    return [Generation(**row) for row in await space.transaction.rows(newest)]


@unless_erased
async def take_step(runtime: Runtime, persona_id: str, generation_id: str, step: str) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        generation = await get(space, generation_id)
        # After a crash, the job of a step that had just ended can run again beside the next one's.
        if generation.status != "generating" or generation.step != step:
            return
        fail = partial(_fail, generation)
        ids = {"generation_id": generation_id, "step": step}
        if await must_wait(space, generation):
            await wait_to_take(space, Job.GENERATE_SCHEDULE, LOOK_AGAIN_AFTER, **ids)
            return
        claim = await JobClaim.take(space, Job.GENERATE_SCHEDULE, fail, **ids)
        brief = await _read_brief(space, generation)
    brief = replace(brief, circle=await Circle.read(runtime, brief.persona, brief.zone, brief.days))

    async def outline_week() -> None:
        answer = await runtime.models.writers.outline(runtime.models, brief)
        lines = [one_line(line, 120) for line in [*answer.value.days, *[""] * _WEEK]]
        async with claim.still_ours() as space:
            usage.record(space)
            await _advance(space, generation, outline=generation.outline + lines[: len(brief.days)])

    async def plan_day() -> None:
        answer = await runtime.models.writers.day(runtime.models, brief)
        blocks = [block.to_block() for block in answer.value.blocks]
        outcomes = {one.event: one.outcome for one in answer.value.fixed_outcomes}
        day, *later = generation.dates[generation.days_done :]
        async with claim.still_ours() as space:
            for number, event in enumerate(brief.undecided):
                await days.store_outcome(space, event, outcomes.get(number))
            await days.store_day(space, day, brief.zone, blocks, later)
            usage.record(space)
            await _advance(space, generation, days_done=generation.days_done + 1)

    work = outline_week if generation.needs_outline else plan_day
    async with usage.counting(runtime, "schedule", persona_id):
        await runtime.retries.attempt(claim, work, "schedule", persona_id=persona_id)


async def _read_brief(space: Space, generation: Generation) -> prompts.Brief:
    dates = generation.dates[generation.days_done :][: _WEEK if generation.needs_outline else 1]
    runtime, zone = space.runtime, ZoneInfo(generation.timezone)
    start = instant_at(dates[0], 0, zone)
    end = instant_at(dates[-1] + timedelta(days=1), 0, zone)
    around = await days.events_around(space, dates[0], dates[-1], zone)
    special_dates = runtime.special_dates(dates, space.persona.country)
    for day in dates:
        if given := generation.special_dates.get(day.isoformat()):
            special_dates[day] = "; ".join(filter(None, [given, special_dates.get(day)]))
    identity = await read_identity(space, PUBLIC)
    authored = (e for e in around if e.source == "api" and "outcome" not in e.metadata)
    return prompts.Brief(
        persona=identity.persona,
        zone=zone,
        facts=[*identity.core, *identity.facts][:60],
        correction_note=identity.correction_note(),
        lately=await read_lately(space),
        recent=[event for event in around if event.occurred_at < start],
        fixed=[e for e in around if start <= e.occurred_at < end and e.source != "generated"],
        undecided=[e for e in authored if max(start, space.now) < end_of(e) <= end],
        special_dates=special_dates,
        days=dates,
        outline_before=generation.outline[: generation.days_done][-3:],
        outline_ahead=generation.outline[generation.days_done :],
    )


def _enqueue_step(space: Space, generation: Generation) -> None:
    space.enqueue(Job.GENERATE_SCHEDULE, generation_id=generation.id, step=generation.step)


async def _advance(space: Space, generation: Generation, **changes: Any) -> None:
    """Store the changes. Then queue the next step, or announce the end."""
    generation = replace(generation, **changes)
    if generation.days_done == generation.days:
        generation = replace(generation, status="completed")
    ours = generations.update().where(generations.c.id == generation.id)
    await space.transaction.execute(ours.values(changes | {"status": generation.status}))
    if generation.status == "generating":
        _enqueue_step(space, generation)
    else:
        publish(space, SCHEDULE_EVENTS[generation.status], GenerationView.of(generation))


async def _fail(generation: Generation, space: Space, reason: str) -> None:
    await _advance(space, generation, status="failed", reason=reason)
    if generation.automatic:
        await space.update_persona(schedule_due_at=space.now + _TRY_AGAIN_AFTER)
