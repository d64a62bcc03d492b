"""Days, times and hours of sleep, as people put them."""

from datetime import UTC, date, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.schedules.usual_sleep import usual_sleep
from app.small.times import moment_named
from app.text.dates.days import days_named
from app.text.dates.phrases import looks_ahead

WEDNESDAY = date(2027, 3, 17)
AFTERNOON = datetime(2027, 3, 17, 15, 20, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("what did I tell you last Sunday?", "2027-03-14", None),
        ("are you free on Tuesday?", "2027-03-23", None),
        ("are you free Wednesday?", "2027-03-17", None),
        ("on 10 March", "2027-03-10", None),
        ("on 20 March", "2026-03-20", None),
        ("March 3rd, 2025", "2025-03-03", None),
        ("a couple of days ago", "2027-03-15", None),
        ("the day before yesterday", "2027-03-15", None),
        ("a week from friday", "2027-03-26", None),
        ("two weeks from tomorrow", "2027-04-01", None),
        ("pasado mañana", "2027-03-19", None),
        ("last night", "2027-03-16", None),
        ("last week", "2027-03-08", "2027-03-14"),
        ("how was the weekend", "2027-03-13", "2027-03-14"),
        ("any plans this weekend", "2027-03-20", "2027-03-21"),
        ("back in February", "2027-02-01", "2027-02-28"),
        ("in 2025", "2025-01-01", "2025-12-31"),
        ("¿qué te dije el domingo?", "2027-03-14", None),
        ("o que eu disse ontem?", "2027-03-16", None),
        ("il y a 3 jours", "2027-03-14", None),
        ("am 10. März", "2027-03-10", None),
        ("cosa ho detto ieri?", "2027-03-16", None),
        ("что я говорил 10 марта?", "2027-03-10", None),
        ("3月10日に何を話した？", "2027-03-10", None),
        ("我前天说了什么", "2027-03-15", None),
        ("어제 뭐라고 했지?", "2027-03-16", None),
    ],
)
def test_days(text, first, last):
    (span,) = days_named(text, WEDNESDAY, is_past=not looks_ahead(text))
    assert tuple(map(str, span)) == (first, last or first)


@pytest.mark.parametrize(
    "text", ["I may have sat on 3 of them", "we march on", "31 February", "ich bin hier"]
)
def test_what_is_no_day(text):
    assert days_named(text, WEDNESDAY, is_past=True) == []


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("text me in two minutes", "17 15:22:30"),
        ("in half an hour", "17 15:50:30"),
        ("in an hour and a half", "17 16:50:30"),
        ("ping me in 5m", "17 15:25:30"),
        ("at six", "17 18:00:00"),
        ("at 2", "18 02:00:00"),
        ("not at six, at half past seven", "17 19:30:00"),
        ("wake me at 6", "18 06:00:00"),
        ("tomorrow at 3", "18 15:00:00"),
        ("tomorrow 9:15am", "18 09:15:00"),
        ("tomorrow morning", "18 09:00:00"),
        ("tonight at 11", "17 23:00:00"),
        ("Friday at noon", "19 12:00:00"),
        ("at midnight", "18 00:00:00"),
        ("sometime", None),
    ],
)
def test_moments(text, moment):
    at = moment_named(text, AFTERNOON, ZoneInfo("UTC"))
    assert (at and f"{at:%d %H:%M:%S}") == moment


WORDS = (
    "at in last 0 99 24:59 999 2099 years ago may feb hours a few weekend midnight 昨日 3月 40日"
)


@given(st.lists(st.sampled_from(WORDS.split()), max_size=6).map(" ".join))
def test_nonsense_gives_a_moment_or_none(text):
    at = moment_named(text, AFTERNOON, ZoneInfo("Pacific/Apia"))
    assert at is None or 1900 < at.year < 3000


@pytest.mark.parametrize(
    ("about", "hours"),
    [
        ("She is in bed by 22:00.", ("22:00", "06:00")),
        ("He goes to bed around eleven and gets up at 6:30.", ("23:00", "06:30")),
        ("A night owl, never asleep before 2, she wakes at ten.", ("02:00", "10:00")),
        ("She works nights, and sleeps from 9am to 4pm.", ("09:00", "16:00")),
        ("He is up at four to bake.", ("20:00", "04:00")),
        ("Her son is in bed by 8. She opens the shop up at 9.", None),
        ("She sleeps badly.", None),
    ],
)
def test_hours_of_sleep(about, hours):
    found = usual_sleep(SimpleNamespace(authored=about, biography=None, auto_schedule=True))
    nights = [(block["start"], block["end"]) for one in found for block in one.metadata["blocks"]]
    assert nights == ([hours] if hours else [])
