"""Who goes first when the pool is crowded: bubbles that are due, then the rest, then upkeep."""

import asyncio
import random
import time

_LONG_WAIT_SECONDS = 0.05
_CALM_AFTER_SECONDS = 0.5
_LONGEST_WAIT_FOR_CALM = 5


class Turnstile:
    """Work that is not urgent passes here, which keeps a third of the pool free for what is."""

    def __init__(self, pool_size: int) -> None:
        self._places = asyncio.Semaphore(pool_size - pool_size // 3)
        self._calm_at = 0.0

    async def enter(self) -> None:
        arrived_at = time.monotonic()
        await self._places.acquire()
        if (now := time.monotonic()) - arrived_at > _LONG_WAIT_SECONDS:
            self._calm_at = now + _CALM_AFTER_SECONDS

    def leave(self) -> None:
        self._places.release()

    async def wait_for_calm(self) -> None:
        """Give way while others have to queue, but only for a while."""
        deadline = time.monotonic() + _LONGEST_WAIT_FOR_CALM
        while (left := min(self._calm_at, deadline) - time.monotonic()) > 0:  # noqa: ASYNC110
            # Those who gave way must not all start together.
            await asyncio.sleep(left + random.uniform(0, _CALM_AFTER_SECONDS))
