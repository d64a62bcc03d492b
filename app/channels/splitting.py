"""Cutting a text that is too long for a network. Pure."""

from bisect import bisect_right
from collections.abc import Callable

_BREAKS = ("\n\n", "\n", ". ", "。", " ")


def split(text: str, longest: int, length_of: Callable[[str], int]) -> list[str]:
    """At a paragraph, a line, a sentence or a word, if there is one in the second half."""
    parts = []
    while length_of(text) > longest:
        head = text[:longest]
        fits = bisect_right(range(1, len(head) + 1), longest, key=lambda n: length_of(head[:n]))
        ends = (head.rfind(one, fits // 2, fits) + len(one) for one in _BREAKS)
        end = next((end for end in ends if end > fits // 2), fits)
        parts.append(text[:end].rstrip())
        text = text[end:]
    return [part for part in (*parts, text) if part.strip()]
