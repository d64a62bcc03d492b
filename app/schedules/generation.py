"""Generating days as a durable job. Each run is one model call, so a crash repeats one at most."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from sqlalchemy import select

from app.events.log import publish
from app.jobs.catalog import Job
from app.kit.errors import NotFoundError
from app.kit.wall_time import instant_at
from app.memory.lately import read_lately
from app.memory.truth.reading import read_truth
from app.registry import usage
from app.registry.claims import JobClaim
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime
from app.schedules import days, prompts, shapes
from app.schedules.models import Generation, generations
from app.schedules.schemas import SCHEDULE_EVENTS, GenerateRequest, GenerationView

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
        fail = partial(_end, generation=generation)
        ids = {"generation_id": generation_id, "step": step}
        claim = await JobClaim.take(space, Job.GENERATE_SCHEDULE, fail, **ids)
        upcoming = generation.dates[generation.days_done :]
        brief = await _read_brief(
            space, generation, upcoming[: _WEEK if generation.needs_outline else 1]
        )

    write = _outline_week if generation.needs_outline else _write_day
    work = partial(write, runtime, claim, generation, brief, upcoming)
    await runtime.retries.attempt(claim, work, "schedule", persona_id=persona_id)


async def _outline_week(
    runtime: Runtime,
    claim: JobClaim,
    generation: Generation,
    brief: prompts.Brief,
    upcoming: Sequence[date],
) -> None:
    model, week = runtime.models.chat, upcoming[:_WEEK]
    shape, max_tokens = (shapes.ShortOutline, 250) if brief.small else (shapes.Outline, 700)
    tokens = min(runtime.models.profile.prompt_tokens, model.prompt_budget(shape, max_tokens))
    prompt = prompts.outline_prompt(brief, week, generation.outline[-3:], tokens)
    answer = await model.generate(prompt, shape, max_tokens=max_tokens, background=True)
    lines = [*answer.value.days, *[""] * _WEEK][: len(week)]
    async with claim.still_ours() as space:
        usage.record(space, answer.usage)
        await _move_on(space, generation, outline=generation.outline + lines)


async def _write_day(
    runtime: Runtime,
    claim: JobClaim,
    generation: Generation,
    brief: prompts.Brief,
    upcoming: Sequence[date],
) -> None:
    model = runtime.models.chat
    shape: type[shapes.DayShape] = shapes.ShortDay if brief.small else shapes.Day
    max_tokens = 400 if brief.small else 1600
    tokens = min(runtime.models.profile.prompt_tokens, model.prompt_budget(shape, max_tokens))
    outlined, next_outlined, *_ = [*generation.outline[generation.days_done :], None, None]
    prompt = prompts.day_prompt(brief, upcoming[0], outlined, next_outlined, tokens)
    answer = await model.generate(prompt, shape, max_tokens=max_tokens, background=True)
    async with claim.still_ours() as space:
        await days.store_day(space, upcoming[0], brief.zone, answer.value.to_blocks(), upcoming[1:])
        usage.record(space, answer.usage)
        await _move_on(space, generation, days_done=generation.days_done + 1)


async def _read_brief(space: Space, generation: Generation, dates: Sequence[date]) -> prompts.Brief:
    runtime, zone = space.runtime, ZoneInfo(generation.timezone)
    start = instant_at(dates[0], 0, zone)
    end = instant_at(dates[-1] + timedelta(days=1), 0, zone)
    around = await days.events_around(space, dates[0], dates[-1], zone)
    special_dates = runtime.special_dates.on(dates, space.persona.country)
    for day in dates:
        if given := generation.special_dates.get(day.isoformat()):
            special_dates[day] = "; ".join(filter(None, [given, special_dates.get(day)]))
    truth = await read_truth(space, None)
    return prompts.Brief(
        persona=truth.persona,
        zone=zone,
        facts=[*truth.core, *truth.facts][:60],
        threads=(await read_lately(space)).under_way,
        recent=[event for event in around if event.occurred_at < start],
        fixed=[e for e in around if start <= e.occurred_at < end and e.source != "generated"],
        special_dates=special_dates,
        small=runtime.models.chat_is_small,
    )


def _enqueue_step(space: Space, generation: Generation) -> None:
    space.enqueue(Job.GENERATE_SCHEDULE, generation_id=generation.id, step=generation.step)


async def _move_on(space: Space, generation: Generation, **progress: Any) -> None:
    generation = await _update(space, generation, **progress)
    if generation.days_done == generation.days:
        await _end(space, None, generation)
    else:
        _enqueue_step(space, generation)


async def _end(space: Space, failure: str | None, generation: Generation) -> None:
    status = "failed" if failure else "completed"
    generation = await _update(space, generation, status=status, reason=failure)
    publish(space, SCHEDULE_EVENTS[status], GenerationView.of(generation))
    if failure and generation.automatic:
        await space.update_persona(schedule_due_at=space.now + _TRY_AGAIN_AFTER)


async def _update(space: Space, generation: Generation, **changes: Any) -> Generation:
    statement = generations.update().where(generations.c.id == generation.id).values(changes)
    await space.transaction.execute(statement)
    return replace(generation, **changes)
