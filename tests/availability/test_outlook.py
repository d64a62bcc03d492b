"""`look_ahead` against a reference that walks the clock a minute at a time and shares no code."""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.availability.outlook import look_ahead
from app.memory.models import Fact, Kind

MINUTE, DAY = timedelta(minutes=1), 1440
MODES = ["online", "do_not_disturb", "offline"]
DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
# Minutes are counted from a week before one of these days, on most of which the clocks change.
PLACES = [
    ("America/New_York", "2026-11-01"),
    ("America/New_York", "2027-03-14"),
    ("Europe/Lisbon", "2026-10-25"),
    ("Australia/Lord_Howe", "2026-10-04"),  # By half an hour.
    ("America/Santiago", "2026-09-06"),  # At midnight.
    ("America/Havana", "2026-11-01"),
    ("Asia/Kathmandu", "2026-05-17"),
    ("Pacific/Kiritimati", "2026-12-31"),
]
LIMIT = 26 * DAY


def instant(place, minute):
    return datetime.fromisoformat(place[1]).replace(tzinfo=UTC) + (minute - 7 * DAY) * MINUTE


@cache
def minutes_by_wall_time(place):
    """A repeated reading is its first. A skipped one is when the unchanged clock would show it."""
    found, expected = {}, None
    for minute in range(-2 * DAY, LIMIT + 5 * DAY):
        wall = instant(place, minute).astimezone(ZoneInfo(place[0])).replace(tzinfo=None)
        for skipped in range((wall - expected) // MINUTE if expected else 0):
            found[expected + skipped * MINUTE] = minute + skipped
        found.setdefault(wall, minute)
        expected = wall + MINUTE
    return found


def routine_spans(place, blocks):
    minute_at = minutes_by_wall_time(place)
    for day in range(LIMIT // DAY + 2):
        midnight = instant(place, day * DAY).replace(tzinfo=None)
        for days, start, length, mode in blocks:
            if DAYS[midnight.weekday()] in days:
                first = minute_at[midnight + start * MINUTE]
                last = minute_at[midnight + (start + length) * MINUTE]
                yield "schedule", mode, first, last - first if last > first else length


def reference(place, blocks, dated):
    """Paints each minute's mode and source, the weakest claim first."""
    claims = [*routine_spans(place, blocks), *dated]
    painted = [("online", "default")] * LIMIT
    layers = [
        *(c for mode in MODES for c in claims if c[:2] == ("schedule", mode)),
        *(c for source in ("tool", "manual") for c in claims if c[0] == source),
    ]
    for source, mode, start, length in layers:
        start, end = max(start, 0), min(start + (length or LIMIT), LIMIT)
        if start < end:
            painted[start:end] = [(mode, source)] * (end - start)
    return painted


def as_facts(place, blocks, dated):
    def clock(minutes):
        return "{:02}:{:02}".format(*divmod(minutes if minutes <= DAY else minutes - DAY, 60))

    def activity(mode):
        return {"title": "x", "mode": mode, "availability_mode": mode, "availability_reason": None}

    week = [
        activity(mode) | {"days": days, "start": clock(start), "end": clock(start + length)}
        for days, start, length, mode in blocks
    ]
    common = {"statement": "x", "source": "api", "occurred_at": instant(place, 0)}
    return [Fact(kind=Kind.ROUTINE, metadata={"blocks": week}, **common)] + [
        Fact(
            seq=seq,
            kind=Kind.SCHEDULE if source == "schedule" else Kind.AVAILABILITY,
            statement="x",
            source=source,
            occurred_at=instant(place, start),
            ends_at=length and instant(place, start + length),
            metadata=activity(mode),
        )
        for seq, (source, mode, start, length) in enumerate(dated, 1)
    ]


def quarters(least, most):
    return st.integers(least // 15, most // 15).map(lambda count: count * 15)


modes = st.sampled_from(MODES)
days = st.just(DAYS) | st.lists(st.sampled_from(DAYS), min_size=1, unique=True)
starts = quarters(0, 180) | quarters(0, DAY)
lengths = quarters(15, 120) | quarters(15, DAY - 15)
moments = quarters(6 * DAY, 8 * DAY) | st.integers(2 * DAY, 20 * DAY)
long_lengths = lengths | st.integers(1, 12 * DAY)
events = st.tuples(st.just("schedule"), modes, moments, long_lengths)
overrides = st.tuples(st.sampled_from(["tool", "manual"]), modes, moments, st.none() | long_lengths)

# Free only in a half hour on Sundays, which the clocks skip in the first week.
ALL_BUT_HALF_AN_HOUR = [
    (DAYS, 180, 1260, "offline"),
    (DAYS, 0, 150, "offline"),
    (DAYS[:6], 150, 30, "offline"),
]


@settings(max_examples=400)
@example(PLACES[1], ALL_BUT_HALF_AN_HOUR, [], 3 * DAY)
@given(
    st.sampled_from(PLACES),
    st.lists(st.tuples(days, starts, lengths, modes), max_size=5),
    st.lists(events | overrides, max_size=5),
    moments,
)
def test_the_outlook_agrees_with_a_minute_by_minute_reference(place, blocks, dated, now):
    painted = reference(place, blocks, dated)
    change = next((m for m in range(now, LIMIT) if painted[m][0] != painted[now][0]), None)
    online = next((m for m in range(now, LIMIT) if painted[m][0] == "online"), None)

    claims = as_facts(place, blocks, dated)
    outlook = look_ahead(ZoneInfo(place[0]), claims, instant(place, now), instant(place, LIMIT))

    current, following = outlook.availability.current, outlook.availability.next
    assert (current.mode, current.source) == painted[now]
    assert current.until == (change and instant(place, change))
    assert (following and (following.mode, following.source)) == (change and painted[change])
    assert outlook.online_at == (online and instant(place, online))
    other = next((m for m in range(now, LIMIT) if painted[m] != painted[now]), None)
    assert other is None or instant(place, now) < outlook.holds_until <= instant(place, other)
