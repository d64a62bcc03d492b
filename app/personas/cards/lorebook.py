"""A card's lorebook as facts, however its editor spells the settings. Pure."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple, get_args

from app.kit.fields import MAX_TEXT_LENGTH
from app.memory.lore.entries import MOST_ENTRIES, Book, Logic, Trigger
from app.memory.models import LORE, Fact, Kind
from app.personas.cards.card import Card, as_list, as_text, settled
from app.personas.cards.decorators import Decorated, read_decorators

# Wyvern keeps entries under `lexicon`, and may repeat some of them under `entries`.
_LISTS = ("entries", "lexicon")
BOOK_FIELDS = {*_LISTS, *Book.model_fields}
# Each setting that is read, with its names in SillyTavern's world files, Wyvern and RisuAI.
_SPELLINGS = {
    "content": (),
    "enabled": (),
    "disable": (),
    "constant": (),
    "selective": (),
    "priority": (),
    "selectiveLogic": (),
    "key_logic": (),
    "useProbability": (),
    "keys": ("key",),
    "secondary_keys": ("keysecondary",),
    "insertion_order": ("order",),
    "probability": ("activation_chance", "risu_activationPercent"),
    "case_sensitive": ("caseSensitive", "risu_case_sensitive"),
    "match_whole_words": ("matchWholeWords", "whole_words_only"),
    "use_regex": ("useRegex",),
    "scan_depth": ("scanDepth",),
    "exclude_recursion": ("excludeRecursion",),
    "prevent_recursion": ("preventRecursion",),
    "delay_until_recursion": ("delayUntilRecursion",),
}
_SETTINGS = {name: setting for setting, more in _SPELLINGS.items() for name in (setting, *more)}
# By SillyTavern's number or Wyvern's name.
_LOGICS: dict[str, Logic] = {
    key: logic for number, logic in enumerate(get_args(Logic)) for key in (str(number), logic)
}


class Entry(NamedTuple):
    settings: dict[str, Any]
    content: Decorated
    unread: dict[str, Any]
    """Its other fields, each by its path in the book."""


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
            statement=statement,
            source=LORE,
            occurred_at=now,
            metadata=_trigger_of(card, entry).model_dump(),
        )
        for entry in entries_of(card)[:MOST_ENTRIES]
        if (statement := statement_of(card, entry.content.text))
    ]


def statement_of(card: Card, text: str) -> str:
    return settled(card, text)[:MAX_TEXT_LENGTH]


def as_entries(listed: Any) -> list[Any]:
    """SillyTavern's world files number them in an object."""
    return [*listed.values()] if isinstance(listed, dict) else as_list(listed)


def without(book: dict[str, Any], is_unwanted: Callable[[str], bool]) -> dict[str, Any]:
    """A copy, less the entries whose text is unwanted."""

    def stays(given: Any) -> bool:
        content = given.get("content") if isinstance(given, dict) else given
        return not is_unwanted(read_decorators(as_text(content)).text)

    kept = dict(book)
    for name in _LISTS:
        if isinstance(listed := book.get(name), dict):
            kept[name] = {key: entry for key, entry in listed.items() if stays(entry)}
        elif isinstance(listed, list):
            kept[name] = [*filter(stays, listed)]
    return kept


def entries_of(card: Card) -> list[Entry]:
    """Those that the author has not switched off."""
    book = card["data"].get("character_book", {})
    entries, lexicon = (_read_list(name, book.get(name)) for name in _LISTS)
    places = {_identity(entry): place for place, entry in enumerate(entries)} if lexicon else {}
    for entry in lexicon:
        if (place := places.get(_identity(entry))) is None:
            entries.append(entry)
        else:
            settings, content, unread = entries[place]
            entries[place] = Entry(entry.settings | settings, content, entry.unread | unread)
    return [entry for entry in entries if _is_on(entry)]


