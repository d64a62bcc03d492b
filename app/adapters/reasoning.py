"""Removing the thoughts that some models write ahead of their answer."""

import json
import re

_TAG = "(?:think|thinking|thought|thoughts|reasoning|scratchpad)"
_ANY_TAG = re.compile(rf"</?{_TAG}>", re.IGNORECASE)
_CLOSED = re.compile(rf"<({_TAG})>(?:(?!<\1>).)*?</\1>", re.IGNORECASE | re.DOTALL)
# Some chat templates put the opening tag in the prompt, and a token limit can cut the closing one.
_UNOPENED = re.compile(rf"\A.*</{_TAG}>", re.IGNORECASE | re.DOTALL)
_UNCLOSED = re.compile(rf"<{_TAG}>.*", re.IGNORECASE | re.DOTALL)


def strip_reasoning(text: str) -> str:
    text = _CLOSED.sub("", text)
    # A lone tag inside a JSON document is part of a string, such as a quote of the user.
    if _ANY_TAG.search(text) and not _is_json(text):
        text = _UNCLOSED.sub("", _UNOPENED.sub("", text))
    return text.strip()


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
