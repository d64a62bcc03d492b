"""Times of day and weekdays as people type them, and their place on a real time line."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from app.text.dates.wording import WEEKDAYS

DAY_MINUTES = 24 * 60
DAY_NAMES = tuple(name[:3].lower() for name in WEEKDAYS)

_TIME = re.compile(r"(\d{1,2})(?:[:.h]?([0-5]\d)(?::00)?|h)? ?(?:([ap])\.?m\.?)?")
_NAMED_TIMES = {"noon": "12:00", "midnight": "00:00"}
_NAMED_DAYS = {
    "weekdays": DAY_NAMES[:5],
    "weekend": DAY_NAMES[5:],
    "weekends": DAY_NAMES[5:],
    "daily": DAY_NAMES,
    "every day": DAY_NAMES,
}


def to_minutes(text: str) -> int:
    """`7:00`, `07:00`, `7pm` or `24:00`, as minutes after midnight."""
    spelled = text.strip().lower()
    if match := _TIME.fullmatch(_NAMED_TIMES.get(spelled, spelled)):
        hour, minute, half = int(match[1]), int(match[2] or 0), match[3]
        if half and 1 <= hour <= 12:
            return (hour % 12 + 12 * (half == "p")) * 60 + minute
        if not half and hour * 60 + minute <= DAY_MINUTES:
            return hour * 60 + minute
    raise ValueError(f"{text[:20]!r} is not a time of day such as 7:00, 19:30 or 24:00")


def normalize_time(value: Any) -> Any:
    return "{:02}:{:02}".format(*divmod(to_minutes(value), 60)) if isinstance(value, str) else value


def normalize_days(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list):
        return value
    days = {day for name in names for day in _days_named(str(name))}
    return [day for day in DAY_NAMES if day in days]


def _days_named(name: str) -> tuple[str, ...]:
    spelled = name.strip(" .").lower()
    if spelled in _NAMED_DAYS:
        return _NAMED_DAYS[spelled]
    first, *last = (_weekday(part.strip(" .")) for part in re.split("[-–]", spelled, maxsplit=1))
    count = (last[0] - first) % 7 + 1 if last else 1
    return (DAY_NAMES * 2)[first : first + count]


def _weekday(spelled: str) -> int:
    for index, name in enumerate(WEEKDAYS):
        if len(spelled) >= 2 and name.lower().startswith(spelled.removesuffix("s") or spelled):
            return index
    raise ValueError(f"{spelled[:20]!r} is not a day such as mon, Monday or mon-fri")


WallTime = Annotated[str, BeforeValidator(normalize_time), Field(examples=["07:30"])]
Days = Annotated[list[str], Field(min_length=1), BeforeValidator(normalize_days)]


def instant_at(day: date, minutes: int, zone: ZoneInfo) -> datetime:
    """When the clock shows that many minutes after the day's midnight.

    A time that the clock shows twice is the first; one that it skips moves on with the clock.
    """
    wall = datetime.combine(day, time()) + timedelta(minutes=minutes)
    return wall.replace(tzinfo=zone).astimezone(UTC)


def span_on(day: date, start: int, end: int, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """An end that is not after the start falls on the next day."""
    end += DAY_MINUTES if end <= start else 0
    start_at, end_at = instant_at(day, start, zone), instant_at(day, end, zone)
    # A skipped hour can swallow a short block, which must still happen once.
    return start_at, end_at if end_at > start_at else start_at + timedelta(minutes=end - start)
