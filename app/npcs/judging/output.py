"""Reading what a body's model wrote. Pure, and nothing in it is trusted."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from app.adapters.json_extraction import NoJsonError, extract_objects
from app.adapters.reasoning import strip_reasoning
from app.kit.fields import check_depth
from app.npcs.rules.ruleset import NO_ACTION
from app.npcs.schemas import Action
from app.text.strings import clean

_LOOKS_LIKE_JSON = re.compile(r"""^\s*(```|[{\[]\s*($|["'{\]}]))|\{\s*["']""")
# Up to the closing quote, the end of the text, or an escape that was cut in half.
_OPEN_DIALOGUE = re.compile(r'"dialogue"\s*:\s*"((?:[^"\\]|\\[^u]|\\u\w{4})*)')
_UP_TO_TYPE = r'\{\s*(?:"intent"\s*:\s*"[^"]*"\s*,\s*)?"type"\s*:\s*'
_BEGUN_ACTION = re.compile(
    rf'(?i)"action"\s*:(?!\s*(?:null|(?:{_UP_TO_TYPE})?"(?:{"|".join(NO_ACTION)})"))'
)


class UnusableOutputError(Exception):
    pass


def read_output(output: str) -> tuple[str, Action | None]:
    """The dialogue, and the action that the model asks for."""
    text = strip_reasoning(output).strip()
    if not text:
        raise UnusableOutputError("The model's output is empty.")
    if not _LOOKS_LIKE_JSON.search(text):
        return text, None
    with suppress(NoJsonError):
        for candidate in extract_objects(text):
            if "dialogue" in candidate:
                return _read_object(candidate)
    return _salvage_dialogue(text), None


def _read_object(answer: dict[str, Any]) -> tuple[str, Action | None]:
    dialogue, action = answer["dialogue"] or "", answer.get("action")
    if not isinstance(dialogue, str):
        raise UnusableOutputError("The model's `dialogue` is not text.")
    if isinstance(action, str):
        action = {"type": action}
    if not action or (isinstance(action, dict) and action.get("type") in (None, "")):
        if not dialogue.strip():
            raise UnusableOutputError("The model's output has no dialogue and no action.")
        return dialogue.strip(), None
    try:
        check_depth(action, 16)
        return dialogue.strip(), Action.model_validate(action)
    except (ValidationError, ValueError):
        raise UnusableOutputError("The model's `action` is malformed.") from None


def _salvage_dialogue(text: str) -> str:
    """Of JSON that was cut off, the words are kept, unless they went with an action."""
    if _BEGUN_ACTION.search(text):
        raise UnusableOutputError("The model's output has an action, and is cut off or broken.")
    if match := _OPEN_DIALOGUE.search(text):
        with suppress(ValueError):
            if words := clean(json.loads(f'"{match[1]}"', strict=False)).strip():
                return words
    raise UnusableOutputError("The model's output is JSON with no readable `dialogue`.")
