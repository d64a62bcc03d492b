"""From a model's day to one that can be lived: no overlaps, no empty spans, and sleep. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from app.schedules.schemas import EventKind, Mode
from app.text.dates.wall_time import DAY_MINUTES, instant_at

_HOUR = 60
_SMALL_HOURS_END = 4 * _HOUR
_USUAL_WAKING = 7 * _HOUR
_USUAL_BEDTIME = 23 * _HOUR
_SHORTEST_NIGHT = 4 * _HOUR
_LONGEST_NIGHT = 12 * _HOUR
_SHORTEST_PIECE = timedelta(minutes=5)


@dataclass(frozen=True)
class Block:
    """Minutes of wall time after the day's midnight. Past 1440 is the next morning."""

    title: str
    start: int
    end: int
    mode: Mode = "online"
    is_sleep: bool = False
    kind: EventKind = "routine"
    description: str | None = None
    topics: tuple[str, ...] = ()
    outcome: str | None = None

    @property
    def length(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class Taken:
    """Time that belongs to an event which stays: hand-written, repeating or another day's."""

    start: datetime
    end: datetime
    is_sleep: bool = False


@dataclass(frozen=True)
class Placed:
    block: Block
    start: datetime
    end: datetime


def tidy_day(
    drafted: Sequence[Block], day: date, zone: ZoneInfo, taken: Sequence[Taken]
) -> list[Placed]:
    """Sleep is placed first, then shorter blocks, so that a lunch splits the work around it."""
    blocks = _straighten(drafted)
    night = _main_sleep(blocks)
    sleeps = [night]
    midnight = instant_at(day, 0, zone)
    slept_into_today = any(span.is_sleep and span.start <= midnight < span.end for span in taken)
    if night.end > DAY_MINUTES and not slept_into_today:
        morning_start, waking = max(0, night.start - DAY_MINUTES), night.end - DAY_MINUTES
        sleeps.append(replace(night, start=morning_start, end=waking))
    waking_hours = [block for block in blocks if not block.is_sleep or _is_nap(block)]

    busy = [(span.start, span.end) for span in taken]
    placed: list[Placed] = []
    for block in [*sleeps, *sorted(waking_hours, key=lambda block: block.length)]:
        start, end = instant_at(day, block.start, zone), instant_at(day, block.end, zone)
        if block is night:
            start, end = _after_staying_up(start, end, taken)
        mode = "offline" if block.is_sleep else block.mode
        busy += (pieces := _free_pieces(start, end, busy))
        for piece in pieces:
            # A block that is split has no outcome until its last piece is over.
            outcome = block.outcome if piece == pieces[-1] else None
            placed.append(Placed(replace(block, mode=mode, outcome=outcome), *piece))
    return sorted(placed, key=lambda event: event.start)


def _straighten(drafted: Sequence[Block]) -> list[Block]:
    """Carry blocks over midnight, and give an empty or backward one up to an hour."""
    blocks: list[Block] = []
    for block in drafted:
        follows_evening = bool(blocks) and blocks[-1].start >= 18 * _HOUR
        start = block.start + DAY_MINUTES * (follows_evening and block.start < _SMALL_HOURS_END)
        length = (block.end - block.start) % DAY_MINUTES
        if length == 0 or (block.end < block.start and length > _LONGEST_NIGHT):
            later = (other.start - block.start for other in drafted if other.start > block.start)
            length = min([_HOUR, *later])
        blocks.append(replace(block, start=start, end=start + length))
    return blocks


def _is_nap(block: Block) -> bool:
    return block.length < _SHORTEST_NIGHT and 10 * _HOUR <= block.start < 20 * _HOUR


def _main_sleep(blocks: Sequence[Block]) -> Block:
    """The sleep that belongs to this day: the night that follows it, or a night worker's day."""
    sleeps = [block for block in blocks if block.is_sleep and not _is_nap(block)]
    mornings = [b for b in sleeps if b.start < _SMALL_HOURS_END and b.length >= _SHORTEST_NIGHT]
    first_start = min((block.start for block in blocks if not block.is_sleep), default=0)
    plausible = _SMALL_HOURS_END <= first_start <= 10 * _HOUR
    waking = mornings[0].end if mornings else first_start if plausible else _USUAL_WAKING

    later = [b for b in sleeps if b.start >= 20 * _HOUR or b.length >= _SHORTEST_NIGHT]
    night = max(
        (block for block in later if block.start >= _SMALL_HOURS_END),
        key=lambda block: block.length,
        default=None,
    )
    if night is None:
        night = mornings[0] if mornings else Block("Sleep", 0, 0, is_sleep=True)
        bedtime = night.start + DAY_MINUTES if night.start else _USUAL_BEDTIME
        night = replace(night, start=bedtime, end=bedtime)
    end = night.end
    if night.length < _SHORTEST_NIGHT or end == DAY_MINUTES:
        end = max(waking + DAY_MINUTES, night.start + _SHORTEST_NIGHT)
    return replace(night, end=min(end, night.start + _LONGEST_NIGHT))


def _after_staying_up(
    start: datetime, end: datetime, taken: Sequence[Taken]
) -> tuple[datetime, datetime]:
    """Something that runs past bedtime puts the sleep off, but leaves the shortest night."""
    for span in sorted(taken, key=lambda span: span.start):
        if not span.is_sleep and span.start <= start < span.end:
            start, end = span.end, max(end, span.end + timedelta(minutes=_SHORTEST_NIGHT))
    return start, end


def _free_pieces(
    start: datetime, end: datetime, busy: Sequence[tuple[datetime, datetime]]
) -> list[tuple[datetime, datetime]]:
    pieces = []
    for busy_start, busy_end in sorted(busy):
        if busy_start < end and busy_end > start:
            pieces.append((start, busy_start))
            start = busy_end
    pieces.append((start, end))
    return [piece for piece in pieces if piece[1] - piece[0] >= _SHORTEST_PIECE]
