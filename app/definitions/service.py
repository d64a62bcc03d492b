"""Reading a definition out of a persona, and bringing a persona into line with one."""

import asyncio
from datetime import datetime
from typing import Any

from app.db.transaction import Transaction
from app.definitions.schemas import Definition, LoreEntry
from app.memory import facts as fact_store
from app.memory.corrections import pending
from app.memory.corrections.sentences import strings_in
from app.memory.corrections.texts import EVERY_FIELD
from app.memory.identity import OWN_FACTS
from app.memory.lore import entries as lore
from app.memory.models import GENERATED, LORE, SEED, Fact, Kind, facts
from app.memory.scope import PUBLIC
from app.personas import editing, knowing, mcp
from app.personas import service as persona_service
from app.personas.given_facts import describe_hints, given_facts
from app.registry.spaces import Space
from app.runtime import Runtime
from app.schedules import service as schedule_service
from app.schedules.schemas import Routine
from app.text.strings import join_sentences, sentences

_AS_STORED = {
    *("display_name", "timezone", "country", "language", "auto_schedule", "tool_scope"),
    *("ruleset_id", "rules", "greeting", "tools", "mcp"),
}


async def read(space: Space) -> dict[str, Any]:
    """It holds nothing that a model wrote, and nothing that was corrected or retired since."""
    persona, given = space.persona, await _given(space)
    of_seed = dict.fromkeys(fact.statement for fact in given if fact.source == SEED)
    hints = {
        aspect: [
            hint
            for hint in listed
            if describe_hints(persona.display_name, {aspect: [hint]})[0][1] in of_seed
        ]
        for aspect, listed in persona.hints.items()
    }
    hinted = {statement for _, statement in describe_hints(persona.display_name, hints)}
    standing = [statement for statement in of_seed if statement not in hinted]
    is_whole = set(standing) == set(sentences(persona.seed or ""))
    seed = persona.seed if is_whole else join_sentences(standing) or None

    settings, rules = dict(persona.settings), persona.rules
    if persona.instructions_hold:
        rules = "\n\n".join(filter(None, [rules, settings.pop("instructions", None)])) or None
    is_grown = seed and "biography" in persona.invented
    voice = None if "voice" in persona.invented else persona.voice
    routine = await schedule_service.current_routine(space)
    entries = (
        _to_entry(fact).model_dump(exclude_defaults=True) for fact in await lore.read_entries(space)
    )
    return {name: getattr(persona, name) for name in ("id", *sorted(_AS_STORED))} | {
        "seed": seed,
        "hints": {aspect: listed for aspect, listed in hints.items() if listed},
        "biography": None if is_grown else persona.biography,
        "voice": (voice or {}) | {"speech": persona.speech} if persona.speech else voice,
        "rules": rules,
        "knows": persona.knows_as_given,
        "settings": settings,
        "facts": [fact.statement for fact in given if fact.source != SEED],
        "lore": await asyncio.to_thread(list, entries),
        "lorebook": persona.lorebook,
        "routine": routine.metadata if routine and routine.metadata["blocks"] else None,
    }


async def create(
    runtime: Runtime,
    transaction: Transaction,
    definition: Definition,
    opened: list[str] | None = None,
) -> Space:
    space = await persona_service.create(runtime, transaction, definition, opened=opened)
    await _apply_lore(space, definition)
    await _apply_routine(space, definition)
    return space


async def apply(space: Space, definition: Definition, opened: list[str] | None) -> None:
    """Only what differs is written, so a fact that stays keeps its id, date and topics."""
    await knowing.change(space, definition.knows, opened)
    if definition.display_name != space.persona.display_name:
        await editing.rename(space, definition.display_name, {})
    before = await read(space)
    persona = space.persona
    before |= {"voice": None if "voice" in persona.invented else persona.voice}
    before |= {"speech": persona.speech}
    wanted = definition.model_dump(include={*_AS_STORED, "seed", "biography"})
    wanted |= {"voice": None, "speech": None}
    wanted |= definition.voice.to_columns() if definition.voice else {}
    wanted["hints"] = definition.hints.model_dump(exclude_defaults=True)
    wanted["settings"] = definition.settings.apply_to({})
    changes = {name: value for name, value in wanted.items() if value != before[name]}
    if changes.keys() & {"rules", "settings"}:
        changes |= {name: wanted[name] for name in ("rules", "settings")}
        changes["instructions_hold"] = False

    if changes or set(definition.facts) != set(before["facts"]):
        if changes.get("biography"):
            await editing.replace_biography(space, changes["biography"])
        await _apply_facts(space, definition)
        await editing.store(space, changes)
        mcp.check_tools(space, persona.mcp, opened)
        if definition.biography is None and "biography" in changes:
            await editing.grow_again(space)
    await _apply_lore(space, definition)
    await _apply_routine(space, definition)
    # No correction that is still pending may change what the definition says.
    written = definition.model_dump(include={*EVERY_FIELD, "facts", "lore", "routine"})
    await pending.spare(space, strings_in(written))


async def _given(space: Space) -> list[Fact]:
    query = OWN_FACTS.where(facts.c.source != GENERATED).order_by(facts.c.seq)
    return await fact_store.read(space, query, PUBLIC)


async def _apply_facts(space: Space, definition: Definition) -> None:
    def key(fact: Fact) -> tuple[bool, str]:
        return fact.source == SEED, fact.statement

    given = await asyncio.to_thread(given_facts, definition, space.now)
    wanted = {key(fact): (fact, tags) for fact, tags in given}
    stored = await _given(space)
    known = set(map(key, stored))
    new = [tagged for name, tagged in wanted.items() if name not in known]
    outdated = [fact for fact in stored if key(fact) not in wanted]
    await editing.replace_given(space, outdated, [f.statement for f, _ in new], definition.seed)
    await fact_store.append(space, [fact for fact, _ in new], {f.id: tags for f, tags in new})


async def _apply_lore(space: Space, definition: Definition) -> None:
    stored = await lore.read_entries(space)
    book = definition.lorebook or (lore.Book() if definition.lore else None)
    if (scanning := book and book.model_dump()) != space.persona.lorebook:
        await space.update_persona(lorebook=scanning)
    outdated, new = await asyncio.to_thread(_compare_lore, stored, definition.lore, space.now)
    await fact_store.retire(space, outdated)
    await fact_store.append(space, new)


def _compare_lore(
    stored: list[Fact], entries: list[LoreEntry], now: datetime
) -> tuple[list[Fact], list[Fact]]:
    wanted = {entry.model_dump_json(): entry for entry in entries}
    known = [(_to_entry(fact).model_dump_json(), fact) for fact in stored]
    outdated = [fact for key, fact in known if key not in wanted]
    for key, _ in known:
        wanted.pop(key, None)
    new = [
        Fact(
            kind=Kind.BIOGRAPHY,
            statement=entry.content,
            source=LORE,
            occurred_at=now,
            metadata=entry.model_dump(exclude={"content"}),
        )
        for entry in wanted.values()
    ]
    return outdated, new


async def _apply_routine(space: Space, definition: Definition) -> None:
    stored = await schedule_service.current_routine(space)
    wanted = definition.routine or Routine(blocks=[])
    if wanted.model_dump() != (stored.metadata if stored else {"blocks": []}):
        await schedule_service.set_routine(space, wanted)


def _to_entry(fact: Fact) -> LoreEntry:
    return LoreEntry.model_construct(content=fact.statement, **lore.trigger_of(fact).model_dump())
