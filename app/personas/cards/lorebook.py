"""A card's lorebook as facts, with the settings that editors keep under `extensions`. Pure."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, get_args

from app.kit.fields import MAX_TEXT_LENGTH
from app.memory.lore.entries import MOST_ENTRIES, Book, Logic, Trigger
from app.memory.models import LORE, Fact, Kind
from app.personas.cards.card import Card, as_list, as_text, settled

_DECORATOR = re.compile(r"(?m)^[ \t]*@@@?(\w*)(.*)\n?")
_OBEYED = {"activate", "dont_activate", "scan_depth", "additional_keys", "exclude_keys"}
# SillyTavern saves each of these on every entry, and most are off.
_NOT_OBEYED = ("group", "sticky", "cooldown", "delay", "vectorized", "automation_id")
# Its world-info files spell some fields differently, and cards are made from them.
_OTHER_NAMES = {
    "key": "keys",
    "keysecondary": "secondary_keys",
    "order": "insertion_order",
    "caseSensitive": "case_sensitive",
    "matchWholeWords": "match_whole_words",
    "scanDepth": "scan_depth",
    "excludeRecursion": "exclude_recursion",
    "preventRecursion": "prevent_recursion",
    "delayUntilRecursion": "delay_until_recursion",
}
_LOGICS: dict[int, Logic] = dict(enumerate(get_args(Logic)))


def book_of(card: Card) -> Book | None:
    if (book := card["data"].get("character_book")) is None:
        return None
    return Book(
        scan_depth=int(_number(book.get("scan_depth"))) or Book().scan_depth,
        token_budget=int(_number(book.get("token_budget"))) or None,
        recursive_scanning=_flag(book.get("recursive_scanning")),
    )


def lore_of(card: Card, now: datetime) -> list[Fact]:
    return [
        Fact(
            kind=Kind.BIOGRAPHY,
            statement=statement[:MAX_TEXT_LENGTH],
            source=LORE,
            occurred_at=now,
            metadata=_trigger_of(card, entry).model_dump(),
        )
        for entry in _entries(card)[:MOST_ENTRIES]
        if _flag(entry.get("enabled"), default=True) and not _flag(entry.get("disable"))
        if "dont_activate" not in _decorators(entry) or "activate" in _decorators(entry)
        if (statement := settled(card, _DECORATOR.sub("", as_text(entry.get("content")))))
    ]


def left_out(card: Card) -> Iterator[str]:
    entries = _entries(card)
    if len(entries) > MOST_ENTRIES:
        yield f"character_book.entries past the first {MOST_ENTRIES}"
    for name in _NOT_OBEYED:
        if any(entry.get(name) for entry in entries):
            yield f"character_book.entries.extensions.{name}"
    for name in sorted({name for entry in entries for name in _decorators(entry)} - _OBEYED)[:20]:
        yield f"character_book.entries.content: @@{name[:40]}"


def _entries(card: Card) -> list[dict[str, Any]]:
    """Each with its extensions among its own fields. A null leaves a setting to the default."""
    listed = card["data"].get("character_book", {}).get("entries")
    flattened = []
    for entry in listed.values() if isinstance(listed, dict) else as_list(listed):
        if isinstance(entry, dict):
            extensions = entry["extensions"] if isinstance(entry.get("extensions"), dict) else {}
            fields = (*entry.items(), *extensions.items())
            flattened.append({_OTHER_NAMES.get(k, str(k)): v for k, v in fields if v is not None})
    return flattened


def _decorators(entry: dict[str, Any]) -> dict[str, str]:
    content = as_text(entry.get("content"))
    found = _DECORATOR.findall(content) if "@@" in content else []
    return {name: rest.strip() for name, rest in found}


def _trigger_of(card: Card, entry: dict[str, Any]) -> Trigger:
    def keys(given: Any) -> list[str]:
        listed = given.split(",") if isinstance(given, str) else as_list(given)
        return [key for item in listed if (key := settled(card, as_text(item)))]

    decorators = _decorators(entry)
    secondary = keys(entry.get("secondary_keys")) if _flag(entry.get("selective")) else []
    logic = _LOGICS.get(int(_number(entry.get("selectiveLogic"))), "and_any")
    if excluded := keys(decorators.get("exclude_keys")):
        secondary, logic = excluded, "not_any"
    elif additional := keys(decorators.get("additional_keys")):
        secondary, logic = additional, "and_any"
    is_left_to_chance = _flag(entry.get("useProbability"), default=True)
    probability = _number(entry.get("probability"), default=100) if is_left_to_chance else 100
    depth = decorators.get("scan_depth", entry.get("scan_depth"))
    # SillyTavern sets `use_regex` on every entry, and takes only /…/ for a pattern.
    is_from_sillytavern = "selectiveLogic" in entry
    return Trigger(
        keys=keys(entry.get("keys")),
        secondary_keys=secondary,
        secondary_logic=logic,
        constant=_flag(entry.get("constant")) or "activate" in decorators,
        probability=max(0, min(probability, 100)),
        case_sensitive=_flag(entry.get("case_sensitive")),
        whole_words=_flag(entry.get("match_whole_words")),
        use_regex=_flag(entry.get("use_regex")) and not is_from_sillytavern,
        scan_depth=None if depth is None else int(_number(depth, default=Book().scan_depth)),
        exclude_recursion=_flag(entry.get("exclude_recursion")),
        prevent_recursion=_flag(entry.get("prevent_recursion")),
        only_by_recursion=_flag(entry.get("delay_until_recursion")),
        insertion_order=_number(entry.get("insertion_order")),
        priority=_number(entry.get("priority")),
    )


def _flag(value: Any, *, default: bool = False) -> bool:
    return default if value is None else str(value).lower() in ("true", "1")


def _number(value: Any, *, default: float = 0) -> float:
    text = as_text(value).strip()
    return float(text) if re.fullmatch(r"-?\d{1,9}(\.\d{1,9})?", text) else default
