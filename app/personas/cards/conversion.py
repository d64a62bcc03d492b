"""What a persona takes from a card, and what a card takes from a persona. Pure."""

import re
from collections.abc import Sequence
from typing import Any

from app.kit.fields import MAX_TEXT_LENGTH
from app.memory.models import Fact
from app.personas.cards import lorebook
from app.personas.cards.card import Card, as_list, as_text, normalize, settled
from app.registry.models import Persona
from app.registry.voice import MOST_SAMPLES

# Editors keep these for their own lists. They say nothing about the character.
_BOOKKEEPING = {"depth_prompt", "fav", "talkativeness"}


def biography_of(card: Card) -> str:
    """Notes, creator, version and tags are for people, and never reach a prompt."""
    labels = {"description": "", "personality": "Personality: ", "scenario": "Scenario: "}
    parts = (
        label + text for key, label in labels.items() if (text := settled(card, card["data"][key]))
    )
    return "\n\n".join(parts)[:MAX_TEXT_LENGTH] or f"{card['data']['name']}."


def instructions_of(card: Card) -> str | None:
    """They are added to the service's own rules, and never take their place."""
    data = card["data"]
    note = data["extensions"].get("depth_prompt")
    note = as_text(note.get("prompt") if isinstance(note, dict) else note)
    parts = (
        settled(card, text)
        for text in (data["system_prompt"], data["post_history_instructions"], note)
    )
    return "\n\n".join(filter(None, parts))[:MAX_TEXT_LENGTH] or None


def greeting_of(card: Card) -> str | None:
    return settled(card, card["data"]["first_mes"])[:MAX_TEXT_LENGTH] or None


def voice_of(card: Card) -> dict[str, Any] | None:
    """The character's own turns in the example dialogue."""
    names = "|".join(re.escape(name) for name in (settled(card, "{{char}}"), card["data"]["name"]))
    speaker = re.compile(rf"(?im)^[ \t]*(?:({names})|\{{\{{user\}}\}}|you|user)[ \t]*[:：]")
    samples = []
    for example in re.split(r"(?i)<start>", settled(card, card["data"]["mes_example"])):
        unattributed, *turns = speaker.split(example)
        own = (text for name, text in zip(turns[::2], turns[1::2], strict=True) if name)
        samples += [text.strip()[:MAX_TEXT_LENGTH] for text in (unattributed, *own) if text.strip()]
    return {"style": "", "samples": samples[:MOST_SAMPLES]} if samples else None


def left_out(card: Card) -> list[str]:
    """What the author set that has no effect here. All of it is kept for export."""
    data = card["data"]
    others = (asset for asset in as_list(data.get("assets")) if isinstance(asset, dict))
    extensions = (name for name, value in data["extensions"].items() if value)
    return [
        *(name for name in ("alternate_greetings", "group_only_greetings") if data[name]),
        *(["assets"] if any(asset.get("type") != "icon" for asset in others) else []),
        *(f"extensions.{name}" for name in extensions if name not in _BOOKKEEPING),
        *lorebook.left_out(card),
    ]


def to_card(persona: Persona, imported: Card | None, own_facts: Sequence[Fact]) -> Card:
    """An imported card comes back as it was, but for what has been changed since."""
    samples = (persona.voice or {}).get("samples", [])
    examples = "\n".join(f"<START>\n{{{{char}}}}: {sample}" for sample in samples)
    instructions = "\n\n".join(filter(None, [persona.rules, persona.settings.get("instructions")]))
    if imported is None:
        statements = [f"- {fact.statement}" for fact in own_facts]
        description = "\n".join([persona.biography or persona.seed or "", "", *statements]).strip()
        return normalize(
            {
                "name": persona.display_name,
                "description": description,
                "system_prompt": instructions,
                "first_mes": persona.greeting,
                "mes_example": examples,
            }
        )
    changes = {"name": persona.display_name}
    if persona.biography != biography_of(imported):
        changes |= {"description": persona.biography or "", "personality": "", "scenario": ""}
    if persona.greeting and persona.greeting != greeting_of(imported):
        changes["first_mes"] = persona.greeting
    if samples and persona.voice != voice_of(imported):
        changes["mes_example"] = examples
    return imported | {"data": imported["data"] | changes}
