"""Times of day, in English. Like `days_named`, `moment_named` belongs in a thread."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from app.kit.wall_time import instant_at
from app.spoken.days import days_named, parse
from app.spoken.phrases import COUNT, Phrase, phrases_in

_ANY_BASE = datetime(2000, 1, 1)  # noqa: DTZ001 (only the distance from it is used)
HOURS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_HOUR = rf"\d\d?|{'|'.join(HOURS)}"

_FROM_NOW = re.compile(
    rf"\b(?:in|after|give me|make it|make that) (?:about |like )?(?:(half an hour)"
    rf"|((?:\d\.\d+|{COUNT}) ?(?:minutes?|mins?|m|hours?|hrs?|h|seconds?|secs?))( and a half)?)\b"
)
CLOCK = (
    rf"(?:noon|midnight|(?:half past )?(?:{_HOUR})(?:[:.][0-5]\d)?(?: ?[ap]\.?m)?(?:ish)?)\b"
    r"(?! (?:min|hour|day|week))"
)
_PARTS_OF_CLOCK = re.compile(rf"(half past )?({_HOUR})(?:[:.](\d\d))? ?([ap])?")
_ON_THE_CLOCK = re.compile(
    r"(?:\b(?:at|around|by|for|to|until|till|make it|make that) |\b(?=\d\d?(?::\d\d| ?[ap]m)))"
    rf"({CLOCK})"
)
_PARTS_OF_DAY = {"morning": 9, "noon": 12, "lunch": 12, "afternoon": 15, "evening": 19}
_PARTS_OF_DAY |= {"tonight": 20, "night": 20, "midnight": 24}
_PART_OF_DAY = re.compile(rf"\b(?:{'|'.join(_PARTS_OF_DAY)})\b")
_EARLIEST_USUAL_HOUR = 7


def mentions_moment(text: str) -> bool:
    """Cheap, and a little generous."""
    patterns = (_FROM_NOW, _ON_THE_CLOCK, _PART_OF_DAY)
    return any(pattern.search(text.lower()) for pattern in patterns) or bool(phrases_in(text))


def moment_named(text: str, now: datetime, zone: ZoneInfo) -> datetime | None:
    """Of several times, the last counts: "not at six, at seven"."""
    text = text.lower()
    if later := _FROM_NOW.findall(text):
        return _from_now(now, *later[-1])
    today = now.astimezone(zone).date()
    named = [span.first for span in days_named(text, today, is_past=False)][-1:]
    times = _minutes_of_day(text, is_today=named in ([], [today]))
    if not times and named and named != [today]:
        times = [_PARTS_OF_DAY["noon"] * 60]
    days = named or [today, today + timedelta(days=1)]
    moments = [instant_at(day, minutes, zone) for day in days for minutes in times]
    return next((at for at in moments if at > now), moments[-1] if moments else None)


def _from_now(now: datetime, half_hour: str, length: str, and_a_half: str) -> datetime | None:
    found = parse(Phrase(f"in {length or '0 minutes'}", "en"), _ANY_BASE, is_past=False)
    extra = timedelta(minutes=30 if half_hour or (and_a_half and "h" in length) else 0)
    return now.astimezone(UTC) + (found[0] - _ANY_BASE) + extra if found else None


def readings(clock: str) -> list[int]:
    """The minutes after midnight that a `CLOCK` may mean. dateparser takes "six" for June."""
    if not (found := _PARTS_OF_CLOCK.match(clock)):
        return [_PARTS_OF_DAY[clock] * 60]
    half_past, spelled, minutes, meridiem = found.groups()
    hour = int(spelled) if spelled.isdigit() else HOURS.index(spelled) + 1
    past = 30 if half_past else int(minutes or 0)
    if hour > 12 or spelled.startswith("0"):
        return [hour * 60 + past] if hour <= 24 else []
    both = [hour % 12 * 60 + past, (hour % 12 + 12) * 60 + past]
    return [both[meridiem == "p"]] if meridiem else both


def _minutes_of_day(text: str, *, is_today: bool) -> list[int]:
    """What the clock may show, earliest first."""
    parts = [_PARTS_OF_DAY[part] * 60 for part in _PART_OF_DAY.findall(text)]
    if not (found := _ON_THE_CLOCK.findall(text)):
        return parts[-1:]
    if len(times := readings(found[-1])) < 2:
        return times
    if parts or "wake" in text:
        return [times[bool(parts) and parts[-1] >= _PARTS_OF_DAY["noon"] * 60]]
    return times if is_today else [times[times[0] < _EARLIEST_USUAL_HOUR * 60]]
