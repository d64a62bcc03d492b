"""Who goes first when the pool is crowded: bubbles that are due, then the rest, then learning."""

import asyncio
import time

_LONG_WAIT_SECONDS = 0.05
_CALM_AFTER_SECONDS = 0.5
# A turn waits here several times while it holds its lease. Were each wait much longer than this,
# the lease would run out before the plan was stored, and the turn would be planned a second time.
_OVERLOADED_SECONDS = 1


class Turnstile:
    """Work that is not urgent passes here, which keeps a third of the pool free for what is."""

    def __init__(self, pool_size: int) -> None:
        self._places = asyncio.Semaphore(pool_size - pool_size // 3)
        self._arrivals: dict[object, float] = {}
        self._calm_at = 0.0

    async def enter(self) -> None:
        ticket = object()
        arrived_at = self._arrivals[ticket] = time.monotonic()
        try:
            await self._places.acquire()
        finally:
            del self._arrivals[ticket]
        if (now := time.monotonic()) - arrived_at > _LONG_WAIT_SECONDS:
            self._calm_at = now + _CALM_AFTER_SECONDS

    def leave(self) -> None:
        self._places.release()

    @property
    def is_overloaded(self) -> bool:
        now = time.monotonic()
        return now - next(iter(self._arrivals.values()), now) > _OVERLOADED_SECONDS

    @property
    def is_crowded(self) -> bool:
        """Someone has lately had to queue."""
        return time.monotonic() < self._calm_at
