"""The days that a text names. The first use of a language is slow, so call these in a thread."""

import re
import threading
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from app.text.dates.phrases import Phrase, is_one_clause, is_plainly_past, phrases_in

_DAY = timedelta(days=1)
_SATURDAY = 5
# Words that dateparser does not know.
_RESPELLED = {"a couple of": "2", "a couple": "2", "a few": "3", "pasado mañana": "en 2 días"}
_UNKNOWN = re.compile("|".join(_RESPELLED))
_BARE_WEEKDAY = re.compile(r"\w+(?<!yester)(?<!to)day")
_WRITTEN = re.compile(r"\s*(19\d\d|2[0-8]\d\d)(?:-(\d\d?)(?:-(\d\d?))?)?(?![\d/])")
# dateparser keeps its state in shared objects.
_ONE_AT_A_TIME = threading.Lock()


class Span(NamedTuple):
    first: date
    last: date


def days_named(text: str, today: date, *, is_past: bool) -> list[Span]:
    """`is_past` says which Sunday or which March is meant, where the words leave it open."""
    spans = (_span_of(phrase, today, is_past) for phrase in phrases_in(text))
    return list(dict.fromkeys(filter(None, spans)))


def span_written(text: str | None) -> Span | None:
    """A model's date: a day, a month or a year in ISO 8601, with or without a time after it."""
    if found := _WRITTEN.match(text or ""):
        year, month, day = (int(part or 0) for part in found.groups())
        with suppress(ValueError):
            first = date(year, month or 1, day or 1)
            return Span(first, first + relativedelta(month=month or 12, day=day or 31))
    return None


def span_told(statement: str, source: str, today: date) -> Span | None:
    """When a fact happened, if its own words leave no doubt, or else the one clause it is from."""
    is_past = is_plainly_past(statement)
    words = source if is_past and not phrases_in(statement) and is_one_clause(source) else statement
    match days_named(words, today, is_past=True):
        case [span] if span.first <= today if is_past else str(span.first.year) in words:
            return span
    return None


def _parse(phrase: Phrase, base: datetime, *, is_past: bool) -> tuple[datetime, str] | None:
    """A moment, and how exact it is. dateparser keeps each `base` for good, so give it few."""
    from dateparser.date import DateDataParser

    words = _UNKNOWN.sub(lambda found: _RESPELLED[found[0]], phrase.words)
    settings = {"RELATIVE_BASE": base, "PREFER_DATES_FROM": "past" if is_past else "future"}
    with _ONE_AT_A_TIME:
        found = DateDataParser([phrase.language], settings=settings).get_date_data(words)
    return (found.date_obj, found.period) if found.date_obj else None


@lru_cache(2000)
def _span_of(phrase: Phrase, today: date, is_past: bool) -> Span | None:
    if " from " in phrase.words:
        length, _, start = phrase.words.partition(" from ")
        since = _span_of(phrase._replace(words=start), today, is_past=False)
        later = since and _parse(
            Phrase(f"in {length}", "en"), datetime.combine(since.first, time()), is_past=False
        )
        return Span(later[0].date(), later[0].date()) if later else None
    if phrase.words.endswith("weekend"):
        return _weekend(phrase.words.split()[0], today, is_past)
    base = datetime.combine(today, time(23, 59) if is_past else time())
    found = _parse(phrase, base, is_past=is_past)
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
