"""Telling what the persona has said before. Pure."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, islice

from app.text.strings import Words, count_cjk, fold, split_sentences, words_of

_ONE_WORD_IN = 5
_SHORTEST_SENTENCE = 5


class Said:
    def __init__(self, texts: Iterable[str], *, strict: bool = False) -> None:
        """`strict` is for a model whose stock phrases would otherwise fill the chat."""
        self._strict = strict
        self._folded = {text: fold(text) for text in texts}

    def add(self, text: str) -> None:
        self._folded[text] = fold(text)

    def holds(self, text: str) -> bool:
        """ "ok" and "haha" may recur. A long line counts even with a word or two changed."""
        words = words_of(text)
        shortest = 8 if self._strict else 13 if len(words) > 2 else 20
        if len(words) < 6 if count_cjk(text) else len(" ".join(words)) < shortest:
            return False
        own = frozenset(words)
        return any(
            words == other or _is_nearly(own, frozenset(other)) for other in self._lines_like(own)
        )

    def _lines_like(self, words: frozenset[str]) -> Iterator[Words]:
        """Splitting every earlier bubble is slow, and most lack too many of the words to matter."""
        may_lack = len(words) // _ONE_WORD_IN
        for text, folded in self._folded.items():
            lacking = filterfalse(folded.__contains__, words)
            if next(islice(lacking, may_lack, None), None) is None:
                parts = [*map(words_of, split_sentences(text))]
                yield from (*parts, tuple(chain.from_iterable(parts)))

    def strike(self, bubble: str) -> str:
        """What is new in the bubble."""
        if self.holds(bubble):
            return ""
        return "".join(
            sentence
            for sentence in split_sentences(bubble)
            if len(words_of(sentence)) < _SHORTEST_SENTENCE or not self.holds(sentence)
        ).strip()


def _is_nearly(words: frozenset[str], other: frozenset[str]) -> bool:
    """ "See you at 7" does not repeat "see you at 6"."""
    differing = words ^ other
    is_close = len(words) >= 6 and len(differing) * _ONE_WORD_IN <= len(words | other)
    return is_close and not any(map(str.isdigit, differing))


def once_each(bubbles: Sequence[str]) -> list[str]:
    said, kept = Said(()), []
    for bubble in bubbles:
        if fresh := said.strike(bubble):
            kept.append(fresh)
            said.add(fresh)
    return kept
