"""Really deleting. Hold the space exclusively: then no work in flight can write anything back."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from sqlalchemy import any_, bindparam, select

from app.availability.models import presence
from app.conversations import events
from app.conversations.changes import forgetting
from app.conversations.models import conversations, turns
from app.conversations.store.holding import lock_within
from app.conversations.turns import intake, promises
from app.events import log as event_log
from app.events.schemas import Audience, Gone
from app.jobs import queue
from app.kit.errors import ConflictError, NotFoundError
from app.kit.tasks import off_loop
from app.memory import facts as fact_store
from app.memory import service as memory_service
from app.memory.models import GENERATED, KNOWLEDGE, LIFE, TIMED, Fact, Kind, facts, size_of, topics
from app.memory.scope import current_facts, visible_facts
from app.memory.truth import revising
from app.memory.truth.twins import Withdrawal, Withdrawals
from app.registry import claims, usage
from app.registry.spaces import Space

_BY_ID = visible_facts().where(facts.c.id == bindparam("id"))
_SUCCESSOR = visible_facts().where(facts.c.supersedes == bindparam("id"))
_REPLACED_INVENTIONS = visible_facts().where(
    facts.c.kind.in_([*KNOWLEDGE, *LIFE]),
    facts.c.source == GENERATED,
    facts.c.id.not_in(current_facts().with_only_columns(facts.c.id).correlate(None)),
)


async def erase_conversation(space: Space, conversation_id: str) -> None:
    """Vectors and topic links go with the facts; turns and traces go with the conversation."""
    transaction, persona_id = space.transaction, space.persona.id
    erased = await fact_store.erase_all_of(space, conversation_id)
    for statement in (
        topics.delete().where(topics.c.conversation_id == conversation_id),
        conversations.delete().filter_by(persona_id=persona_id, id=conversation_id),
        presence.delete().filter_by(persona_id=persona_id, conversation_id=conversation_id),
    ):
        erased += await transaction.execute(statement)
    await usage.anonymize(space, conversation_id)
    await event_log.erase(transaction, Audience(persona_id, conversation_id))
    await queue.discard(transaction, persona_id=persona_id, conversation_id=conversation_id)
    await claims.discard(space, conversation_id=conversation_id)
    if erased:
        event_log.publish(space, events.ERASED, Gone(id=conversation_id), conversation_id)


async def retire_fact(space: Space, scope: str | None, fact: Fact) -> None:
    """Retired from inside a conversation, one of the persona's own facts is gone only there."""
    _refuse_marker(fact)
    is_for_everyone = scope is None and revising.is_about_the_persona(fact)
    if await memory_service.successors(space, scope, [fact]):
        return
    if is_for_everyone:
        await revising.reconcile(space)
    marker = Kind.SCHEDULE_DELETED if fact.kind == Kind.SCHEDULE else Kind.RETRACTED
    await fact_store.retire(space, [replace(fact, conversation_id=scope)], marker)
    if is_for_everyone:
        withdrawal = Withdrawal.of(fact.statement, "", space.persona.display_name)
        await revising.withdraw(space, [withdrawal])
    if scope and fact.kind in KNOWLEDGE:
        await revising.withdraw_from_relationship(space, scope, fact.statement, "")
    if scope and fact.kind == Kind.MESSAGE:
        event_log.publish(space, events.DELETED, Gone(id=fact.id), scope)
    if scope and fact.kind == Kind.OPEN_THREAD:
        async with lock_within(space, scope) as conversation:
            promises.stop_asking(conversation, [fact])
    _note_change(space, fact)


