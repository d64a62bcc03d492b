"""Changing a persona after launch. Only `start_afresh` removes her past."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sqlalchemy import and_, bindparam, or_

from app.jobs.catalog import Job
from app.kit.errors import InvalidError
from app.memory import facts as fact_store
from app.memory.corrections import learned, pending, texts
from app.memory.corrections.making import correct
from app.memory.corrections.pending import Correction
from app.memory.corrections.sentences import mentions, strings_in
from app.memory.identity import OWN_FACTS
from app.memory.models import GENERATED, LIFE, SEED, Fact, Kind, facts
from app.memory.scope import PUBLIC, current_facts
from app.personas import knowing, mcp
from app.personas.album import store as album
from app.personas.cards import stored as stored_cards
from app.personas.given_facts import given_fact
from app.personas.schemas import PersonaUpdate
from app.registry import claims
from app.registry.spaces import Space
from app.text.strings import sentences

# Her usual hours of sleep are read from her seed and her biography.
_BEAR_ON_WHEN_SHE_WRITES = {"settings", "timezone", "auto_schedule", "seed", "biography"}
_INVENTED_FACTS = OWN_FACTS.where(facts.c.source == GENERATED)
_SEED_FACTS = OWN_FACTS.where(facts.c.source == SEED).order_by(facts.c.seq)
_IS_GENERATED_OR_OVER = or_(facts.c.source == GENERATED, facts.c.ends_at <= bindparam("now"))
_HER_LIFE = current_facts().where(
    or_(facts.c.kind.in_(LIFE), and_(facts.c.kind == Kind.SCHEDULE, _IS_GENERATED_OR_OVER))
)


async def update(space: Space, request: PersonaUpdate, opened: list[str] | None) -> None:
    """`opened` is the personas that the caller's key is limited to."""
    if "knows" in request.model_fields_set:
        await knowing.change(space, request.knows or (), opened)
    changes = request.model_dump(exclude_unset=True, exclude={"start_afresh", "knows"})
    if "settings" in changes:
        stored = space.persona.settings
        changes["settings"] = request.settings.apply_to(stored) if request.settings else {}
    for name in changes.keys() & {"tools", "mcp"}:
        changes[name] = [one.model_dump() for one in getattr(request, name) or ()]
    if request.voice:
        del changes["voice"]
        changes |= request.voice.to_columns()
    for name in changes.keys() & {"rules", "greeting"}:
        changes[name] = changes[name] if (changes[name] or "").strip() else None
    # An editor sends every field back, and one that is as it was is no edit.
    changes = {
        name: value for name, value in changes.items() if value != getattr(space.persona, name)
    }
    if "display_name" in changes:
        await rename(space, changes.pop("display_name"), changes)
    if "biography" in changes:
        await replace_biography(space, changes["biography"])
    if "seed" in changes:
        await _replace_seed(space, changes["seed"])
    mcp_before = space.persona.mcp
    await store(space, changes)
    mcp.check_tools(space, mcp_before, opened)
    if request.start_afresh:
        await _start_afresh(space, keeps_voice="voice" in changes)


async def store(space: Space, changes: dict[str, Any]) -> None:
    """A part that the author sets is no longer the model's."""
    await pending.spare(space, strings_in([changes.get("greeting"), changes.get("voice")]))
    invented = [part for part in space.persona.invented if part not in changes]
    await space.update_persona(**changes, invented=invented)
    if changes.keys() & _BEAR_ON_WHEN_SHE_WRITES:
        space.recheck_availability()


