"""What a persona takes from a card, and what a card takes from a persona. Pure."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from app.kit import macros
from app.kit.fields import MAX_TEXT_LENGTH
from app.kit.text import shorten
from app.memory.lore import Book, Trigger
from app.memory.models import LORE, Fact, Kind
from app.personas.cards.card import LONGEST_NAME, Card, as_list, as_text, normalize
from app.registry.models import Persona

_DECORATOR = re.compile(r"(?m)^[ \t]*@@.*\n?")
_EXAMPLE_TOKENS = 400
_MOST_ENTRIES = 5000


def biography_of(card: Card) -> str:
    """Notes, creator, version and tags are for people, and never reach a prompt."""
    labels = {"description": "", "personality": "Personality: ", "scenario": "Scenario: "}
    parts = (
        label + text for key, label in labels.items() if (text := _settled(card, card["data"][key]))
    )
    return "\n\n".join(parts)[:MAX_TEXT_LENGTH] or f"{card['data']['name']}."


def instructions_of(card: Card) -> str | None:
    """They are added to the service's own rules, and never take their place."""
    data = card["data"]
    examples = _settled(card, re.sub(r"(?i)<start>\s*", "", data["mes_example"]))
    parts = [
        _settled(card, data["system_prompt"]),
        _settled(card, data["post_history_instructions"]),
        examples and f"Examples of your voice:\n{shorten(examples, _EXAMPLE_TOKENS)}",
    ]
    return "\n\n".join(filter(None, parts))[:MAX_TEXT_LENGTH] or None


def book_of(card: Card) -> Book | None:
    if (book := card["data"].get("character_book")) is None:
        return None
    return Book(
        scan_depth=int(_number(book.get("scan_depth"))) or Book().scan_depth,
        token_budget=int(_number(book.get("token_budget"))) or None,
        recursive_scanning=_flag(book.get("recursive_scanning")),
    )


def lore_of(card: Card, now: datetime) -> list[Fact]:
    listed = card["data"].get("character_book", {}).get("entries")
    entries = list(listed.values()) if isinstance(listed, dict) else as_list(listed)
    return [
        Fact(
            kind=Kind.BIOGRAPHY,
            statement=statement[:MAX_TEXT_LENGTH],
            source=LORE,
            occurred_at=now,
            metadata=_trigger_of(card, entry).model_dump(),
        )
        for entry in entries[:_MOST_ENTRIES]
        if isinstance(entry, dict) and _flag(entry.get("enabled"), default=True)
        if (statement := _settled(card, _DECORATOR.sub("", as_text(entry.get("content")))))
    ]


def to_card(persona: Persona, imported: Card | None, own_facts: Sequence[Fact]) -> Card:
    """An imported card comes back as it was, but for a name or a biography changed since."""
    if imported is None:
        statements = [f"- {fact.statement}" for fact in own_facts]
        description = "\n".join([persona.biography or persona.seed or "", "", *statements]).strip()
        instructions = persona.settings.get("instructions")
        return normalize(
            {
                "name": persona.display_name,
                "description": description,
                "system_prompt": instructions,
            }
        )
    changes = {"name": persona.display_name}
    if persona.biography != biography_of(imported):
        changes |= {"description": persona.biography or "", "personality": "", "scenario": ""}
    return imported | {"data": imported["data"] | changes}


def _settled(card: Card, text: str) -> str:
    name = as_text(card["data"].get("nickname")).strip() or card["data"]["name"]
    return macros.settle(text, name[:LONGEST_NAME])


def _trigger_of(card: Card, entry: dict[str, Any]) -> Trigger:
    def keys(name: str) -> list[str]:
        given = entry.get(name)
        listed = given.split(",") if isinstance(given, str) else as_list(given)
        return [key for item in listed if (key := _settled(card, as_text(item)))]

    return Trigger(
        keys=keys("keys"),
        secondary_keys=keys("secondary_keys") if _flag(entry.get("selective")) else [],
        insertion_order=_number(entry.get("insertion_order")),
        priority=_number(entry.get("priority")),
        **{name: _flag(entry.get(name)) for name in ("constant", "case_sensitive", "use_regex")},
    )


def _flag(value: Any, *, default: bool = False) -> bool:
    return default if value is None else str(value).lower() in ("true", "1")


def _number(value: Any) -> float:
    return (
        float(text) if re.fullmatch(r"-?\d{1,9}(\.\d{1,9})?", text := as_text(value).strip()) else 0
    )
