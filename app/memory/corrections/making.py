"""Making a correction: code's part now, the model's in a job. Hold the space exclusively."""

import asyncio
from collections.abc import Iterable, Sequence

from sqlalchemy import select

from app.memory import facts as fact_store
from app.memory.corrections import learned, pending, texts
from app.memory.corrections.pending import Correction, Origin
from app.memory.corrections.sentences import compare, pair
from app.memory.identity import IS_OWN, OWN_FACTS
from app.memory.models import SEED, Fact, facts
from app.memory.scope import PUBLIC
from app.registry.spaces import Space
from app.text.strings import wording

_MOST_REPLAYED = 50
_MOST_NOTED = 20

_LATER = facts.alias("later")
_LATEST_CORRECTIONS = (
    select(facts.c.statement, _LATER.c.statement, _LATER.c.seq)
    .join_from(facts, _LATER, _LATER.c.supersedes == facts.c.id)
    .where(IS_OWN, _LATER.c.conversation_id.is_(None))
    .order_by(_LATER.c.seq.desc())
    .limit(_MOST_REPLAYED)
)


async def correct(
    space: Space,
    origin: Origin,
    old: Iterable[str],
    new: Iterable[str],
    *,
    of: Sequence[Fact] = (),
) -> None:
    """The texts `old` have given way to `new`. Only the sentences that differ count.

    `of` is the facts that had the old ones, if they were facts.
    """
    removed, added = await asyncio.to_thread(compare, old, new)
    await pending.spare(space, added)
    if removed:
        was, now = "\n".join(removed), "\n".join(added)
        is_of_seed, ids = (
            any(one.source == SEED for one in of),
            [one.id for one in of[:_MOST_NOTED]],
        )
        correction = Correction(
            origin=origin, old=was, new=now, is_of_seed=is_of_seed, fact_ids=ids
        )
        change = learned.Change(origin=origin, replacements=pair(removed, added))
        edit = await asyncio.to_thread(change.to_edit)
        await texts.apply(space, origin, await texts.reached_by(space, correction), edit)
        if not correction.is_shortening:
            await learned.change_later(space, change)
        await pending.add(space, correction)
    if removed or added:
        await texts.restart_writing(space)


async def replay(space: Space) -> None:
    """Apply stored corrections again. The first release did not carry them into other texts."""
    current = await fact_store.read(space, OWN_FACTS, PUBLIC)
    last_said = {wording(fact.statement): fact.seq for fact in sorted(current, key=lambda f: f.seq)}
    for old, new, seq in reversed(await space.transaction.rows(_LATEST_CORRECTIONS)):
        if last_said.get(wording(old), 0) < seq:
            await correct(space, "fact", [old], [new])
