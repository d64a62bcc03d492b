"""Finding part of a name, whatever its capitals and accents.

PostgreSQL's `lower` and `ILIKE` know only ASCII under the C locale, which the embedded cluster has.
So the pattern itself lists each letter's forms.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from sqlalchemy import ColumnElement, or_

_ACCENTS = r"[\u0300-\u036f]*"
# The Latin, Greek, Cyrillic, Armenian and Georgian alphabets all lie below this.
_END_OF_ALPHABETS = 0x2000


def any_contains(words: str, *columns: ColumnElement[str]) -> ColumnElement[bool]:
    letters = filter(_plain, unicodedata.normalize("NFC", words))
    pattern = _ACCENTS.join(map(_any_form_of, letters))
    return or_(*(column.regexp_match(pattern) for column in columns))


def _any_form_of(letter: str) -> str:
    forms = {letter, *_forms().get(_plain(letter), ())}
    return "[" + "".join(rf"\U{ord(form):08x}" for form in sorted(forms)) + "]"


def _plain(letter: str) -> str:
    return re.sub(_ACCENTS, "", unicodedata.normalize("NFD", letter)).upper().casefold()


@cache
def _forms() -> dict[str, list[str]]:
    found = defaultdict(list)
    for letter in map(chr, range(1, _END_OF_ALPHABETS)):
        found[_plain(letter)].append(letter)
    return found
