"""There are two clocks. They are the same one, except where a story is made to jump ahead.

Story time drives schedules, turns and memory. Leases, limits, tokens and retention guard real
resources, so they go by wall time.
"""

from datetime import UTC, datetime
from typing import NamedTuple, Protocol


class Clock(Protocol):
    def now(self) -> datetime:
        """The present instant, in UTC."""


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)


class Clocks(NamedTuple):
    story: Clock
    wall: Clock


REAL_TIME = Clocks(SystemClock(), SystemClock())
