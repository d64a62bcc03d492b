"""Changing a persona after launch. What was derived from its old text is retired."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from app.jobs.catalog import Job
from app.kit.errors import InvalidError
from app.kit.tasks import off_loop
from app.kit.text import sentences
from app.memory import facts as fact_store
from app.memory.models import GENERATED, SEED, Fact, size_of
from app.memory.truth import revising
from app.memory.truth.reading import OWN_FACTS
from app.memory.truth.twins import MOST_SHARING_A_WORD, Withdrawal, substance
from app.personas.given_facts import given_fact
from app.personas.schemas import PersonaUpdate
from app.registry import claims
from app.registry.models import Part
from app.registry.spaces import Space


async def update(space: Space, request: PersonaUpdate) -> None:
    changes = request.model_dump(exclude_unset=True)
    if "settings" in changes:
        stored = space.persona.settings
        changes["settings"] = request.settings.apply_to(stored) if request.settings else {}
    if "tools" in changes:
        changes["tools"] = [tool.model_dump() for tool in request.tools or ()]
    if request.voice:
        changes["voice"] = request.voice.model_dump()
    for name in changes.keys() & {"rules", "greeting"}:
        changes[name] = changes[name] if (changes[name] or "").strip() else None
    # An editor sends every field back, and one that is as it was is no edit.
    changes = {
        name: value for name, value in changes.items() if value != getattr(space.persona, name)
    }
    if changes.keys() & {"seed", "biography", "voice", "greeting"}:
        await revising.reconcile(space)
    if "biography" in changes:
        await replace_biography(space, changes["biography"])
    if "seed" in changes:
        await _replace_seed(space, changes["seed"])
    await store(space, changes)


async def store(space: Space, changes: dict[str, Any]) -> None:
    """A part that the author sets is no longer the model's."""
    invented = [part for part in space.persona.invented if part not in changes]
    await space.update_persona(**changes, invented=invented)
    if changes.keys() & {"seed", "biography"}:
        await revising.restart_growth(space)
    space.recheck_availability()


async def replace_biography(space: Space, new: str) -> None:
    """An author's biography outranks the seed that the old one grew from."""
    persona = space.persona
    old = persona.biography or persona.seed or ""
    withdrawals = await asyncio.to_thread(_withdrawals, persona.display_name, sentences(old), new)
    await revising.withdraw(space, withdrawals, loosely=(GENERATED, SEED))
    if _is_someone_else(persona.display_name, old, new):
        await _retire_unsupported(space, new, sentences(persona.seed or ""))
        await forget_inventions(space, new)
        await revising.retire_life(space)
    elif not all(withdrawal.is_renaming for withdrawal in withdrawals):
        await _retire_unsupported(space, new)
    await store(space, {"biography": new})
    await space.update_persona(is_regrowing=False)


async def replace_given(
    space: Space, outdated: Sequence[Fact], standing: str, *, regrow: bool
) -> None:
    """Retire facts that the author has taken back. `standing` is all that they now say."""
    name, old = space.persona.display_name, [fact.statement for fact in outdated]
    withdrawals = await asyncio.to_thread(_withdrawals, name, old, standing)
    await fact_store.retire(space, outdated)
    await revising.withdraw(space, withdrawals)
    if regrow and not all(withdrawal.is_renaming for withdrawal in withdrawals):
        if _is_someone_else(name, space.persona.seed or "", standing):
            await revising.retire_life(space)
        await grow_again(space)


async def grow_again(space: Space) -> None:
    """A failed persona is left for `retry`, which starts from whatever is missing."""
    await forget_inventions(space, "")
    is_ready = space.persona.status == "ready"
    await space.update_persona(biography=None, is_regrowing=is_ready)
    await claims.start_afresh(space, Job.INITIALIZE_PERSONA)


async def forget_inventions(space: Space, standing: str) -> None:
    await _retire_unsupported(space, standing)
    await revising.drop_generated_events(space, lambda _: True)
    if "voice" in space.persona.invented:
        invented: list[Part] = [part for part in space.persona.invented if part != "voice"]
        await space.update_persona(voice=None, invented=invented)


async def _replace_seed(space: Space, new: str | None) -> None:
    persona = space.persona
    is_grown = "biography" in persona.invented or persona.biography is None
    if new is None and is_grown:
        raise InvalidError("invalid_request", "To remove the `seed`, give a `biography` by hand.")
    before, after = sentences(persona.seed or ""), sentences(new or "")
    stored = [f for f in await fact_store.read(space, OWN_FACTS, None) if f.source == SEED]
    removed, kept = set(before) - set(after), set(after)
    # A sentence that was reworded to follow a correction is still the seed's.
    outdated = [
        fact
        for fact in stored
        if fact.statement in removed or (removed and fact.supersedes and fact.statement not in kept)
    ]
    authored = "" if is_grown else persona.biography
    await replace_given(space, outdated, f"{new or ''}\n{authored}", regrow=is_grown)
    known = {fact.statement for fact in stored}.union(before)
    added = [given_fact(sentence, SEED, space.now) for sentence in after if sentence not in known]
    await fact_store.append(space, added)


def _is_someone_else(name: str, old: str, new: str) -> bool:
    """Little of the old text is left."""
    before, after = (substance(text, name) for text in (old, new))
    return 2 * len(before & after) < len(before)


def _withdrawals(name: str, old: Sequence[str], standing: str) -> list[Withdrawal]:
    """Blocks. Pairs each removed statement with the most similar new one."""
    new = [*dict.fromkeys(one for line in standing.splitlines() for one in sentences(line))]
    places: dict[str, list[int]] = {}
    for place, sentence in enumerate(new):
        for term in substance(sentence, name):
            places.setdefault(term, []).append(place)
    said, kept, found = frozenset(places), set(new), []
    for statement in old:
        if statement not in kept:
            terms = substance(statement, name)
            shared = Counter(p for t in terms for p in places.get(t, [])[:MOST_SHARING_A_WORD])
            nearest = max(sorted(shared), key=shared.__getitem__, default=0)
            successor = new[nearest] if shared or (new and len(terms) == 1) else ""
            found.append(Withdrawal.of(statement, successor, name).sparing(said))
    return [withdrawal for withdrawal in found if withdrawal.gone]


async def _retire_unsupported(space: Space, text: str, statements: Collection[str] = ()) -> None:
    """The model's facts, and any of `statements`, unless `text` says as much."""
    name, doubted = space.persona.display_name, set(statements)
    said = substance(text, name)
    candidates = [
        fact
        for fact in await fact_store.read(space, OWN_FACTS, None)
        if fact.source == GENERATED
        or (fact.source == SEED and doubted and (fact.statement in doubted or fact.supersedes))
    ]
    unsupported = (fact for fact in candidates if not substance(fact.statement, name) <= said)
    await fact_store.retire(space, await off_loop(lambda: list(unsupported), size_of(candidates)))
