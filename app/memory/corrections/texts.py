"""Which of her texts a correction reaches, and editing them.

To edit her own, hold the space exclusively.
"""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, select

from app.jobs.catalog import Job
from app.kit.fields import MAX_LINE_LENGTH, MAX_NAME_LENGTH
from app.kit.ids import new_id
from app.memory import facts as fact_store
from app.memory import topics
from app.memory.corrections.pending import Correction
from app.memory.corrections.sentences import ERASED, Edit, edit_strings
from app.memory.models import GENERATED, KNOWLEDGE, LIFE, SEED, Fact, Kind, facts
from app.registry import claims, friendships
from app.registry.models import Persona
from app.registry.spaces import Space

PROSE = ("biography", "voice", "greeting")
EVERY_FIELD = (*PROSE, "seed", "hints", "rules", "settings")
_NOTES_OF_AN_EVENT = ("description", "availability_reason", "outcome")

_LATER = facts.alias("later")
IS_CURRENT = ~(
    select(_LATER)
    .where(_LATER.c.supersedes == facts.c.id)
    .where(_LATER.c.conversation_id.is_not_distinct_from(facts.c.conversation_id))
    .exists()
)
_KINDS = (*KNOWLEDGE, *LIFE, Kind.SCHEDULE, Kind.ROUTINE, Kind.CORRECTION)
_HERS = (
    select(facts)
    .where(facts.c.conversation_id.is_(None), facts.c.kind.in_(_KINDS))
    .order_by(facts.c.seq)
)


@dataclass(frozen=True)
class Texts:
    fields: dict[str, Any]
    """The persona's, by name."""
    facts: list[Fact]


async def reached_by(space: Space, correction: Correction, *only: ColumnElement[bool]) -> Texts:
    """Her own texts. Only an erasure and a rename reach those that are no longer current."""
    origin, persona = correction.origin, space.persona
    query = _HERS if origin in ("erasure", "name") else _HERS.where(IS_CURRENT)
    await space.transaction.allow_long_pauses()
    rows = await space.transaction.rows(query.where(*only))
    found = (Fact.from_columns(row.items()) for row in rows)
    names = {"erasure": EVERY_FIELD, "name": EVERY_FIELD, "fact": PROSE}.get(
        origin, () if correction.is_shortening else persona.invented
    )
    reached = (fact for fact in found if _reaches(space, correction, fact))
    fields = {name: value for name in names if (value := getattr(persona, name))}
    return Texts(fields, await asyncio.to_thread(list, reached))


def _reaches(space: Space, correction: Correction, fact: Fact) -> bool:
    """Whether the correction may change this fact.

    An edit of a field changes neither her past nor anything else that the author wrote.
    """
    origin = correction.origin
    if origin in ("erasure", "name") or fact.kind == Kind.CORRECTION:
        return True
    if fact.kind in KNOWLEDGE:
        is_outranked = fact.source == SEED and origin == "biography"
        return origin == "fact" or fact.source == GENERATED or is_outranked
    if fact.source != GENERATED or correction.is_shortening:
        return False
    if fact.kind == Kind.SCHEDULE:
        return fact.ends_at is not None and fact.ends_at > space.now
    return origin == "fact" or (fact.kind == Kind.THREAD and fact.ends_at is None)


def edit_field(persona: Persona, name: str, edit: Edit) -> Any:
    value = getattr(persona, name)
    if name == "settings":
        instructions = value.get("instructions")
        return value | {"instructions": edit(instructions) or ERASED} if instructions else value
    edited = edit_strings(value, edit)
    if name == "voice":
        return edited | {"style": edited["style"][:MAX_LINE_LENGTH]}
    if name == "biography":
        return edited or f"{persona.display_name}."
    return edited if name == "hints" else edited or None


def edit_fact(fact: Fact, edit: Edit, origin: str) -> Fact:
    statement, metadata = edit(fact.statement), dict(fact.metadata)
    if fact.kind == Kind.SCHEDULE:
        statement, metadata = statement[:MAX_NAME_LENGTH], _edit_event(metadata, edit)
    elif fact.kind == Kind.ROUTINE:
        metadata["blocks"] = [
            _edit_event(block, edit) | {"title": edit(block["title"])[:MAX_NAME_LENGTH] or ERASED}
            for block in metadata["blocks"]
        ]
    elif fact.kind == Kind.CORRECTION and origin in ("erasure", "name"):
        # An erasure that is still under way needs its words, to find their paraphrases.
        if origin == "name" or metadata["origin"] != "erasure":
            metadata["old"] = edit(metadata["old"])
    elif origin == "name" and "keys" in metadata:
        metadata["keys"] = edit_strings(metadata["keys"], edit)
    edited = replace(fact, statement=statement, metadata=metadata)
    return _without_old_labels(fact, edited) if origin == "erasure" and edited != fact else edited