async def erase_fact(space: Space, scope: str | None, fact: Fact) -> None:
    """Its earlier wordings go with it, and so does whatever else repeats one of them."""
    _refuse_marker(fact)
    if fact.conversation_id != scope:
        message = "This fact is the persona's own. To erase it, leave out `conversation_id`."
        raise ConflictError("fact_is_shared", message)
    wordings = await _wordings_up_to(space, fact)
    copies = await _withdraw(space, wordings) if revising.is_about_the_persona(fact) else []
    drawn = await forgetting.drawn_from(space, fact) if scope else []
    drawn = [one for one in drawn if one.kind != Kind.MEMORY]
    erased = {one.id: one for one in (*wordings, *copies, *drawn)}
    if scope:
        await _erase_summaries(space, scope, 0 if fact.kind == Kind.SUMMARY else wordings[0].seq)
    for one in erased.values():
        await _erase_one(space, one)
        if one.supersedes and one.supersedes not in erased:
            # What it had replaced must not come back as current.
            await fact_store.retire(space, [replace(one, id=one.supersedes)])
    if scope and fact.kind in KNOWLEDGE:
        await revising.withdraw_from_relationship(space, scope, fact.statement, "")
    for one in (fact, *drawn):
        _note_change(space, one)


async def _erase_summaries(space: Space, scope: str, after_seq: int) -> None:
    if quoting := await forgetting.remove_summaries(space, scope, after_seq):
        async with lock_within(space, scope) as conversation:
            intake.plan_without(conversation, quoting)


async def _wordings_up_to(space: Space, fact: Fact) -> list[Fact]:
    """Oldest first. A conversation's chain ends where the persona's own fact begins."""
    chain = {fact.id: fact}
    while fact.kind in (*KNOWLEDGE, *LIFE) and fact.supersedes and fact.supersedes not in chain:
        found = await fact_store.read(space, _BY_ID, fact.conversation_id, id=fact.supersedes)
        if not found or found[0].conversation_id != fact.conversation_id:
            break
        fact = chain[found[0].id] = found[0]
    return list(chain.values())[::-1]


async def _withdraw(space: Space, wordings: list[Fact]) -> list[Fact]:
    """Remove the words from the persona's texts. Gives the generated facts that repeat them."""
    await revising.reconcile(space)
    later = await fact_store.read(space, _SUCCESSOR, None, id=wordings[-1].id)
    statements = [fact.statement for fact in wordings] + [later[0].statement if later else ""]
    name = space.persona.display_name
    steps = [Withdrawal.of(old, new, name) for old, new in pairwise(statements)]
    # If a later wording repeats an earlier one, it is kept.
    await revising.withdraw(space, steps, before_seq=later[0].seq if later else math.inf)
    withdrawals = Withdrawals(steps)
    hints = {
        aspect: [kept for hint in given if (kept := withdrawals.without(hint))]
        for aspect, given in space.persona.hints.items()
    }
    seed = withdrawals.without(space.persona.seed or "") or None
    await space.update_persona(seed=seed, hints=hints)
    old = await fact_store.read(space, _REPLACED_INVENTIONS, None)
    copies = (fact for fact in old if withdrawals.without(fact.statement) != fact.statement)
    return await off_loop(lambda: list(copies), size_of(old))


async def _erase_one(space: Space, fact: Fact) -> None:
    transaction, persona_id, scope = space.transaction, space.persona.id, fact.conversation_id
    quoting = await forgetting.remove(space, fact)
    running = select(turns.c.conversation_id).filter_by(persona_id=persona_id, ended_at=None)
    running = running.where((turns.c.status == "planning") | (turns.c.id == any_(bindparam("ids"))))
    for (conversation_id,) in (
        [(scope,)] if scope else await transaction.rows(running.distinct(), {"ids": list(quoting)})
    ):
        with suppress(NotFoundError):  # A fact can be given to a conversation that has not begun.
            async with lock_within(space, conversation_id) as conversation:
                intake.forget(conversation, fact.id, quoting)


def _refuse_marker(fact: Fact) -> None:
    """Without its marker, a retired fact would be current again but missing from the index."""
    if fact.kind in memory_service.MARKERS:
        raise ConflictError("fact_is_marker", "A marker cannot be retired or erased.")


def _note_change(space: Space, fact: Fact) -> None:
    if fact.kind in TIMED:
        space.outdate_snapshots()
        space.recheck_availability()
