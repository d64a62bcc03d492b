"""The moment that an English text names. Like `days_named`, these belong in a thread."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from app.text.dates.days import days_named
from app.text.dates.phrases import phrases_in
from app.text.dates.times import CLOCK, HOURS, readings
from app.text.dates.wall_time import instant_at

_NUMBERS = {word: count for count, word in enumerate(HOURS, 1)} | {"fifteen": 15, "ninety": 90}
_NUMBERS |= {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
_NUMBER = re.compile(rf"\b({'|'.join(_NUMBERS)})(?:(?<=ty)[ -]({'|'.join(HOURS[:9])}))?\b")
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_LENGTH = re.compile(r"(\d{1,4}(?:\.\d+)?) ?(h(?:ou)?rs?|h|min(?:ute)?s?|m|sec(?:ond)?s?)(?![a-z])")
_FROM_NOW = re.compile(
    r"\b(?:in|after|give me|make it|make that) (?:about |like )?"
    rf"(?:{_LENGTH.pattern}(?: and |,? ?))+"
)
_ON_THE_CLOCK = re.compile(
    r"(?:\b(?:at|around|by|for|to|until|till|make it|make that) |\b(?=\d\d?(?::\d\d| ?[ap]m)))"
    rf"({CLOCK})"
)
# Other ways to write a time, and the way that the patterns above read.
_RESPELLINGS = (
    (r"\bhalf an hour", "30 minutes"),
    (r"\b(?:a )?quarter of an hour", "15 minutes"),
    (r"\ban? (?=hour|min)", "1 "),
    (r"\ba couple(?: of)? (?=hour|min)", "2 "),
    (r"\b(\d+) (?:and a half hours?|hours? and a half)", r"\1.5 hours"),
    (r"\b(in \d+ ?h) ?(\d\d)\b(?! ?m)", r"\1 \2m"),
    (r"\b(?:a )?quarter past (\d\d?)\b", r"\1:15"),
    (r"\b(at|around|by|for|it|that) (\d\d?) ?([0-5]\d)(?=\b|[ap]m)(?! ?[hm])", r"\1 \2:\3"),
    (r" ?o'?clock\b", ""),
)
_PARTS_OF_DAY = {"morning": 9, "noon": 12, "lunch": 12, "afternoon": 15, "evening": 19}
_PARTS_OF_DAY |= {"tonight": 20, "night": 20, "midnight": 24}
_PART_OF_DAY = re.compile(rf"\b(?:{'|'.join(_PARTS_OF_DAY)})\b")
_EARLIEST_USUAL_HOUR = 7
_OF_TIME = re.compile(
    r"\d|\b(?:quarter|half|past|before|after|when|later|every|each|next|\w+teen|hours?|min\w*"
    r"|days?|weeks?|months?|mon|tues?|wed|thur?s?|fri|sat|sun|tm[rw]+|tomm?or+ow?|tomoz?"
    r"|utc|gmt|[bcemp][sde]t|(?:your|ur) time)\b"
)


def mentions_moment(text: str) -> bool:
    """Cheap, and a little generous."""
    plain = _respelled(text)
    patterns = (_FROM_NOW, _ON_THE_CLOCK, _PART_OF_DAY)
    return any(pattern.search(plain) for pattern in patterns) or bool(phrases_in(plain))


def is_read_whole(text: str) -> bool:
    """It names one time of day or one length of time, and no word about time is left over."""
    plain = _respelled(text)
    days = [phrase.words for phrase in phrases_in(plain)]
    rest, lengths = _FROM_NOW.subn(" ", plain)
    rest, clocks = _ON_THE_CLOCK.subn(" ", rest)
    for words in days:
        rest = rest.replace(words, " ")
    times = lengths + clocks or len(_PART_OF_DAY.findall(plain))
    return times == 1 and lengths + len(days) <= 1 and not _OF_TIME.search(rest)


def moment_named(text: str, now: datetime, zone: ZoneInfo) -> datetime | None:
    """Of several times, the last counts: "not at six, at seven". A day alone means its noon."""
    text = _respelled(text)
    if later := [found[0] for found in _FROM_NOW.finditer(text)]:
        lengths = _LENGTH.findall(later[-1])
        seconds = sum(float(count) * _SECONDS[unit[0]] for count, unit in lengths)
        return now.astimezone(UTC) + timedelta(seconds=seconds)
    today = now.astimezone(zone).date()
    named = [span.first for span in days_named(text, today, is_past=False)][-1:]
    times = _minutes_of_day(text, is_today=named in ([], [today]))
    if not times and named and named != [today] and not _ON_THE_CLOCK.search(text):
        times = [_PARTS_OF_DAY["noon"] * 60]
    days = named or [today, today + timedelta(days=1)]
    moments = [instant_at(day, minutes, zone) for day in days for minutes in times]
    return next((at for at in moments if at > now), moments[-1] if moments else None)


def _respelled(text: str) -> str:
    text = _NUMBER.sub(lambda n: str(_NUMBERS[n[1]] + _NUMBERS.get(n[2], 0)), text.lower())
    for pattern, plain in _RESPELLINGS:
        text = re.sub(pattern, plain, text)
    return text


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
