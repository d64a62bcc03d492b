"""Retiring and erasing one of the persona's own facts. Hold the space exclusively."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import bindparam, literal
from sqlalchemy.dialects.postgresql import JSONB

from app.conversations.changes import forgetting
from app.conversations.store import traces
from app.events import log as event_log
from app.events.models import events
from app.memory import facts as fact_store
from app.memory import service as memory_service
from app.memory.corrections import learned, pending, texts
from app.memory.corrections.making import correct
from app.memory.corrections.pending import Correction
from app.memory.corrections.sentences import ERASED, compare, erasing, mentions, pair
from app.memory.corrections.texts import Texts
from app.memory.identity import IS_OWN, is_own
from app.memory.models import GENERATED, KNOWLEDGE, LIFE, SEED, TIMED, Fact, Kind, facts
from app.memory.scope import PUBLIC, visible_facts
from app.personas.cards import stored as stored_cards
from app.personas.given_facts import describe_hints, given_fact
from app.personas.schemas import PERSONA_EVENTS, PersonaView
from app.registry import friendships
from app.registry.spaces import Space
from app.schedules.models import generations
from app.text.strings import sentences

_EVER_INVENTED = visible_facts().where(IS_OWN, facts.c.source == GENERATED)
_ERASED_WHEN_EMPTY = (*KNOWLEDGE, *LIFE, Kind.SCHEDULE)
_SUCCESSOR = visible_facts().where(facts.c.supersedes == bindparam("id"))


async def retire(space: Space, fact: Fact) -> None:
    if await memory_service.successors(space, PUBLIC, [fact]):
        return
    marker = Kind.SCHEDULE_DELETED if fact.kind == Kind.SCHEDULE else Kind.RETRACTED
    await fact_store.retire(space, [fact], marker)
    if is_own(fact):
        await correct(space, "fact", [fact.statement], [], of=[fact])
    _note_change(space, fact)


async def erase(space: Space, fact: Fact) -> None:
    """Its earlier wordings go with it, and so do their words, wherever they are repeated."""
    wordings = await _wordings_up_to(space, fact)
    kept = await _later_wording(space, fact)
    await _erase_facts(space, wordings)
    _note_change(space, fact)
    if fact.kind not in KNOWLEDGE:
        return
    await _strike_from_traces(space, [s for one in wordings for s in pending.paraphrases_of(one)])
    removed, added = compare([one.statement for one in wordings], kept)
    if removed:
        is_of_seed = any(one.source == SEED for one in wordings)
        old, new = "\n".join(removed), "\n".join(added)
        correction = Correction(origin="erasure", old=old, new=new, is_of_seed=is_of_seed)
        replacements, name = pair(removed, added), space.persona.display_name
        await erase_sentences(space, await texts.reached_by(space, correction), replacements, kept)
        # In a summary, a sentence such as "She has a cat." may be about the user.
        naming_her = {old: new for old, new in replacements.items() if mentions(old, name)}
        change = learned.Change(
            origin="erasure", replacements=replacements, kept=kept, in_summaries=naming_her
        )
        await learned.change_later(space, change)
        await pending.add(space, correction)


async def _later_wording(space: Space, fact: Fact) -> list[str]:
    """What it now says, if it has been corrected since. That stays."""
    later: dict[str, str] = {}
    while found := await fact_store.read(space, _SUCCESSOR, PUBLIC, id=fact.id):
        if (fact := found[0]).id in later:
            break
        later[fact.id] = fact.statement
    return [*later.values()][-1:]


async def erase_sentences(
    space: Space, reached: Texts, replacements: Mapping[str, str], kept: Sequence[str]
) -> None:
    """From these texts of her own, and from their copies in traces, events and her card's file."""
    edit = erasing(replacements, kept)
    changed = await texts.apply(space, "erasure", reached, edit)
    await traces.strike_later(space, [old for old, _ in changed])
    await _erase_facts(space, emptied(changed))
    if reached.fields:
        await stored_cards.erase(space, edit)
        name, hints = space.persona.display_name, space.persona.hints

        def stands(aspect: str, hint: str) -> bool:
            ((_, statement),) = describe_hints(name, {aspect: [hint]})
            return edit(statement) == statement

        standing = ((key, [hint for hint in hints[key] if stands(key, hint)]) for key in hints)
        await space.update_persona(hints=await asyncio.to_thread(lambda: dict(standing)))
        await _erase_copies(space, [*replacements])


def emptied(changed: Sequence[tuple[Fact, Fact]]) -> list[Fact]:
    """Those that an erasure has left with nothing to say, and that can go."""
    blank = (new for _, new in changed if not new.statement.replace(ERASED, "").strip(" .!?"))
    return [one for one in blank if one.kind in _ERASED_WHEN_EMPTY]


async def erase_inventions(space: Space, biography: str) -> None:
    """For when no model can tell which of them repeat an erased sentence of the seed."""
    await _erase_facts(space, await fact_store.read(space, _EVER_INVENTED, PUBLIC))
    await _erase_copies(space, sentences(biography))


async def _erase_copies(space: Space, gone: Sequence[str]) -> None:
    """These have left her texts. Past `persona.*` events are given the texts as they now stand."""
    persona = space.persona
    now = PersonaView.of(persona).model_dump(mode="json", include={*texts.EVERY_FIELD})
    theirs = events.update().filter_by(persona_id=persona.id, conversation_id=None)
    theirs = theirs.where(events.c.type.in_([*PERSONA_EVENTS]))
    updated = events.c.data.concat(literal(now, JSONB))
    await event_log.amend(space.transaction, theirs.values(data=updated))
    ended = (generations.c.persona_id == persona.id, generations.c.status != "generating")
    await space.transaction.execute(generations.update().where(*ended).values(outline=[]))
    await _strike_from_traces(space, gone)


async def _strike_from_traces(space: Space, gone: Sequence[str]) -> None:
    await traces.strike_later(space, [given_fact(one, SEED, space.now) for one in gone])


async def _erase_facts(space: Space, erased: Sequence[Fact]) -> None:
    for fact in erased:
        await forgetting.remove(space, fact)
    await retire_replaced(space, erased)
    if erased:
        await friendships.withdraw_words(space)


async def retire_replaced(space: Space, erased: Sequence[Fact]) -> None:
    """What they had replaced must not come back as current."""
    gone = {None, *(fact.id for fact in erased)}
    replaced = [
        replace(one, id=str(one.supersedes)) for one in erased if one.supersedes not in gone
    ]
    await fact_store.retire(space, replaced)


async def _wordings_up_to(space: Space, fact: Fact) -> list[Fact]:
    """Oldest first."""
    chain = [fact]
    while fact.kind in (*KNOWLEDGE, *LIFE) and chain[0].supersedes:
        found = await fact_store.by_ids(space, PUBLIC, [chain[0].supersedes])
        if not found or found[0] in chain:
            break
        chain[:0] = found
    return chain


def _note_change(space: Space, fact: Fact) -> None:
    if fact.kind in TIMED:
        space.outdate_snapshots()
        space.recheck_availability()
