"""Sharing an endpoint between people who are waiting and work that can wait."""

import asyncio
import random
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from app.adapters.ports import RateLimitError
from app.kit.tasks import on_outside_call

_LONGEST_PAUSE_SECONDS = 120
_WORTH_WAITING_SECONDS = 3
_CALLS_TO_REGAIN_A_SLOT = 4
_MOST_DOUBLINGS = 5
_FORGOTTEN_AFTER_PAUSES = 60


class ModelGate:
    """Caps concurrent calls. Foreground calls go first, and one slot is kept for them.

    A rate limit that one call meets holds for all. The gate shuts for as long as the endpoint asks,
    opens with half its slots, and regains them as calls succeed.
    """

    def __init__(self, limit: int, first_pause_seconds: float = 1) -> None:
        self._limit = limit
        self._first_pause_seconds = first_pause_seconds
        self._slots = float(limit)
        self._opens_at = 0.0
        self._pauses_running = 0
        self._running = 0
        self._foreground: deque[asyncio.Future[None]] = deque()
        self._background: deque[asyncio.Future[None]] = deque()

    def room(self) -> int:
        """How many calls may run at once, as things stand."""
        open_for = time.monotonic() - self._opens_at
        if open_for > _FORGOTTEN_AFTER_PAUSES * self._first_pause_seconds:
            self._slots, self._pauses_running = self._limit, 0
        return 0 if open_for < 0 else int(self._slots)

    @asynccontextmanager
    async def slot(self, *, background: bool = False) -> AsyncIterator[None]:
        if tell := on_outside_call.get():
            tell()
        shut_for = self._opens_at - time.monotonic()
        if shut_for > _WORTH_WAITING_SECONDS and not background:
            raise RateLimitError("The model endpoint is rate limiting calls.", retry_after=shut_for)
        waiting = self._background if background else self._foreground
        waiting.append(ticket := asyncio.get_running_loop().create_future())
        self._admit()
        try:
            await ticket
            yield
            self._slots = min(self._limit, self._slots + 1 / _CALLS_TO_REGAIN_A_SLOT)
            self._pauses_running = 0
        except RateLimitError as error:
            self._shut(error.retry_after)
            raise
        finally:
            # A caller cancelled just after it was let in holds a slot too.
            if ticket.done() and not ticket.cancelled():
                self._running -= 1
                self._admit()

    def _shut(self, asked_for: float) -> None:
        now = time.monotonic()
        usual = self._first_pause_seconds * 2 ** min(self._pauses_running, _MOST_DOUBLINGS)
        if now < self._opens_at:
            usual = 0  # Calls that were already under way bring the same news.
        else:
            self._slots = max(1, self._slots / 2)
            self._pauses_running += 1
        # The jitter keeps replicas from coming back together.
        seconds = min(asked_for or usual, _LONGEST_PAUSE_SECONDS) * random.uniform(1, 1.2)
        self._opens_at = max(self._opens_at, now + seconds)
        # The loop's timers can ring a little early.
        asyncio.get_running_loop().call_later(self._opens_at - now + 0.01, self._admit)

    def _admit(self) -> None:
        room = self.room()
        for waiting, limit in (
            (self._foreground, room),
            (self._background, min(room, max(1, room - 1))),
        ):
            while waiting and self._running < limit:
                if not (ticket := waiting.popleft()).cancelled():
                    self._running += 1
                    ticket.set_result(None)
