"""The part of a long text that a search matched. Pure."""

import re
from collections import Counter
from collections.abc import Collection

from app.memory.search.terms import terms_of
from app.text.strings import count_cjk, estimate_tokens

_PIECE = re.compile(r".{1,60}?(?:[.!?] |[。！？]|$)|.{1,60} |.{1,30}")
_CJK_WEIGHT = 2.5


def passage(text: str, terms: Collection[str], letters: int, most_tokens: int) -> str:
    """About that many letters' worth in any script. With no match, it is the opening."""

    def fits(part: str) -> bool:
        length = len(part) + (_CJK_WEIGHT - 1) * count_cjk(part)
        return length <= letters and estimate_tokens(part) <= most_tokens

    if fits(text := " ".join(text.split())):
        return text
    pieces = _PIECE.findall(text)
    matched = [set(terms_of(piece)).intersection(terms) if terms else set() for piece in pieces]
    having = Counter(term for found in matched for term in found)
    weights = [sum(1 / having[term] for term in found) for found in matched]
    start = weights.index(max(weights))
    end, has_grown = start + 1, True
    while has_grown:
        to_the_right = end < len(pieces) and fits("".join(pieces[start : end + 1]))
        end += to_the_right
        to_the_left = start > 0 and fits("".join(pieces[start - 1 : end]))
        start -= to_the_left
        has_grown = to_the_right or to_the_left
    return "… " * (start > 0) + "".join(pieces[start:end]).strip() + " …" * (end < len(pieces))
