"""Writing up the days that she has lived, however many, in one call."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from app.jobs.catalog import Job
from app.life.days import unwritten_days
from app.life.prompts import MOST_THREADS, Brief, Diary, ThreadNews
from app.memory import facts as fact_store
from app.memory.identity import read_identity
from app.memory.lately import read_lately, title_and_news
from app.memory.models import GENERATED, Fact, Kind
from app.memory.scope import PUBLIC
from app.registry import usage
from app.registry.claims import JobClaim
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime
from app.schedules.automatic import schedule_ahead
from app.schedules.friends.wording import Circle
from app.schedules.timetable import as_lived, end_of, events_between, is_sleep
from app.text.dates.wall_time import DAY_MINUTES, instant_at
from app.text.strings import one_line, wording

_NOON = 12 * 60
_TRY_AGAIN_AFTER = timedelta(hours=1)
_FORGOTTEN_AFTER = timedelta(days=21)


@unless_erased
async def write_up(runtime: Runtime, persona_id: str) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        if not (days := unwritten_days(runtime, space.persona)):
            return
        claim = await JobClaim.take(space, Job.WRITE_DIARY, _try_again_later)
        brief = await _read_brief(space, days)
    persona = brief.persona
    brief = replace(brief, circle=await Circle.read(runtime, persona, persona.zone, days))

    async def write() -> None:
        answer = await runtime.models.writers.diary(runtime.models, brief)
        async with claim.still_ours() as space:
            usage.record(space)
            await _store(space, days, answer.value)
            await schedule_ahead(space)

    async with usage.counting(runtime, "diary", persona_id):
        await runtime.retries.attempt(claim, write, "diary", persona_id=persona_id)


async def _try_again_later(space: Space, _reason: str) -> None:
    await space.update_persona(schedule_due_at=space.now + _TRY_AGAIN_AFTER)
    await schedule_ahead(space)


async def _read_brief(space: Space, days: Sequence[date]) -> Brief:
    zone, identity = space.persona.zone, await read_identity(space, PUBLIC)
    spans = {day: (instant_at(day, 0, zone), instant_at(day, DAY_MINUTES, zone)) for day in days}
    events = await events_between(space, spans[days[0]][0], spans[days[-1]][1])
    waking = [event for event in as_lived(events) if not is_sleep(event)]
    return Brief(
        persona=identity.persona,
        facts=[*identity.core, *identity.facts][:40],
        correction_note=identity.correction_note(),
        lately=await read_lately(space),
        days={
            day: [event for event in waking if event.occurred_at < end and end_of(event) > start]
            for day, (start, end) in spans.items()
        },
    )


async def _store(space: Space, days: Sequence[date], diary: Diary) -> None:
    """If entries are missing or misdated, the last ones go to the last days."""
    by_date = {entry.date.strip(): entry for entry in diary.days}
    if not by_date.keys() & set(map(str, days)):
        by_date = dict(zip(map(str, days[::-1]), diary.days[: len(days)][::-1], strict=False))
    entries = [
        _fact(space, Kind.DIARY, day, one_line(entry.text, 400), mood=one_line(entry.mood, 30))
        for day in days
        if (entry := by_date.get(str(day))) and entry.text.strip()
    ]
    await fact_store.append(space, entries)
    await _move_threads(space, days[-1], diary.threads)
    await space.update_persona(diary_through=days[-1])


async def _move_threads(space: Space, day: date, news: Sequence[ThreadNews]) -> None:
    before = (await read_lately(space)).under_way
    under_way = {wording(title_and_news(thread)[0]): thread for thread in before}
    ending = under_way.keys() & {wording(one.title) for one in news if one.is_over}
    room, new = MOST_THREADS - len(under_way) + len(ending), []
    for one in {wording(one.title): one for one in news if one.title.strip()}.values():
        old = under_way.pop(wording(one.title), None)
        if old is None and (room := room - 1) < 0:
            continue
        statement = f"{one_line(one.title.replace(':', ' '), 40)}: {one_line(one.latest, 120)}"
        if old and old.statement == statement and not one.is_over:
            continue
        began = old.metadata["began"] if old else str(day)
        thread = _fact(space, Kind.THREAD, day, statement, began=began)
        ends_at = thread.occurred_at if one.is_over else None
        new.append(replace(thread, supersedes=old.id if old else None, ends_at=ends_at))
    # One that the model has long ignored would keep a new one from starting.
    stale = [t for t in under_way.values() if space.now - t.occurred_at > _FORGOTTEN_AFTER]
    await fact_store.append(space, new)
    await fact_store.retire(space, stale)


def _fact(space: Space, kind: Kind, day: date, statement: str, **notes: str) -> Fact:
    return Fact(
        kind=kind,
        statement=statement,
        source=GENERATED,
        occurred_at=instant_at(day, _NOON, space.persona.zone),
        metadata={"date": day.isoformat(), **notes},
    )