def _without_old_labels(old: Fact, new: Fact) -> Fact:
    """An event's topics, or a lore entry's keys, less those that only the old wording named."""
    name = "topics" if old.kind == Kind.SCHEDULE else "keys"
    if not isinstance(labels := new.metadata.get(name), list):
        return new
    gone = topics.outdated([str(one).casefold() for one in labels], old, new)
    kept = [one for one in labels if str(one).casefold() not in gone]
    return replace(new, metadata=new.metadata | {name: kept})


def _edit_event(metadata: dict[str, Any], edit: Edit) -> dict[str, Any]:
    notes = (name for name in _NOTES_OF_AN_EVENT if metadata.get(name))
    edited = metadata | {name: edit(metadata[name])[:MAX_LINE_LENGTH] or None for name in notes}
    return {name: value for name, value in edited.items() if name != "outcome" or value}


async def apply(space: Space, origin: str, texts: Texts, edit: Edit) -> list[tuple[Fact, Fact]]:
    """Gives each fact that changed, before and after."""
    persona = space.persona

    def edit_all() -> tuple[dict[str, Any], list[tuple[Fact, Fact]]]:
        fields = {name: edit_field(persona, name, edit) for name in texts.fields}
        pairs = ((fact, edit_fact(fact, edit, origin)) for fact in texts.facts)
        return (
            {name: value for name, value in fields.items() if value != texts.fields[name]},
            [(old, new) for old, new in pairs if new != old],
        )

    fields, changed = await asyncio.to_thread(edit_all)
    await space.update_persona(**fields)
    if changed:
        await _store(space, origin, changed)
    if fields or any(old.conversation_id is None for old, _ in changed):
        await restart_writing(space)
    return changed


async def _store(space: Space, origin: str, changed: list[tuple[Fact, Fact]]) -> None:
    """What an author wrote is superseded, so that it stays as history. The rest keeps its id."""
    in_place, successors, emptied = [], [], []
    for old, new in changed:
        is_authored = old.kind in KNOWLEDGE and old.source not in (GENERATED, "learned")
        if origin in ("erasure", "name") or old.kind == Kind.CORRECTION:
            is_needed = new.statement or old.kind == Kind.CORRECTION
            in_place.append((old, new if is_needed else replace(new, statement=ERASED)))
        elif not new.statement:
            emptied += [old] if old.kind != Kind.DIARY else []
        elif is_authored:
            successors.append((old, replace(new, id=new_id("fact"), supersedes=old.id)))
        else:
            in_place.append((old, new))
    await fact_store.reword(space, [new for _, new in in_place])
    await topics.unlink_outdated(space, in_place)
    for old, new in successors:
        kept = await topics.after_correction(space, old, new.statement, ())
        await fact_store.append(space, [replace(new, created_at=None)], {new.id: kept})
    await retire(space, emptied)
    if any(old.kind in (Kind.SCHEDULE, Kind.ROUTINE) for old, _ in changed):
        space.recheck_availability()


async def retire(space: Space, found: list[Fact]) -> None:
    """A day that is left with no event is planned again, if the persona plans her own."""
    events = [fact for fact in found if fact.kind == Kind.SCHEDULE]
    await fact_store.retire(space, [fact for fact in found if fact.kind != Kind.SCHEDULE])
    await fact_store.retire(space, events, Kind.SCHEDULE_DELETED)
    if events:
        await space.update_persona(schedule_due_at=space.now)


async def restart_writing(space: Space) -> None:
    """A model that is writing her biography, diary or days was given words that no longer hold.

    So were the models of her friends.
    """
    for job in (Job.INITIALIZE_PERSONA, Job.WRITE_DIARY, Job.GENERATE_SCHEDULE):
        await claims.restart_if_under_way(space, job)
    await friendships.withdraw_words(space)
