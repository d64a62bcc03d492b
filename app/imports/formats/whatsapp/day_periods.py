"""The words that go with a 12-hour clock, such as "p. m.", "abends" and "下午", from the CLDR."""

import re
from collections.abc import Sequence
from functools import cache

from babel import Locale

Hours = frozenset[int]

# WhatsApp's own. Where two spell different periods alike, the first wins.
_LANGUAGES = """
    en es es_MX pt pt_PT ar zh zh_Hant ko ja hi de fr fr_CA it nl ru uk tr he fa ur bn mr gu pa
    ta te kn ml th lo vi id ms fil sv nb da fi et lv lt pl cs sk sl hr sr mk bg ro hu el sq ca ga
    af sw am az kk uz
"""
_AM_AND_PM = {"am": Hours(range(12)), "pm": Hours(range(12, 24))}
_SMALL_HOURS = Hours(range(4))
_WORD = re.compile(r"[^\s,،.\"״\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069]+")


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def period_named(texts: Sequence[str], *, only_am_or_pm: bool) -> Hours | None:
    """The hours of the period that one of the texts ends with, if one does."""
    endings = [
        "".join(words[start:])
        for words in map(words_in, reversed(texts))
        for start in range(len(words))
    ]
    # A language is loaded only if those before it lack the word.
    for language in [None] if only_am_or_pm or not endings else [None, *_LANGUAGES.split()]:
        periods = _periods_in(language) if language else _AM_AND_PM
        if name := next((one for one in endings if one in periods), None):
            return periods[name]
    return None


@cache
def hour_in(period: Hours, shown: int) -> int:
    """Of the two hours that a 12-hour clock shows alike, the nearer to the period."""

    def distance(hour: int) -> int:
        return min(min((hour - one) % 24, (one - hour) % 24) for one in period)

    return min(shown % 12, shown % 12 + 12, key=distance)


@cache
def _periods_in(language: str) -> dict[str, Hours]:
    locale, known = Locale.parse(language), dict(_AM_AND_PM)
    for period, (rule, *_) in locale.day_period_rules.get(None, {}).items():
        start = rule.get("at", rule.get("from", 0)) // 3600
        length = (rule["before"] // 3600 - start) % 24 if "before" in rule else 1
        hours = Hours((start + n) % 24 for n in range(length))
        # Older phones use some of these words for a whole half of the day.
        if period.startswith("morning") and start + length <= 12:
            hours = known["am"]
        elif period.startswith("afternoon") and start >= 12 and length > 2:
            hours = known["pm"]
        known[period] = hours | _SMALL_HOURS if period.startswith("night") else hours
    periods: dict[str, Hours] = {}
    for context in ("format", "stand-alone"):
        for width in ("abbreviated", "wide"):
            for period, written in locale.day_periods[context][width].items():
                if period in known:
                    name = "".join(words_in(written))
                    periods[name] = periods.get(name, Hours()) | known[period]
    return periods
