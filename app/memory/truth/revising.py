"""Carrying a correction into everything stored that repeats it. Hold the space exclusively."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sqlalchemy import bindparam, exists, or_, select

from app.db.database import Query
from app.jobs.catalog import Job
from app.kit.ids import new_id
from app.memory import facts as fact_store
from app.memory import naming, topics
from app.memory.models import GENERATED, KNOWLEDGE, LIFE, LORE, Fact, Kind, Topic, facts
from app.memory.scope import current_facts
from app.memory.truth.reading import OWN_FACTS, mend_texts, read_withdrawals
from app.memory.truth.twins import Withdrawal, Withdrawals, substance
from app.registry import claims
from app.registry.spaces import Space

_SHOWN_FOR = timedelta(days=9)

_LATER = facts.alias("later")
_IS_REPLACED = exists().where(
    _LATER.c.supersedes == facts.c.id,
    _LATER.c.conversation_id.is_not_distinct_from(facts.c.conversation_id),
)
# This crosses conversations, to reach what each has learned from the persona's own words.
_ABOUT_THE_PERSONA: Query = (
    select(facts)
    .where(facts.c.kind.in_([*KNOWLEDGE, *LIFE, Kind.SUMMARY]), ~_IS_REPLACED)
    .where(
        or_(
            facts.c.conversation_id.is_(None),
            facts.c.kind == Kind.SUMMARY,
            facts.c.metadata.contains({"about": "persona"}),
        )
    )
    .order_by(facts.c.seq)
)
_LIFE = current_facts().where(facts.c.kind.in_(LIFE))
_GENERATED_EVENTS = current_facts().where(
    facts.c.kind == Kind.SCHEDULE, facts.c.source == GENERATED, facts.c.ends_at > bindparam("since")
)


def is_about_the_persona(fact: Fact) -> bool:
    return fact.conversation_id is None and fact.kind in KNOWLEDGE and fact.source != LORE


async def reconcile(space: Space) -> None:
    """Call it before any change, so that older corrections cannot undo what is written now."""
    if not space.persona.is_reconciled:
        current = await fact_store.read(space, OWN_FACTS, None)
        for seq, withdrawal in (await read_withdrawals(space, None, current)).items():
            await withdraw(space, [withdrawal], before_seq=seq)
        await space.update_persona(is_reconciled=True)


async def withdraw(
    space: Space,
    withdrawals: Sequence[Withdrawal],
    *,
    before_seq: float = math.inf,
    loosely: Sequence[str] = (GENERATED,),
) -> None:
    """Facts from the sources in `loosely` give way wherever they touch what was withdrawn."""
    await space.transaction.take_its_time()
    rows = await space.transaction.rows(_ABOUT_THE_PERSONA)
    gone = frozenset().union(*(withdrawal.gone for withdrawal in withdrawals))

    def mend() -> tuple[dict[str, Any], list[tuple[Fact, str]]]:
        mender, reworded = Withdrawals(withdrawals), []
        for fact in (Fact.from_columns(row.items()) for row in rows):
            if fact.seq < before_seq and gone & substance(fact.statement):
                statement = mender.without(fact.statement, is_invented=fact.source in loosely)
                reworded += [(fact, statement)] if statement != fact.statement else []
        return mend_texts(space.persona, mender), reworded

    texts, reworded = await asyncio.to_thread(mend)
    await space.update_persona(**texts)
    await _reword_all(space, reworded)

    def touches(event: Fact) -> bool:
        return bool(gone & substance(f"{event.statement} {event.metadata['description'] or ''}"))

    await drop_generated_events(space, touches)
    await restart_growth(space)


async def retire_life(space: Space) -> None:
    """She has become someone else."""
    await fact_store.retire(space, await fact_store.read(space, _LIFE, None))


async def restart_growth(space: Space) -> None:
    """A model that is writing the persona now was given words that no longer hold."""
    if space.persona.is_growing:
        await claims.start_afresh(space, Job.INITIALIZE_PERSONA)
    await claims.restart_if_under_way(space, Job.WRITE_DIARY)


async def drop_generated_events(space: Space, is_stale: Callable[[Fact], bool]) -> None:
    """A day that is left with none is planned again, if the persona plans its own."""
    events = await fact_store.read(space, _GENERATED_EVENTS, None, since=space.now - _SHOWN_FOR)
    if stale := [*filter(is_stale, events)]:
        await fact_store.retire(space, stale, Kind.SCHEDULE_DELETED)
        await space.update_persona(schedule_due_at=space.now)
        space.recheck_availability()


async def topics_after_correction(
    space: Space, old: Fact, statement: str, given: Sequence[Topic]
) -> list[Topic]:
    """Topics follow the words: one that only the old wording named is left behind."""
    before = (await topics.names_by_fact(space, [old])).get(old.seq, [])
    said = substance(old.statement, space.persona.display_name)
    is_small_change = 2 * len(said & substance(statement)) >= len(said)

    def still_fits(name: str) -> bool:
        if naming.is_mentioned(name, statement):
            return True
        return is_small_change and not naming.is_mentioned(name, old.statement)

    return [
        topic
        for topic in given or map(Topic, before)
        if (name := naming.normalize(topic.name)) not in before or still_fits(name)
    ]


async def _reword_all(space: Space, reworded: Sequence[tuple[Fact, str]]) -> None:
    await fact_store.retire(space, [fact for fact, statement in reworded if not statement])
    for old, text in (pair for pair in reworded if pair[1]):
        new = replace(old, id=new_id("fact"), statement=text, supersedes=old.id, created_at=None)
        if old.kind == Kind.SUMMARY:
            new = replace(new, metadata={"is_corrected": True})
        kept = await topics_after_correction(space, old, text, ())
        await fact_store.append(space, [new], {new.id: kept})
