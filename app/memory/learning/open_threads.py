"""What a user has coming, and when to ask how it went. It reads dates, so it runs in a thread."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic_core import to_jsonable_python

from app.kit.text import sentences, shorten
from app.kit.wall_time import instant_at, to_minutes
from app.memory.learning.prompts import Lessons, Upcoming
from app.memory.models import Fact, Kind
from app.memory.relationship import MOST_OPEN_THREADS, is_same_matter, time_to_ask
from app.memory.truth.twins import substance
from app.spoken.days import days_named
from app.spoken.phrases import phrases_in
from app.spoken.times import moment_named

_NOON, _EVENING = 12 * 60, 19 * 60
_MOST_READ = 2000
_SURELY_OVER = timedelta(hours=3)
_WORTH_ASKING_FOR = timedelta(days=4)
_UNDATED_FOR = timedelta(days=14)

_OCCASION = re.compile(
    r"(?i)\b(?:exam|(?:driving |maths? |blood )test|interview|audition|presentation|surgery"
    r"|operation|scan|viva|(?:thesis )defen[cs]e|first date|first day|recital|marathon|hearing"
    r"|(?:dentist|doctor|hospital)(?:['’]s)?(?: appointment)?|funeral|wedding|gig)s?\b"
)
_OWN = re.compile(
    r"(?i)\b(?:i(?:['’]ve| have)(?: got)?|my|got|we have)\b(?: (?!has\b|have\b|got\b)\w+){0,3} $"
)
_IS_OVER = re.compile(r"(?i)\b(?:went|was|had|passed|failed|aced|cancel\w+|called off|no longer)\b")
_IS_MOVED = re.compile(r"(?i)\b(?:moved|pushed|postponed|rescheduled)\b")
_IS_DOUBTFUL = re.compile(r"(?i)\b(?:don['’]?t|no|not|if|might|maybe|last)\b|\?")


@dataclass(frozen=True)
class Changes:
    opened: list[Fact]
    closed: list[Fact]


def weigh(
    found: Lessons, messages: Sequence[Fact], before: Sequence[Fact], zone: ZoneInfo, now: datetime
) -> Changes:
    """The plainest cases are also read from the words, since a small model reports none."""
    threads = [thread for n, thread in enumerate(before) if n not in found.settled]
    for place, message in enumerate(messages):
        if message.source != "user":
            continue
        reported = [one for one in found.upcoming if one.message == place and one.about.strip()]
        new = [_from_model(one, message, zone) for one in reported]
        for sentence in [] if reported else sentences(message.statement):
            if occasion := _OCCASION.search(sentence):
                threads, more = _from_words(sentence, occasion, message, threads, zone)
                new += more
        for thread in new:
            threads = _with(threads, thread)
    threads = [thread for thread in threads if thread.ends_at and thread.ends_at > now]
    threads = threads[-MOST_OPEN_THREADS:]
    return Changes([t for t in threads if t not in before], [t for t in before if t not in threads])


def _with(threads: list[Fact], new: Fact) -> list[Fact]:
    same = [thread for thread in threads if is_same_matter(thread.statement, new.statement)]
    if any(time_to_ask(thread) == time_to_ask(new) for thread in same):
        return threads
    return [*(thread for thread in threads if thread not in same), new]


def _from_model(found: Upcoming, message: Fact, zone: ZoneInfo) -> Fact:
    at = None
    with suppress(ValueError, OverflowError):
        day = _day_said(found, message, zone) or date.fromisoformat(found.date or "")
        if 1900 < day.year < 2999:
            at = instant_at(day, _NOON, zone)
            at = instant_at(day, to_minutes(found.time or "12:00"), zone)
    return _thread(found.about, at, message, zone)


def _day_said(found: Upcoming, message: Fact, zone: ZoneInfo) -> date | None:
    """A model miscounts days, so the sentence that names the matter is read first."""
    matter, today = substance(found.about), message.occurred_at.astimezone(zone).date()
    for sentence in re.split(r"[.!?\n]+\s", message.statement[:_MOST_READ]):
        if matter & substance(sentence):
            match days_named(sentence, today, is_past=False):
                case [span] if span.first == span.last:
                    return span.first
    return None


def _from_words(
    sentence: str, occasion: re.Match[str], message: Fact, threads: list[Fact], zone: ZoneInfo
) -> tuple[list[Fact], list[Fact]]:
    """The threads that stay open, and a new one if the sentence tells of it."""
    others = [t for t in threads if occasion[0].lower() not in t.statement.lower()]
    is_moved = bool(_IS_MOVED.search(sentence)) and others != threads
    if _IS_OVER.search(sentence) and not is_moved:
        return others, []
    is_own = is_moved or occasion.start() == 0 or _OWN.search(sentence[: occasion.start()])
    if is_own and phrases_in(sentence) and not _IS_DOUBTFUL.search(sentence):
        at = moment_named(sentence, message.occurred_at, zone)
        if at and at > message.occurred_at:
            return others if is_moved else threads, [
                _thread(f"the {occasion[0].lower()}", at, message, zone)
            ]
    return threads, []


def _thread(about: str, at: datetime | None, message: Fact, zone: ZoneInfo) -> Fact:
    notes: dict[str, object] = {"message_ids": [message.id]}
    ends_at = message.occurred_at + _UNDATED_FOR
    if at:
        day = at.astimezone(zone).date()
        ask_at = max(instant_at(day, _EVENING, zone), at + _SURELY_OVER)
        notes |= {"date": day.isoformat(), "ask_at": to_jsonable_python(ask_at)}
        ends_at = ask_at + _WORTH_ASKING_FOR
    return Fact(
        kind=Kind.OPEN_THREAD,
        statement=shorten(about.strip(), 60),
        source="learned",
        occurred_at=at or message.occurred_at,
        ends_at=ends_at,
        conversation_id=message.conversation_id,
        metadata=notes,
    )
