"""Telling what the persona has said before. Pure."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from app.kit.text import CJK, count_cjk, split_sentences

_WORD = re.compile(rf"[{CJK}]|[^\W_{CJK}]+")
_NEARLY_ALL = 0.8
_SHORTEST_SENTENCE = 5

Words = tuple[str, ...]


def words_of(text: str) -> Words:
    return tuple(_WORD.findall(text.casefold().replace("’", "").replace("'", "")))


class Said:
    def __init__(self, texts: Iterable[str], *, strict: bool = False) -> None:
        """`strict` is for a model whose stock phrases would otherwise fill the chat."""
        self._strict = strict
        self._known: dict[Words, frozenset[str]] = {}
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        parts = [*map(words_of, split_sentences(text))]
        for words in {*parts, tuple(chain.from_iterable(parts))}:
            self._known[words] = frozenset(words)

    def holds(self, text: str) -> bool:
        """ "ok" and "haha" may recur. A long line counts even with a word or two changed."""
        words = words_of(text)
        shortest = 8 if self._strict else 13 if len(words) > 2 else 20
        if len(words) < 6 if count_cjk(text) else len(" ".join(words)) < shortest:
            return False
        if words in self._known:
            return True
        own = frozenset(words)
        # "See you at 7" does not repeat "see you at 6".
        return len(own) >= 6 and any(
            (shared := len(own & other)) >= _NEARLY_ALL * (len(own) + len(other) - shared)
            and not any(map(str.isdigit, own ^ other))
            for other in self._known.values()
        )

    def strike(self, bubble: str) -> str:
        """What is new in the bubble."""
        if self.holds(bubble):
            return ""
        return "".join(
            sentence
            for sentence in split_sentences(bubble)
            if len(words_of(sentence)) < _SHORTEST_SENTENCE or not self.holds(sentence)
        ).strip()


def once_each(bubbles: Sequence[str]) -> list[str]:
    said, kept = Said(()), []
    for bubble in bubbles:
        if fresh := said.strike(bubble):
            kept.append(fresh)
            said.add(fresh)
    return kept
