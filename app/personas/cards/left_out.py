"""What the author of a card set that has no effect here. Pure.

A field is named unless it is known to be used, or to be only for people or for an editor's lists.
So the fields of an editor that we have never met are named too.
"""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

from app.kit.fields import MAX_TEXT_LENGTH
from app.memory.lore.entries import MOST_ENTRIES
from app.personas.cards import conversion, lorebook
from app.personas.cards.assets import assets_of, icon_of
from app.personas.cards.card import OLDER_NAMES, Card, settled
from app.personas.cards.files import CardFile
from app.registry.voice import MOST_SAMPLES

_USED = {
    *("name", "nickname", "description", "personality", "scenario", "first_mes", "mes_example"),
    *("system_prompt", "post_history_instructions", "character_book", "extensions", "assets"),
    *("spec", "spec_version", "data", *OLDER_NAMES.values()),
}
_BOOKKEEPING = {
    *("id", "_id", "uid", "entry_id", "comment", "labels", "tags", "source", "fav"),
    *("creator", "creator_notes", "creator_notes_multilingual", "creatorcomment"),
    *("character_version", "creation_date", "modification_date", "create_date", "chat"),
    *("display_index", "displayIndex", "addMemo"),
}
# Editors save these on every card or entry, whether or not the author has touched them.
_UNTOUCHED: dict[str, tuple[Any, ...]] = {
    "avatar": ("none",),
    "talkativeness": (0.5, "0.5"),
    "position": ("before_char", "after_char", 1),
    "depth": (4,),
    "role": ("system",),
    "group_weight": (100,),
    "groupWeight": (100,),
    "mode": ("normal",),
}
_MACRO = re.compile(r"\{\{\s*(#?\w+)")
_MOST_NAMES = 100
_LONGEST_PATH = 100


def left_out(file: CardFile) -> list[str]:
    card, data, icon = file.card, file.card["data"], icon_of(file.card)
    entries = lorebook.entries_of(card)
    texts = conversion.texts_of(card)
    has_lost_icon = icon.get("uri", "ccdefault:") != "ccdefault:" and not file.picture
    names = chain(
        _unused("", data, _USED),
        # Beside `data`, editors repeat its fields for older apps.
        _unused("", card, {*_USED, *data, *data["extensions"]}),
        ["assets"] if has_lost_icon or any(one is not icon for one in assets_of(card)) else [],
        _unused("extensions.", data["extensions"], {"depth_prompt"}),
        _of_book(data.get("character_book", {}), entries),
        _cut(card, texts),
        _macros([*texts.values(), *(settled(card, entry.content.text) for entry in entries)]),
        file.other_files,
    )
    distinct = [name[:_LONGEST_PATH] for name in dict.fromkeys(names)]
    more = len(distinct) - _MOST_NAMES
    return distinct if more <= 0 else [*distinct[:_MOST_NAMES], f"and {more} more"]


def _unused(prefix: str, fields: dict[str, Any], used: Collection[str]) -> Iterator[str]:
    for path, value in fields.items():
        name = path.rpartition(".")[2]
        is_known = name in used or name in _BOOKKEEPING or value in _UNTOUCHED.get(name, ())
        if not is_known and _is_set(value):
            yield prefix + path


def _is_set(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_is_set, value.values() if isinstance(value, dict) else value))
    return bool(value)


def _of_book(book: dict[str, Any], entries: list[lorebook.Entry]) -> Iterator[str]:
    prefix = "character_book."
    yield from _unused(prefix, book, {*lorebook.BOOK_FIELDS, "name", "description", "extensions"})
    if isinstance(extensions := book.get("extensions"), dict):
        yield from _unused(f"{prefix}extensions.", extensions, ())
    if len(entries) > MOST_ENTRIES:
        yield f"{prefix}entries past the first {MOST_ENTRIES}"
    for entry in entries[:MOST_ENTRIES]:
        yield from _unused(prefix, entry.unread, {"name"})
        yield from (f"{prefix}entries.content: @@{name}" for name in entry.content.ignored)
        if len(entry.content.text) > MAX_TEXT_LENGTH:
            yield f"{prefix}entries.content past {MAX_TEXT_LENGTH} characters"
        if entry.content.text.strip() and not lorebook.can_apply(entry):
            yield f"{prefix}entries with no keys"


def _cut(card: Card, texts: dict[str, str]) -> Iterator[str]:
    samples = conversion.samples_of(card)
    for name, text in (texts | {"mes_example": max(samples, key=len, default="")}).items():
        if len(text) > MAX_TEXT_LENGTH:
            yield f"{name} past {MAX_TEXT_LENGTH} characters"
    if len(samples) > MOST_SAMPLES:
        yield f"mes_example past the first {MOST_SAMPLES} samples"


def _macros(texts: list[str]) -> Iterator[str]:
    found = (name for text in texts for name in _MACRO.findall(text))
    return (f"macro: {{{{{name}}}}}" for name in found if name != "user")
