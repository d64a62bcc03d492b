"""Whether a key is mentioned in the latest messages."""

import re
import time
import unicodedata
from collections.abc import Sequence
from functools import cache

from app.memory.search.terms import UNSPACED
from app.text import patterns
from app.text.macros import name_user

_LONGEST_SCAN = 8000
_LONGEST_PATTERN = 300
_SECONDS_FOR_PATTERNS = 0.2
_SLASHED = re.compile(r"(?s)/(.+)/([dgimsuy]*)")
# "C++", "Ana (sister)" and "Dr. Who?" are valid patterns, but nobody meant them as one.
_MEANT_AS_A_PATTERN = re.compile(
    r"\\[A-Za-z.]|\S\|\S|\.[*+]|\(\?|^\^|\$$|[\w)\]][?*+][\w)]"
    r"|\S\[.+\]|\[.+\]\S|\{\d+,?\d*\}|\Ss\?$|\)\?"
)
_UNSPACED = re.compile(f"[{UNSPACED}]")
# Arabic and Hebrew write "the", "and" and "in" as the start of the next word.
_JOINED_PARTICLES = re.compile(r"(?<!\w)(?=\w)(?:[وف]?(?:[بك]?ال|لل|[بكل])?|ו?ש?[בהכלמ]?)\Z")


class Scanner:
    def __init__(self, messages: Sequence[str], user_name: str) -> None:
        self._messages = messages
        self._user_name = user_name
        self._added: list[str] = []
        self._texts: dict[int, tuple[str, str]] = {}
        self._holds = cache(_holds)  # Many entries share a key.
        self._seconds_left = _SECONDS_FOR_PATTERNS

    def add(self, texts: Sequence[str]) -> None:
        """Scan these from now on, at any depth."""
        self._added += texts
        self._texts.clear()

    def mentions(
        self, key: str, depth: int, *, case_sensitive: bool, whole_words: bool, may_be_pattern: bool
    ) -> bool:
        text, folded = self._text(depth)
        key = _comparable(name_user(key, self._user_name))
        if slashed := _SLASHED.fullmatch(key):
            flags = "".join(flag for flag in "ims" if flag in slashed[2])
            return self._matches(slashed[1], flags, text)
        if self._holds(*((text, key) if case_sensitive else (folded, key.casefold())), whole_words):
            return True
        is_pattern = may_be_pattern and bool(_MEANT_AS_A_PATTERN.search(key[:_LONGEST_PATTERN]))
        return is_pattern and self._matches(key, "" if case_sensitive else "i", text)

    def _text(self, depth: int) -> tuple[str, str]:
        depth = max(0, min(depth, len(self._messages)))
        if depth not in self._texts:
            latest = self._messages[len(self._messages) - depth :]
            text = _comparable("\n".join([*latest, *self._added])[-_LONGEST_SCAN:])
            self._texts[depth] = text, text.casefold()
        return self._texts[depth]

    def _matches(self, pattern: str, flags: str, text: str) -> bool:
        """A pattern that is bad, or too slow, is no match."""
        if self._seconds_left <= 0 or len(pattern) > _LONGEST_PATTERN:
            return False
        started = time.thread_time()
        try:
            return patterns.search(f"(?{flags}){pattern}" if flags else pattern, text)
        except patterns.PatternError:
            return False
        finally:
            self._seconds_left -= time.thread_time() - started


def _comparable(text: str) -> str:
    """Pasted text may have no-break spaces, curled apostrophes, and accents apart from letters."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("’", "'")


def _holds(text: str, key: str, whole_words: bool) -> bool:
    """ "cat" is in "cats", and not in "education". Scripts without spaces have no word starts."""
    start = text.find(key) if key else -1
    while start >= 0:
        end = start + len(key)
        starts_word = not _is_inside_word(text, start) or _JOINED_PARTICLES.search(
            text, max(0, start - 4), start
        )
        if starts_word and not (whole_words and _is_inside_word(text, end)):
            return True
        start = text.find(key, start + 1)
    return False


def _is_inside_word(text: str, place: int) -> bool:
    pair = text[max(0, place - 1) : place + 1]
    is_lettered = all(unicodedata.category(character)[0] in "LMN" for character in pair)
    return len(pair) == 2 and is_lettered and not _UNSPACED.search(pair)
