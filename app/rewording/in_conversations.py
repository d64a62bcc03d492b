"""Carrying a change to the persona into her conversations: their memories, traces and turns."""

import asyncio
from collections.abc import Sequence
from typing import Any

from sqlalchemy import any_, bindparam, select, text

from app.archives import own_facts
from app.conversations.models import conversations, turns
from app.conversations.store import traces
from app.conversations.store.holding import lock_within
from app.conversations.turns import intake
from app.memory import facts as fact_store
from app.memory import topics
from app.memory.corrections import learned, texts
from app.memory.corrections.learned import Change
from app.memory.corrections.sentences import erasing
from app.memory.corrections.texts import Texts
from app.memory.models import Fact, Kind, facts
from app.registry import passes
from app.registry.spaces import Space

_RUNNING_AT_ONCE, _TRACED_AT_ONCE = 5, 100
_ALL = select(conversations.c.id).where(conversations.c.persona_id == bindparam("persona"))
_THESE = _ALL.where(conversations.c.id == any_(bindparam("ids")))
_THEIR_PEOPLE = _THESE.with_only_columns(conversations.c.person_id).correlate(None)
_READERS = _THESE.union(_ALL.where(conversations.c.person_id.in_(_THEIR_PEOPLE)))
# Written out, since PostgreSQL uses a partial index only for a condition with no parameters.
_RUNNING = select(turns.c.conversation_id).where(
    turns.c.persona_id == bindparam("persona"), text("status IN ('planning', 'delivering')")
)
_RUNNING_AMONG = _RUNNING.where(turns.c.conversation_id == any_(bindparam("ids")))


async def replan_running_turns(space: Space, after: str, struck: list[Any]) -> str | None:
    """Every turn that is planning may have read the erased words."""
    ids = await passes.next_ids(space, _RUNNING, after, _RUNNING_AT_ONCE)
    for id_ in ids:
        async with lock_within(space, id_) as conversation:
            await intake.plan_without(conversation, await traces.strike_many(space, [id_], struck))
    return passes.last_of(ids, _RUNNING_AT_ONCE)


async def strike_from_traces(space: Space, after: str, struck: list[Any]) -> str | None:
    ids = await passes.next_ids(space, _ALL, after, _TRACED_AT_ONCE)
    await traces.strike_many(space, ids, struck)
    return passes.last_of(ids, _TRACED_AT_ONCE)


async def change_memories(space: Space, after: str, changes: list[Any]) -> str | None:
    ids = await learned.conversations_after(space, after)
    for change in changes:
        await make(space, ids, Change.model_validate(change))
    return passes.last_of(ids, learned.BATCH)


async def make(space: Space, ids: Sequence[str], change: Change) -> None:
    reached = await learned.reached_in(space, ids, change.origin, to_edit=True)
    memories = Texts({}, [one for one in reached if one.kind != Kind.SUMMARY])
    edit = await asyncio.to_thread(change.to_edit)
    changed = await texts.apply(space, change.origin, memories, edit)
    if change.in_summaries:
        summaries = Texts({}, [one for one in reached if one.kind == Kind.SUMMARY])
        edit = await asyncio.to_thread(erasing, change.in_summaries, change.kept)
        changed += await texts.apply(space, change.origin, summaries, edit)
    if change.origin == "erasure" and changed:
        await _erase_copies(space, changed)


async def _erase_copies(space: Space, changed: Sequence[tuple[Fact, Fact]]) -> None:
    """Any of the person's conversations may have shown what one of them learned."""
    ours = {"persona": space.persona.id, "ids": [old.conversation_id for old, _ in changed]}
    readers = [id_ for (id_,) in await space.transaction.rows(_READERS, ours)]
    quoting = await traces.strike_many(space, readers, [(old.id, "") for old, _ in changed])
    if emptied := own_facts.emptied(changed):
        await topics.drop_used_only_by(space, emptied)
        await fact_store.erase(space, facts.c.id.in_([one.id for one in emptied]))
        await own_facts.retire_replaced(space, emptied)
    for (id_,) in await space.transaction.rows(_RUNNING_AMONG, ours | {"ids": readers}):
        async with lock_within(space, id_) as conversation:
            await intake.plan_without(conversation, quoting)
