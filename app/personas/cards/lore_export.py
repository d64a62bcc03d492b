"""A persona's lore as a card's lorebook. What is unchanged stays as its author saved it. Pure."""

from collections.abc import Sequence
from typing import Any, get_args

from app.memory.lore.entries import Book, Logic, Trigger, trigger_of
from app.memory.models import Fact
from app.personas.cards import lorebook
from app.personas.cards.card import Card
from app.registry.models import Persona


def with_lore(card: Card, persona: Persona, lore: Sequence[Fact], *, has_retired: bool) -> Card:
    if persona.lorebook is None and not has_retired:
        return card
    book = card["data"].get("character_book", {"extensions": {}, "entries": []})
    if (scanning := Book.model_validate(persona.lorebook or {})) != lorebook.book_of(card):
        book = {name: value for name, value in book.items() if name not in Book.model_fields}
        book |= scanning.model_dump(exclude_none=True)
    saved = lorebook.lore_of(card, persona.created_at)
    if has_retired or not {fact.statement for fact in lore} <= {fact.statement for fact in saved}:
        unchanged = {*map(_identity, saved)} & {*map(_identity, lore)}
        outdated = {fact.statement for fact in saved if _identity(fact) not in unchanged}
        book = lorebook.without(book, lambda text: lorebook.statement_of(card, text) in outdated)
        new = (one for one in lore if _identity(one) not in unchanged or one.statement in outdated)
        book["entries"] = [*lorebook.as_entries(book.get("entries")), *map(_to_entry, new)]
    return card | {"data": card["data"] | {"character_book": book}}


def _identity(fact: Fact) -> tuple[str, str]:
    return fact.statement, trigger_of(fact).model_dump_json()


def _to_entry(fact: Fact) -> dict[str, Any]:
    trigger = trigger_of(fact)
    conditions = {"additional_keys": trigger.additional_keys, "exclude_keys": trigger.exclude_keys}
    decorators = (f"@@{name} {','.join(keys)}" for name, keys in conditions.items() if keys)
    shared = {"keys", "secondary_keys", "constant", "case_sensitive", "use_regex"}
    return {
        **trigger.model_dump(include={*shared, "insertion_order", "priority"}),
        "content": "\n".join([*decorators, fact.statement]),
        "enabled": True,
        "selective": bool(trigger.secondary_keys),
        "extensions": _extensions(trigger),
    }


def _extensions(trigger: Trigger) -> dict[str, Any]:
    """By SillyTavern's names. Its `selectiveLogic` would switch `use_regex` off."""
    logic = get_args(Logic).index(trigger.secondary_logic)
    shared = {"probability", "scan_depth", "exclude_recursion", "prevent_recursion"}
    return {
        **trigger.model_dump(include=shared),
        "key_logic" if trigger.use_regex else "selectiveLogic": logic,
        "match_whole_words": trigger.whole_words,
        "delay_until_recursion": trigger.only_by_recursion,
    }
