"""Words that place something in time. Pure, and English only: a chat model reads the rest."""

import re
from datetime import date, timedelta

_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_AGO = re.compile(rf"(?i)\b(\d{{1,3}}|{'|'.join(_COUNTS)}) (day|week)s? ago\b")
_DAYS_AHEAD = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
}
_TIME_WORDS = re.compile(
    r"(?i)\b(yesterday|today|tonight|tomorrow|ago|last|next|recently|since|week(end)?s?|months?"
    r"|years?|(mon|tues|wednes|thurs|fri|satur|sun)day)\b"
)


def mentions_time(text: str) -> bool:
    return bool(_TIME_WORDS.search(text))


def day_spoken_of(text: str, said_on: date) -> date:
    """The day that "yesterday" or "two weeks ago" points at, else the day it was said."""
    if match := _AGO.search(text):
        count = _COUNTS.get(match[1].casefold()) or (int(match[1]) if match[1].isdigit() else 0)
        return said_on - timedelta(days=count * (7 if match[2].casefold() == "week" else 1))
    lowered = text.lower()
    ahead = next((days for phrase, days in _DAYS_AHEAD.items() if phrase in lowered), 0)
    return said_on + timedelta(days=ahead)
