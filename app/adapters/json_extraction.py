"""Finding the JSON object in what a model wrote."""

import json
import re
from typing import Any

from pydantic_core import from_json

from app.text.strings import clean_json

_OBJECT_START = re.compile(r'\{\s*"')
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)
_FENCE = re.compile(r"(?i)```+(?:json)?\s*")


class NoJsonError(ValueError):
    """The message says what is wrong with the text, and quotes none of it."""


def extract_objects(text: str) -> list[dict[str, Any]]:
    """The outermost objects, cleaned, with the likeliest answer first.

    Drafts and examples come before an answer, so later is likelier, and a code fence settles it.
    An object nested in a broken or cut-off one is never offered: it would pass for a whole answer.
    """
    if (whole := _parse(text)) is not None:
        return [whole]
    spans = _object_spans(text)
    after_fences = {fence.end() for fence in _FENCE.finditer(text)}
    fenced = [span for span in spans if span.start in after_fences]
    parsed = [_parse(text[span]) for span in reversed(fenced or spans)]
    if objects := [found for found in parsed if found is not None]:
        return objects
    raise NoJsonError("the JSON is malformed" if spans else "there is no JSON object")


def extract_beginning(text: str) -> dict[str, Any]:
    """As much as was written of an object that was cut off. Raises ValueError if there is none."""
    if not (opening := _OBJECT_START.search(text)):
        raise NoJsonError("there is no JSON object")
    return dict(clean_json(from_json(text[opening.start() :], allow_partial="trailing-strings")))


def _object_spans(text: str) -> list[slice]:
    spans: list[slice] = []
    end = 0
    while opening := _OBJECT_START.search(text, end):
        end = _object_end(text, opening.start())
        spans.append(slice(opening.start(), end))
    return spans


def _object_end(text: str, start: int) -> int:
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.end()
    raise NoJsonError("the JSON is cut off, so it must be shorter")


def _parse(text: str) -> dict[str, Any] | None:
    try:
        # Not strict: models often break a line inside a string.
        value = clean_json(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
