"""What a user has coming, and when to ask how it went. Pure."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic_core import to_jsonable_python

from app.memory.learning.prompts import Lessons, Upcoming
from app.memory.models import Fact, Kind, speaker_of
from app.memory.relationship import MOST_OPEN_THREADS, time_to_ask
from app.memory.sources import Sources
from app.text.dates.days import span_written
from app.text.dates.wall_time import instant_at, to_minutes
from app.text.strings import one_line, wording

_NOON, _EVENING = 12 * 60, 19 * 60
_SURELY_OVER = timedelta(hours=3)
_WORTH_ASKING_FOR = timedelta(days=4)
_UNDATED_FOR = timedelta(days=14)


def weigh(
    found: Lessons, messages: Sequence[Fact], before: Sequence[Fact], zone: ZoneInfo, now: datetime
) -> tuple[list[Fact], list[Fact]]:
    """The threads to open, and those to close."""
    threads = [thread for n, thread in enumerate(before) if n not in found.settled]
    # She asks how something went only in a DM.
    said = {n: m for n, m in enumerate(messages) if m.source == "user" and not speaker_of(m)}
    for one in found.upcoming:
        if one.message not in said or not one.about.strip():
            continue
        new = _to_thread(one, said[one.message], zone)
        same = [thread for thread in threads if wording(thread.statement) == wording(new.statement)]
        if not any(time_to_ask(new) in (None, time_to_ask(thread)) for thread in same):
            # An open thread that is listed again with another date has moved.
            threads = [*(t for t in threads if t not in same or t not in before), new]
    threads = [thread for thread in threads if thread.ends_at and thread.ends_at > now]
    threads = threads[-MOST_OPEN_THREADS:]
    return [t for t in threads if t not in before], [t for t in before if t not in threads]


def _to_thread(found: Upcoming, message: Fact, zone: ZoneInfo) -> Fact:
    notes: dict[str, object] = {}
    at, ends_at = message.occurred_at, message.occurred_at + _UNDATED_FOR
    if (span := span_written(found.date)) and span.first == span.last:
        day, at = span.first, instant_at(span.first, _NOON, zone)
        with suppress(ValueError):
            at = instant_at(day, to_minutes(found.time or ""), zone)
        ask_at = max(instant_at(day, _EVENING, zone), at + _SURELY_OVER)
        notes |= {"date": day.isoformat(), "ask_at": to_jsonable_python(ask_at)}
        ends_at = ask_at + _WORTH_ASKING_FOR
    thread = Fact(
        kind=Kind.OPEN_THREAD,
        statement=one_line(found.about, 60),
        source="learned",
        occurred_at=at,
        ends_at=ends_at,
        conversation_id=message.conversation_id,
        metadata=notes,
    )
    return Sources([message.id]).stamp(thread)
