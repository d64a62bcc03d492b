"""Who a persona is now, as one conversation sees it. Every prompt about it starts here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Boolean, and_, bindparam, or_, select

from app.kit.tasks import off_loop
from app.kit.text import join_sentences
from app.memory import facts as fact_store
from app.memory.models import GENERATED, KNOWLEDGE, LORE, SEED, Fact, facts, size_of
from app.memory.scope import SCOPE, current_facts
from app.memory.truth.twins import Withdrawal, Withdrawals, substance
from app.registry.models import Persona
from app.registry.spaces import Space

_MOST_WITHDRAWALS = 50

_OLD, _LATER = facts, facts.alias("later")
_IS_OWN = and_(
    facts.c.conversation_id.is_(None), facts.c.kind.in_(KNOWLEDGE), facts.c.source != LORE
)
OWN_FACTS = current_facts().where(_IS_OWN)
_SUREST_FIRST = OWN_FACTS.order_by(
    facts.c.source != SEED,
    facts.c.importance.desc(),
    facts.c.confidence.desc(),
    facts.c.occurred_at.desc(),
    facts.c.seq,
).limit(bindparam("limit"))
_WITHDRAWN = (
    select(_OLD.c.statement, _LATER.c.statement, _LATER.c.seq)
    .join_from(_OLD, _LATER, _LATER.c.supersedes == _OLD.c.id)
    .where(_IS_OWN)
    .where(
        or_(
            _LATER.c.conversation_id == SCOPE,
            and_(_LATER.c.conversation_id.is_(None), bindparam("everywhere", type_=Boolean)),
        )
    )
    .order_by(_LATER.c.seq.desc())
    .limit(_MOST_WITHDRAWALS)
)


@dataclass(frozen=True)
class Truth:
    persona: Persona
    """Its `seed` is what still stands of the seed and the hints, with their corrections."""
    core: list[Fact]
    """The facts that this `seed` is made of."""
    facts: list[Fact]
    """Its other facts, the surest first."""
    withdrawals: dict[int, Withdrawal]
    """Those that what is stored does not reflect, by the `seq` at which they were made."""

    def mend(self, fact: Fact) -> Fact | None:
        return _mend(fact, self.withdrawals)

    async def mend_all(self, found: list[Fact]) -> list[Fact]:
        if not self.withdrawals:
            return found
        return await off_loop(lambda: [*filter(None, map(self.mend, found))], size_of(found))


async def read_truth(space: Space, scope: str | None, *, most_facts: int = 100) -> Truth:
    """A change for everyone is made in what is stored. Two kinds are applied here instead.

    One is a conversation's own correction. The other is one from before the stored texts followed
    their facts: an upgrade rewrites nothing that an author stored.
    """
    stored = await fact_store.read(space, _SUREST_FIRST, scope, limit=most_facts)
    withdrawals = await read_withdrawals(space, scope, stored)

    def mend() -> Truth:
        own = [mended for fact in stored if (mended := _mend(fact, withdrawals))]
        core = sorted(filter(_is_core, own), key=lambda fact: fact.seq)
        seed = join_sentences(dict.fromkeys(fact.statement for fact in core)) or None
        texts = mend_texts(space.persona, Withdrawals(withdrawals.values())) if withdrawals else {}
        persona = replace(space.persona, seed=seed, **texts)
        return Truth(persona, core, [fact for fact in own if not _is_core(fact)], withdrawals)

    size = size_of(stored) + len(space.persona.biography or "") if withdrawals else 0
    return await off_loop(mend, size)


async def read_withdrawals(
    space: Space, scope: str | None, current: Sequence[Fact]
) -> dict[int, Withdrawal]:
    """Oldest first, less those that were said again later."""
    persona = space.persona
    asked = {"scope": scope, "everywhere": not persona.is_reconciled}
    if not (rows := await space.transaction.rows(_WITHDRAWN, asked)):
        return {}

    def standing() -> dict[int, Withdrawal]:
        later = [
            (fact.seq, substance(fact.statement)) for fact in current if fact.seq > rows[-1][2]
        ]
        found = {seq: Withdrawal.of(old, new, persona.display_name) for old, new, seq in rows[::-1]}
        return {
            seq: one
            for seq, one in found.items()
            if not any(again > seq and one.said <= said for again, said in later)
        }

    return await off_loop(
        standing, size_of(current) + 10 * sum(len(a) + len(b) for a, b, _ in rows)
    )


def mend_texts(persona: Persona, withdrawals: Withdrawals) -> dict[str, Any]:
    """The fields that change. `rules` are orders and not statements, so they stay."""
    mended: dict[str, Any] = {}
    if text := persona.biography:
        kept = withdrawals.without(text, is_invented="biography" in persona.invented)
        mended["biography"] = kept or f"{persona.display_name}."
    if text := persona.greeting:
        mended["greeting"] = withdrawals.without(text) or None
    if voice := persona.voice:
        is_invented = "voice" in persona.invented
        samples = (withdrawals.without(one, is_invented=is_invented) for one in voice["samples"])
        style = withdrawals.without(voice["style"], is_invented=is_invented)
        mended["voice"] = {"style": style, "samples": [*filter(None, samples)]}
    return {name: value for name, value in mended.items() if value != getattr(persona, name)}


def _is_core(fact: Fact) -> bool:
    return fact.source == SEED or (fact.supersedes is not None and fact.source != GENERATED)


def _mend(fact: Fact, withdrawals: dict[int, Withdrawal]) -> Fact | None:
    is_of_persona = fact.conversation_id is None or fact.metadata.get("about") == "persona"
    later = [withdrawal for seq, withdrawal in withdrawals.items() if seq > fact.seq]
    if not later or not is_of_persona:
        return fact
    statement = Withdrawals(later).without(fact.statement, is_invented=fact.source == GENERATED)
    return replace(fact, statement=statement) if statement else None
