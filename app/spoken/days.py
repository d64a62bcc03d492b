"""The days that a text names. The first use of a language is slow, so call these in a thread."""

import re
import threading
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from app.spoken.phrases import Phrase, phrases_in

_DAY = timedelta(days=1)
_SATURDAY = 5
_ROUGH_COUNTS = {"a couple of": "2", "a couple": "2", "a few": "3"}
_ROUGH = re.compile("|".join(_ROUGH_COUNTS))
_BARE_WEEKDAY = re.compile(r"\w+(?<!yester)(?<!to)day")
# dateparser keeps its state in shared objects.
_ONE_AT_A_TIME = threading.Lock()


class Span(NamedTuple):
    first: date
    last: date

    @property
    def dates(self) -> list[date]:
        return [self.first + _DAY * n for n in range((self.last - self.first).days + 1)]


def days_named(text: str, today: date, *, is_past: bool) -> list[Span]:
    """`is_past` says which Sunday or which March is meant, where the words leave it open."""
    spans = (_span_of(phrase, today, is_past) for phrase in phrases_in(text))
    return list(dict.fromkeys(filter(None, spans)))


def parse(phrase: Phrase, base: datetime, *, is_past: bool) -> tuple[datetime, str] | None:
    """A moment, and how exact it is. dateparser keeps each `base` for good, so give it few."""
    from dateparser.date import DateDataParser

    words = _ROUGH.sub(lambda found: _ROUGH_COUNTS[found[0]], phrase.words)
    settings = {"RELATIVE_BASE": base, "PREFER_DATES_FROM": "past" if is_past else "future"}
    with _ONE_AT_A_TIME:
        found = DateDataParser([phrase.language], settings=settings).get_date_data(words)
    return (found.date_obj, found.period) if found.date_obj else None


@lru_cache(2000)
def _span_of(phrase: Phrase, today: date, is_past: bool) -> Span | None:
    if phrase.words.endswith("weekend"):
        return _weekend(phrase.words.split()[0], today, is_past)
    base = datetime.combine(today, time(23, 59) if is_past else time())
    found = parse(phrase, base, is_past=is_past)
    if not found or not 1900 < (day := found[0].date()).year < 2999:
        return None
    if not is_past and day == today + 7 * _DAY and _BARE_WEEKDAY.fullmatch(phrase.words):
        day = today
    match found[1]:
        case "week":
            monday = day - day.weekday() * _DAY
            return Span(monday, monday + 6 * _DAY)
        case "month":
            return Span(day.replace(day=1), day + relativedelta(day=31))
        case "year":
            return Span(date(day.year, 1, 1), date(day.year, 12, 31))
    return Span(day, day)


def _weekend(which: str, today: date, is_past: bool) -> Span:
    """dateparser knows no weekends."""
    saturday = today + (_SATURDAY - today.weekday()) * _DAY
    if which == "last" or (is_past and saturday > today):
        saturday -= 7 * _DAY
    elif which == "next" and saturday <= today:
        saturday += 7 * _DAY
    return Span(saturday, saturday + _DAY)
