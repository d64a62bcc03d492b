"""Which day the three numbers of a WhatsApp date mean, in the calendar of the phone. Pure."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple, get_args

from hijridate import Hijri
from persiantools.jdatetime import JalaliDate

from app.imports.schemas import DateOrder

_ERAS = {"R": 2018, "令和": 2018, "H": 1988, "平成": 1988}
_BUDDHIST_LEAD = 543
_FIRST_YEAR = 2009
"""WhatsApp's."""
_OUT_OF_ORDER = timedelta(days=2)
"""A message that was held up can stand a little after later ones."""


class Written(NamedTuple):
    era: str | None
    numbers: tuple[str, ...]

    def day(self, order: DateOrder) -> date | None:
        parts = dict(zip(order, self.numbers, strict=True))
        if len(parts["d"]) > 2 or len(parts["m"]) > 2 or (self.era and order != "ymd"):
            return None
        try:
            return _day(self.era, *(int(parts[letter]) for letter in "ymd"))
        except (ValueError, OverflowError):
            return None


def possible_orders(dates: Sequence[Written]) -> list[DateOrder]:
    """The orders in which they are all real days. Those that give the same days count once."""
    days: dict[DateOrder, list[date]] = {}
    for order in get_args(DateOrder):
        read = [day for one in dates if (day := one.day(order))]
        if len(read) == len(dates) and read not in days.values():
            days[order] = read
    days = {order: read for order, read in days.items() if read[0].year >= _FIRST_YEAR} or days
    # Most dates with a short year could also be read year first, as one message a year.
    spans = {order: max(read) - min(read) for order, read in days.items()}
    if "ymd" in spans and min(spans, key=spans.__getitem__) != "ymd":
        del days["ymd"]
    return [order for order in days if _runs_forward(days[order])] or [*days]


def _runs_forward(days: list[date]) -> bool:
    return all(earlier - later <= _OUT_OF_ORDER for earlier, later in pairwise(days))


def _day(era: str | None, year: int, month: int, day: int) -> date | None:
    """The years since WhatsApp began have different numbers in each calendar."""
    if era:
        year += _ERAS[era]
    elif year < 52:
        year += 2000
    elif year < 98:
        year += 2500 - _BUDDHIST_LEAD
    elif year < 200:
        year += 1911  # Minguo.
    elif 1380 <= year < 1430:
        return JalaliDate(year, month, day).to_gregorian()  # type: ignore[no-untyped-call]
    elif 1430 <= year < 1500:
        # A phone's months can differ by a day from those of this table.
        first = Hijri(year, month, 1).to_gregorian()
        return date.fromordinal(first.toordinal() + day - 1) if 1 <= day <= 30 else None
    elif year > 2500:
        year -= _BUDDHIST_LEAD
    return date(year, month, day) if 1970 <= year < 2100 else None
