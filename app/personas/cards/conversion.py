"""What a persona takes from a card, and what a card takes from a persona. Pure."""

import re
from collections.abc import Sequence
from typing import Any

from app.kit.fields import MAX_TEXT_LENGTH
from app.memory.models import Fact
from app.personas.cards.assets import without_embedded
from app.personas.cards.card import Card, as_text, normalize, settled
from app.registry.models import Persona
from app.registry.voice import MOST_SAMPLES


def texts_of(card: Card) -> dict[str, str]:
    """All that reaches a prompt outside the lorebook, before any of it is cut."""
    return {
        "biography": _biography(card),
        "instructions": _instructions(card),
        **{name: settled(card, card["data"][name]) for name in ("first_mes", "mes_example")},
    }


def biography_of(card: Card) -> str:
    return _biography(card)[:MAX_TEXT_LENGTH] or f"{card['data']['name']}."


def instructions_of(card: Card) -> str | None:
    return _instructions(card)[:MAX_TEXT_LENGTH] or None


def greeting_of(card: Card) -> str | None:
    return settled(card, card["data"]["first_mes"])[:MAX_TEXT_LENGTH] or None


def voice_of(card: Card) -> dict[str, Any] | None:
    samples = [sample[:MAX_TEXT_LENGTH] for sample in samples_of(card)[:MOST_SAMPLES]]
    return {"style": "", "samples": samples} if samples else None


def samples_of(card: Card) -> list[str]:
    """The character's own turns in the example dialogue."""
    names = "|".join(re.escape(name) for name in (settled(card, "{{char}}"), card["data"]["name"]))
    speaker = re.compile(rf"(?im)^[ \t]*(?:({names})|\{{\{{user\}}\}}|you|user)[ \t]*[:：]")
    samples = []
    for example in re.split(r"(?i)<start>", settled(card, card["data"]["mes_example"])):
        unattributed, *turns = speaker.split(example)
        own = (text for name, text in zip(turns[::2], turns[1::2], strict=True) if name)
        samples += [text.strip() for text in (unattributed, *own) if text.strip()]
    return samples


def _biography(card: Card) -> str:
    """Notes, creator, version and tags are for people, and never reach a prompt."""
    labels = {"description": "", "personality": "Personality: ", "scenario": "Scenario: "}
    return "\n\n".join(
        label + text for key, label in labels.items() if (text := settled(card, card["data"][key]))
    )


def _instructions(card: Card) -> str:
    """They are added to the service's own rules, and never take their place."""
    data = card["data"]
    note = data["extensions"].get("depth_prompt")
    note = as_text(note.get("prompt") if isinstance(note, dict) else note)
    parts = (data["system_prompt"], data["post_history_instructions"], note)
    return "\n\n".join(filter(None, (settled(card, text) for text in parts)))


def to_card(persona: Persona, imported: Card | None, own_facts: Sequence[Fact]) -> Card:
    """An imported card comes back as it was, but for what has been changed since."""
    samples = (persona.voice or {}).get("samples", [])
    examples = "\n".join(f"<START>\n{{{{char}}}}: {sample}" for sample in samples)
    instructions = "\n\n".join(filter(None, [persona.rules, persona.settings.get("instructions")]))
    statements = [f"- {fact.statement}" for fact in own_facts]
    if imported is None:
        return normalize(
            {
                "name": persona.display_name,
                "description": _described(persona.biography or persona.seed or "", statements),
                "system_prompt": instructions,
                "first_mes": persona.greeting,
                "mes_example": examples,
            }
        )
    changes: dict[str, Any] = {"name": persona.display_name}
    if imported["data"].get("assets"):
        changes["assets"] = without_embedded(imported)
    if persona.biography != biography_of(imported):
        changes |= {"description": persona.biography or "", "personality": "", "scenario": ""}
    if statements:
        changes["description"] = _described((imported["data"] | changes)["description"], statements)
    if instructions != (instructions_of(imported) or ""):
        extensions = {
            k: v for k, v in imported["data"]["extensions"].items() if k != "depth_prompt"
        }
        changes |= {"system_prompt": instructions, "post_history_instructions": ""}
        changes["extensions"] = extensions
    if persona.greeting and persona.greeting != greeting_of(imported):
        changes["first_mes"] = persona.greeting
    if samples and persona.voice != voice_of(imported):
        changes["mes_example"] = examples
    return imported | {"data": imported["data"] | changes}


def _described(biography: str, statements: list[str]) -> str:
    return "\n".join([biography, "", *statements]).strip()
