"""The dialogue as a chat model's turns, each of the NPC's written as its answer should be. Pure."""

import json
from functools import lru_cache
from typing import Any, Literal

from app.npcs.rules.ruleset import Offer
from app.text.strings import one_line

Turn = tuple[Literal["system", "user", "assistant"], str]

STRANGER = "A stranger"

_MOST_EXAMPLES = 8
as_json = json.JSONEncoder(ensure_ascii=False).encode


def heard(name: str, words: str) -> Turn:
    """A line that the NPC hears. With no speaker, it is an event."""
    return "user", f'{name} says: "{words}"' if name else f"This happens: {words}"


def answered(
    words: str, action: dict[str, Any] | None, to: str, offer: Offer, *, is_example: bool = False
) -> Turn:
    """One of the NPC's lines, in the shape of the model's answer.

    Only examples show the intent. With it in the history, a small model would repeat the action.
    """
    answer: dict[str, Any] = {"dialogue": words}
    if offer.actions:
        idle = "ANSWER" if "?" in to else "CHAT"
        deed = {k: v for k, v in (action or {}).items() if k in ("type", "target", "payload")}
        if str(deed.get("type")) not in offer.actions or len(str(deed)) > 300:
            deed = {"type": idle} if idle in offer.idle else {}
        if deed and is_example:
            deed = offer.openings[deed["type"]] | deed
        answer = {"action": deed or None, **answer}
    return "assistant", as_json(answer)


def refused(words: str) -> Turn:
    """A past refusal, as a note. Shown as an answer, it would teach the model to skip the rules."""
    return "user", f'(You answered at the time: "{words}")'


@lru_cache(256)
def examples(offer: Offer) -> list[Turn]:
    """With nothing to imitate, a small model takes "dialogue" for the line that it just read."""
    shown = [
        (number, name, example)
        for name, rule in offer.actions.items()
        for number, example in enumerate(rule.examples or ())
    ]
    deeds = [
        (example.heard, example.dialogue, {"type": name, **example.model_dump(exclude_none=True)})
        for _, name, example in sorted(shown, key=lambda row: row[0])[:_MOST_EXAMPLES]
    ]
    turns = []
    for said, words, action in [
        ("Hello.", "Good day to you.", None),
        *deeds[::2],
        ("Have you been here long?", "Long enough to know my way about.", None),
        *deeds[1::2],
        ("No, I don't want that.", "As you like.", None),
        ("How much is a bed for the night?", "It depends on the bed.", None),
        ("I am tired from the road.", "Then rest a while.", None),
    ]:
        turns += [
            heard(STRANGER, one_line(said, 60)),
            answered(one_line(words, 60), action, said, offer, is_example=True),
        ]
    return turns
