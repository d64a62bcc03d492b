"""What users write. Each message has a word of its own, which all that comes of it repeats."""

import itertools
import re
from datetime import datetime
from string import ascii_lowercase
from typing import Literal, NamedTuple, get_args

Verb = Literal["Note", "Learn", "Book", "Remind"]

NO_BOOKING = "without the booking"
"""The hint after which the model leaves out its call to the app."""

_WORD = re.compile(r"zq[a-z]{5}qz")
_NOTE = re.compile(rf"({'|'.join(get_args(Verb))}) ({_WORD.pattern})(?: at (\S+Z))?")
_SPELLINGS = itertools.product(ascii_lowercase, repeat=5)


class Note(NamedTuple):
    verb: Verb
    word: str
    at: datetime | None = None
    """When to remind the user. No two of a user's reminders have the same second."""

    def __str__(self) -> str:
        return f"{self.verb} {self.word}" + (f" at {self.at:%FT%T.%fZ}" if self.at else "")


def new_word() -> str:
    return f"zq{''.join(next(_SPELLINGS))}qz"


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def notes_in(text: str) -> list[Note]:
    found = _NOTE.findall(text)
    return [
        Note(verb, word, datetime.fromisoformat(at) if at else None) for verb, word, at in found
    ]
