"""Retiring and erasing one of the persona's own facts. Hold the space exclusively."""

import math
from dataclasses import replace
from itertools import pairwise

from sqlalchemy import any_, bindparam, select

from app.archives.erasure import note_change, wordings_up_to
from app.conversations.changes import forgetting
from app.conversations.models import turns
from app.conversations.store.holding import lock_within
from app.conversations.turns import intake
from app.kit.tasks import off_loop
from app.memory import facts as fact_store
from app.memory import service as memory_service
from app.memory.models import GENERATED, KNOWLEDGE, LIFE, Fact, Kind, facts, size_of
from app.memory.scope import current_facts, visible_facts
from app.memory.truth import revising
from app.memory.truth.twins import Withdrawal, Withdrawals
from app.registry.spaces import Space

_SUCCESSOR = visible_facts().where(facts.c.supersedes == bindparam("id"))
_REPLACED_INVENTIONS = visible_facts().where(
    facts.c.kind.in_([*KNOWLEDGE, *LIFE]),
    facts.c.source == GENERATED,
    facts.c.id.not_in(current_facts().with_only_columns(facts.c.id).correlate(None)),
)


async def retire(space: Space, fact: Fact) -> None:
    if await memory_service.successors(space, None, [fact]):
        return
    if revising.is_about_the_persona(fact):
        await revising.reconcile(space)
    marker = Kind.SCHEDULE_DELETED if fact.kind == Kind.SCHEDULE else Kind.RETRACTED
    await fact_store.retire(space, [fact], marker)
    if revising.is_about_the_persona(fact):
        withdrawal = Withdrawal.of(fact.statement, "", space.persona.display_name)
        await revising.withdraw(space, [withdrawal])
    note_change(space, fact)


async def erase(space: Space, fact: Fact) -> None:
    """Its earlier wordings go with it, and so does whatever else repeats one of them."""
    wordings = await wordings_up_to(space, fact)
    copies = await _withdraw(space, wordings) if revising.is_about_the_persona(fact) else []
    erased = {one.id: one for one in (*wordings, *copies)}
    for one in erased.values():
        await _erase_one(space, one)
        if one.supersedes and one.supersedes not in erased:
            # What it had replaced must not come back as current.
            await fact_store.retire(space, [replace(one, id=one.supersedes)])
    note_change(space, fact)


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
    quoting = await forgetting.remove(space, fact)
    running = select(turns.c.conversation_id).filter_by(persona_id=space.persona.id, ended_at=None)
    running = running.where((turns.c.status == "planning") | (turns.c.id == any_(bindparam("ids"))))
    for (id_,) in await space.transaction.rows(running.distinct(), {"ids": list(quoting)}):
        async with lock_within(space, id_) as conversation:
            intake.forget(conversation, fact.id, quoting)