async def rename(space: Space, name: str, changes: dict[str, Any]) -> None:
    """Also in `changes`, the rest of the request, but for a text that has the new name already."""
    old = space.persona.display_name
    names = dict.fromkeys([old, *await stored_cards.rename(space, name)], name)
    change = learned.Change(origin="name", replacements=names)
    correction, edit = Correction(origin="name", old=old), change.to_edit()
    await space.update_persona(display_name=name)
    await texts.apply(space, "name", await texts.reached_by(space, correction), edit)
    await album.reword(space, edit)
    await learned.change_later(space, change)
    await pending.add(space, correction)
    await texts.restart_writing(space)
    edited = replace(space.persona, **changes)
    for field in changes.keys() & texts.EVERY_FIELD:
        if changes[field] and not any(mentions(text, name) for text in strings_in(changes[field])):
            changes[field] = texts.edit_field(edited, field, edit)


async def replace_biography(space: Space, new: str) -> None:
    """An author's biography outranks the seed. If it keeps nothing that grew from it, it goes."""
    persona = space.persona
    old = persona.biography or persona.seed or ""
    if _is_grown(space) and await asyncio.to_thread(_share_nothing, old, new):
        of_seed = set(sentences(persona.seed or ""))
        stored = await fact_store.read(space, _SEED_FACTS, PUBLIC)
        outdated = [fact for fact in stored if fact.statement in of_seed or fact.supersedes]
        await fact_store.retire(
            space, outdated + await fact_store.read(space, _INVENTED_FACTS, PUBLIC)
        )
    await store(space, {"biography": new})
    await space.update_persona(is_regrowing=False)
    await correct(space, "biography", [old], [new])


async def replace_given(space: Space, old: list[Fact], new: list[str], seed: str | None) -> None:
    """The author has taken back these facts, and given `new` ones. `seed` is the new seed."""
    persona, is_of_seed = space.persona, any(fact.source == SEED for fact in old)
    await fact_store.retire(space, old)
    await correct(space, "seed", [fact.statement for fact in old], new, of=old)
    if seed and is_of_seed and _is_grown(space):
        is_unrelated = await asyncio.to_thread(_share_nothing, persona.seed or "", seed)
        if is_unrelated or persona.is_growing:
            await grow_again(space)


async def grow_again(space: Space) -> None:
    """A model writes the biography and its facts anew. A failed persona is left for `retry`."""
    await fact_store.retire(space, await fact_store.read(space, _INVENTED_FACTS, PUBLIC))
    await space.update_persona(biography=None, is_regrowing=space.persona.status == "ready")
    await claims.start_afresh(space, Job.INITIALIZE_PERSONA)


async def _replace_seed(space: Space, new: str | None) -> None:
    if new is None and _is_grown(space):
        raise InvalidError("invalid_request", "To remove the `seed`, give a `biography` by hand.")
    before, after = sentences(space.persona.seed or ""), sentences(new or "")
    stored = await fact_store.read(space, _SEED_FACTS, PUBLIC)
    removed, kept = set(before) - set(after), set(after)
    # A sentence that was reworded to follow a correction is still the seed's.
    outdated = [
        fact
        for fact in stored
        if fact.statement in removed or (removed and fact.supersedes and fact.statement not in kept)
    ]
    known = {fact.statement for fact in stored}.union(before)
    added = [sentence for sentence in after if sentence not in known]
    await replace_given(space, outdated, added, new)
    await fact_store.append(space, [given_fact(one, SEED, space.now) for one in added])


async def _start_afresh(space: Space, *, keeps_voice: bool) -> None:
    await texts.retire(space, await fact_store.read(space, _HER_LIFE, PUBLIC, now=space.now))
    if space.persona.diary_through:
        await space.update_persona(diary_through=space.today - timedelta(days=1))
    if not keeps_voice:
        await store(space, {"voice": None})
    if _is_grown(space):
        await grow_again(space)
    else:
        await fact_store.retire(space, await fact_store.read(space, _INVENTED_FACTS, PUBLIC))
    await texts.restart_writing(space)


def _is_grown(space: Space) -> bool:
    return "biography" in space.persona.invented or space.persona.biography is None


def _share_nothing(old: str, new: str) -> bool:
    return set(sentences(old)).isdisjoint(sentences(new))
