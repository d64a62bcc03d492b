"""Sharing an endpoint between people who are waiting and work that can wait."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field


@dataclass
class _Lane:
    limit: int
    running: int = 0
    waiting: deque[asyncio.Future[None]] = field(default_factory=deque)


class ModelGate:
    """Caps concurrent calls. Foreground calls go first, and one slot is kept for them."""

    def __init__(self, limit: int) -> None:
        if limit < 1:
            raise ValueError("A gate needs at least one slot.")
        self._limit = limit
        self._foreground = _Lane(limit)
        self._background = _Lane(max(1, limit - 1))

    @asynccontextmanager
    async def slot(self, *, background: bool = False) -> AsyncIterator[None]:
        lane = self._background if background else self._foreground
        admission = asyncio.get_running_loop().create_future()
        lane.waiting.append(admission)
        self._admit()
        try:
            await admission
            yield
        finally:
            # A caller cancelled just after its admission holds a slot too.
            if admission.done() and not admission.cancelled():
                lane.running -= 1
                self._admit()

    def _admit(self) -> None:
        for lane in (self._foreground, self._background):
            while lane.waiting and self._running < lane.limit:
                admission = lane.waiting.popleft()
                if not admission.cancelled():
                    lane.running += 1
                    admission.set_result(None)

    @property
    def _running(self) -> int:
        return self._foreground.running + self._background.running