def can_apply(entry: Entry) -> bool:
    is_constant = _flag(entry.settings.get("constant")) or "activate" in entry.content.obeyed
    return is_constant or bool(as_text(entry.settings.get("keys")).strip())


def _read_list(name: str, listed: Any) -> list[Entry]:
    """Extensions count as an entry's own fields. A null leaves a setting to the default."""
    entries = []
    for given in as_entries(listed):
        fields = dict(given) if isinstance(given, dict) else {"content": given}
        extensions = fields.pop("extensions") if isinstance(fields.get("extensions"), dict) else {}
        settings, unread = {}, {}
        for path, found in ((name, fields), (f"{name}.extensions", extensions)):
            for key, value in found.items():
                if key not in _SETTINGS:
                    unread[f"{path}.{key}"] = value
                elif value is not None:
                    settings[_SETTINGS[key]] = value
        entries.append(Entry(settings, read_decorators(as_text(settings.get("content"))), unread))
    return entries


def _identity(entry: Entry) -> tuple[str, str]:
    return entry.content.text, as_text(entry.settings.get("keys"))


def _is_on(entry: Entry) -> bool:
    settings, decorators = entry.settings, entry.content.obeyed
    is_enabled = _flag(settings.get("enabled"), default=True) and not _flag(settings.get("disable"))
    return is_enabled and ("dont_activate" not in decorators or "activate" in decorators)


def _trigger_of(card: Card, entry: Entry) -> Trigger:
    def keys(given: Any) -> list[str]:
        listed = given.split(",") if isinstance(given, str) else as_list(given)
        return [key for item in listed if (key := settled(card, as_text(item)))]

    settings, decorators = entry.settings, entry.content.obeyed
    always = Trigger(
        keys=keys(settings.get("keys")),
        constant=True,
        prevent_recursion=_flag(settings.get("prevent_recursion")),
        insertion_order=_number(settings.get("insertion_order")),
        priority=_number(settings.get("priority")),
    )
    if "activate" in decorators:
        return always
    # Wyvern has no switch for secondary keys.
    is_selective = _flag(settings.get("selective"), default="key_logic" in settings)
    logic = as_text(settings.get("selectiveLogic", settings.get("key_logic"))).lower()
    is_left_to_chance = _flag(settings.get("useProbability"), default=True)
    probability = _number(settings.get("probability"), default=100) if is_left_to_chance else 100
    depth = decorators.get("scan_depth", settings.get("scan_depth"))
    # SillyTavern sets `use_regex` on every entry, and takes only /…/ for a pattern.
    is_from_sillytavern = "selectiveLogic" in settings
    return Trigger(
        **always.model_dump(exclude_unset=True, exclude={"constant"}),
        secondary_keys=keys(settings.get("secondary_keys")) if is_selective else [],
        secondary_logic=_LOGICS.get(logic, "and_any"),
        additional_keys=keys(decorators.get("additional_keys")),
        exclude_keys=keys(decorators.get("exclude_keys")),
        constant=_flag(settings.get("constant")),
        probability=max(0, min(probability, 100)),
        case_sensitive=_flag(settings.get("case_sensitive")),
        whole_words=_flag(settings.get("match_whole_words")),
        use_regex=_flag(settings.get("use_regex")) and not is_from_sillytavern,
        scan_depth=None if depth is None else int(_number(depth, default=Book().scan_depth)),
        exclude_recursion=_flag(settings.get("exclude_recursion")),
        only_by_recursion=_flag(settings.get("delay_until_recursion")),
    )


def _flag(value: Any, *, default: bool = False) -> bool:
    """SillyTavern's `delay_until_recursion` may be a number of rounds."""
    return default if value is None else str(value).lower() == "true" or _number(value) > 0


def _number(value: Any, *, default: float = 0) -> float:
    text = as_text(value).strip()
    return float(text) if re.fullmatch(r"-?\d{1,9}(\.\d{1,9})?", text) else default
