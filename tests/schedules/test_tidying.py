from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from app.schedules.tidying import Block, Taken, tidy_day

HOUR = timedelta(hours=1)
UTC = ZoneInfo("UTC")

places = st.sampled_from(
    [
        (date(2026, 5, 18), ZoneInfo("Asia/Tokyo")),
        (date(2026, 10, 31), ZoneInfo("America/New_York")),
        (date(2027, 3, 13), ZoneInfo("America/New_York")),
        (date(2027, 3, 14), ZoneInfo("America/New_York")),
        (date(2026, 9, 6), ZoneInfo("America/Santiago")),
    ]
)
minutes = st.integers(0, 48).map(lambda halves: halves * 30) | st.integers(0, 1440)
drafts = st.lists(st.builds(Block, st.just("x"), minutes, minutes, is_sleep=st.booleans()))


def assert_in_order_and_apart(placed):
    assert all(piece.start < piece.end for piece in placed)
    assert all(earlier.end <= later.start for earlier, later in pairwise(placed))


def sleep_in(placed):
    sleeps = [piece for piece in placed if piece.block.is_sleep]
    assert all(piece.block.mode == "offline" for piece in sleeps)
    return sum((piece.end - piece.start for piece in sleeps), timedelta())


@settings(max_examples=400)
@given(
    drafts,
    places,
    st.lists(st.tuples(st.integers(-600, 2000), st.integers(1, 600), st.booleans()), max_size=4),
)
def test_any_draft_becomes_a_day_that_can_be_lived(drafted, place, obstacles):
    day, zone = place
    midnight = datetime.combine(day, time(), zone).astimezone(UTC)
    taken = [
        Taken(midnight + HOUR * start / 60, midnight + HOUR * (start + length) / 60, is_sleep)
        for start, length, is_sleep in obstacles
    ]

    placed = tidy_day(drafted, day, zone, taken)

    assert_in_order_and_apart(placed)
    assert not [(p, t) for p in placed for t in taken if p.start < t.end and t.start < p.end]
    # Four hours by the clock, less one that it may skip, less what is taken and the slivers left.
    lost = sum((span.end - span.start + HOUR / 6 for span in taken), timedelta())
    assert sleep_in(placed) >= 3 * HOUR - lost


@settings(max_examples=200)
@given(st.lists(drafts, min_size=2, max_size=3), places)
def test_days_in_a_row_keep_apart_and_each_has_sleep(days, place):
    first_day, zone = place
    lived = []
    for offset, drafted in enumerate(days):
        taken = [Taken(piece.start, piece.end, piece.block.is_sleep) for piece in lived]
        day = first_day + timedelta(days=offset)
        lived = sorted(lived + tidy_day(drafted, day, zone, taken), key=lambda piece: piece.start)
        midnight = datetime.combine(day, time(), zone)
        assert sleep_in([p for p in lived if p.end > midnight]) >= 3 * HOUR
    assert_in_order_and_apart(lived)


def test_a_lunch_splits_the_work_and_a_forgotten_night_is_added():
    drafted = [Block("Work", 9 * 60, 17 * 60), Block("Lunch", 12 * 60, 13 * 60)]
    placed = tidy_day(drafted, date(2026, 5, 18), UTC, [])
    assert [f"{p.start:%H}-{p.end:%H} {p.block.title}" for p in placed] == [
        *("00-09 Sleep", "09-12 Work", "12-13 Lunch", "13-17 Work", "23-09 Sleep")
    ]


def test_a_party_puts_sleep_off():
    party = Taken(datetime(2026, 5, 18, 21, tzinfo=UTC), datetime(2026, 5, 19, 6, tzinfo=UTC))
    *_, night = tidy_day([], date(2026, 5, 18), UTC, [party])
    assert (night.block.title, night.start, night.end) == ("Sleep", party.end, party.end + 4 * HOUR)


def test_a_night_worker_sleeps_by_day():
    drafted = [Block("Sleep", 8 * 60, 15 * 60, is_sleep=True), Block("Baking", 22 * 60, 6 * 60)]
    placed = tidy_day(drafted, date(2026, 5, 18), UTC, [])
    assert [f"{p.start:%H}-{p.end:%H} {p.block.title}" for p in placed] == [
        *("08-15 Sleep", "22-06 Baking")
    ]
