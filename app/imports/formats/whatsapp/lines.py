"""The start of a WhatsApp message's first line, as phones in any language write it. Pure."""

import re
from functools import lru_cache
from typing import NamedTuple

import regex

from app.imports.formats.whatsapp.dates import Written

MARKS = "\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
"""They set the direction of the text around them, and cannot be seen."""

_SPACE = rf"[\s{MARKS}]{{0,4}}"
# Commas, words such as "klo", and the words of a 12-hour clock.
_WORDS = r"(?P<words>(?:[^\d\[\]:–—-]|(?<=\w)-(?=\w)){0,28}?)"
_DATE = (
    r"(?:(?P<era>(?<!\w)[RH]|令和|平成)|民[國国])? ?"
    rf"(?P<date>\d{{1,4}}){_SPACE}(?P<separator>[./年년-])"
    rf"{_SPACE}(?P<date>\d{{1,4}}){_SPACE}[./月월-]{_SPACE}(?P<date>\d{{1,4}})(?!\d)[日일]?"
)
_TIME = (
    r"(?P<hour>\d\d?)(?:[:.]|\s?h\s?)(?P<minute>\d\d)"
    r"(?:(?:[:.]|\smin\s)(?P<second>\d\d))?(?!\d)"
)
_HEADER = regex.compile(
    rf"{_SPACE}(?P<bracket>\[)?{_SPACE}"
    rf"(?:{_DATE}{_WORDS}{_TIME}|(?P<time_first>){_WORDS}{_TIME}{_WORDS}{_DATE})"
    rf"(?(bracket){_WORDS}\](?:\s-)?\s*"
    rf"|(?:{_WORDS}\s(?P<dash>)[-–—](?:\s+|$)|(?P<words>\s?(?i:[ap]\.?\s?m\.?))?:?\s))"
)
_SPEAKER = re.compile(r"(.{1,200}?)(?:: |:$|：)|([^:]{1,200}):(?!\d|//)")
_WITHOUT_MARKS = str.maketrans("", "", MARKS)


class Header(NamedTuple):
    date: Written
    time: tuple[int, int, int]
    words: tuple[str, ...]
    is_from_ios: bool
    has_time_first: bool
    style: tuple[object, ...]
    """The same for every header that one phone writes."""
    speaker: str | None
    """None for a notice of the app's."""
    text: str


def read_header(line: str) -> Header | None:
    if not (match := _HEADER.match(line)):
        return None
    first, second, third = match.captures("date")
    numbers = (first, third, second) if len(second) == 4 else (first, second, third)
    words, speaker, text = match.captures("words"), None, line[match.end() :]
    if (named := _SPEAKER.match(text)) and (speaker := _name(named[1] or named[2])):
        text = text[named.end() :]
    has_comma = "," in "".join(words)
    return Header(
        Written(match["era"], numbers),
        (int(match["hour"]), int(match["minute"]), int(match["second"] or 0)),
        tuple(words),
        bool(match["bracket"]),
        match["time_first"] is not None,
        (*match.group("bracket", "dash", "separator", "time_first"), has_comma),
        speaker,
        text,
    )


@lru_cache(256)
def _name(written: str) -> str | None:
    """None if its colon is inside a quotation, as in `Kim changed the subject to "Re: us"`."""
    if sum(map(written.count, '"“”„«»')) % 2:
        return None
    return " ".join(written.translate(_WITHOUT_MARKS).split()) or None
