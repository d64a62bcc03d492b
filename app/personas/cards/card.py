"""Every dialect of card as one V3 card. Fields that we do not know stay where they were. Pure."""

from typing import Any

from app.kit.errors import InvalidError, TooLargeError
from app.kit.fields import MAX_JSON_DEPTH, check_depth
from app.text import macros
from app.text.strings import clean_json

Card = dict[str, Any]

LONGEST_NAME = 200
LARGEST_PART = 32 * 1024 * 1024
"""In bytes, for the card's JSON and for its picture. The file around them may be far larger."""

_TEXTS = (
    *("name", "description", "personality", "scenario", "first_mes", "mes_example"),
    *(
        "creator_notes",
        "system_prompt",
        "post_history_instructions",
        "creator",
        "character_version",
    ),
)
_LISTS = ("alternate_greetings", "group_only_greetings", "tags")
OLDER_NAMES = {
    "name": "char_name",
    "description": "char_persona",
    "first_mes": "char_greeting",
    "scenario": "world_scenario",
    "mes_example": "example_dialogue",
}
_OF_DATA = {
    *_TEXTS,
    *_LISTS,
    *OLDER_NAMES.values(),
    "character_book",
    "extensions",
    "nickname",
    "assets",
}
_OF_ANY_MANIFEST_TOO = ("name", "description", "tags", "extensions", "assets")
_OF_MANIFESTS = {
    *("version", "dependencies", "devDependencies", "scripts", "main", "private", "license"),
    *("require", "manifest_version", "start_url", "workspaces", "$schema"),
}
_SPEC = "chara_card_v3"


def normalize(document: Any, deepest: int = MAX_JSON_DEPTH) -> Card:
    """Doing this twice changes nothing, so a card survives import and export whole."""
    _check_is_card(document, deepest)
    document = clean_json(document)
    outer: Card
    if isinstance(document.get("data"), dict):
        outer, data = document, dict(document["data"])
    else:
        outer = {key: value for key, value in document.items() if key not in _OF_DATA}
        data = {key: value for key, value in document.items() if key in _OF_DATA}

    for name in _TEXTS:
        spellings = (data.get(name), data.get(OLDER_NAMES.get(name, "")), outer.get(name))
        data[name] = as_text(next((text for text in spellings if text is not None), ""))
    for name in _LISTS:
        data[name] = as_list(data.get(name))
    if not isinstance(data.get("extensions"), dict):
        data["extensions"] = {}
    book = data.get("character_book") or outer.get("character_book")
    if book and isinstance(book, dict | list):
        data["character_book"] = book if isinstance(book, dict) else {"entries": book}
    else:
        data.pop("character_book", None)
    version = outer.get("spec_version") if outer.get("spec") == _SPEC else None
    return outer | {"spec": _SPEC, "spec_version": as_text(version) or "3.0", "data": data}


def check_size(content: bytes) -> bytes:
    if len(content) > LARGEST_PART:
        message = f"The card's JSON is over the limit of {LARGEST_PART // 1024**2} MB."
        raise TooLargeError("card_too_large", message)
    return content


def settled(card: Card, text: str) -> str:
    name = as_text(card["data"].get("nickname")).strip() or card["data"]["name"]
    return macros.settle(text, name[:LONGEST_NAME])


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        return "\n".join(f"{key}: {text}" for key in value if (text := as_text(value[key])))
    text = str(value) if isinstance(value, str | int | float) else ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _check_is_card(document: Any, deepest: int) -> None:
    if not isinstance(document, dict):
        raise InvalidError("invalid_card", "A character card is a JSON object.")
    if document.get("spec") == "lorebook_v3" or ("entries" in document and "data" not in document):
        raise InvalidError("invalid_card", "This is a lorebook by itself, with no character.")
    data = document["data"] if isinstance(document.get("data"), dict) else {}
    if {"name", "char_name", "description", "char_persona"}.isdisjoint({*document, *data}):
        raise InvalidError("invalid_card", "This is not a card: it has no name or description.")
    is_only_named = (_OF_DATA - {*_OF_ANY_MANIFEST_TOO}).isdisjoint(document) and not data
    if is_only_named and not _OF_MANIFESTS.isdisjoint(document):
        raise InvalidError("invalid_card", "This JSON describes software, not a character.")
    try:
        check_depth(document, deepest)
    except ValueError as error:
        raise InvalidError("invalid_card", f"The card is too deep: {error}.") from None
