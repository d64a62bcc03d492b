"""What keeps a proxy from closing a stream that has nothing to say.

sse-starlette's own heartbeat takes a task for each stream, and comes all at once for streams that
opened together. This one is a timer, and leaves the stream's own task asleep.
"""

import asyncio
import random

from starlette.types import Send

_EVERY_SECONDS = 15
# Beats that fall close together share one waking of the loop.
_TICK_SECONDS = 0.05
# A comment with no blank line after it, which httpx-sse would turn into an empty event.
_BEAT = {"type": "http.response.body", "body": b": ping\r\n", "more_body": True}


class Heartbeat:
    def __init__(self, send: Send) -> None:
        self._send, self._loop = send, asyncio.get_running_loop()
        self._sending: asyncio.Task[None] | None = None
        self._set_timer(_EVERY_SECONDS * random.random())

    def close(self) -> None:
        self._timer.cancel()
        if self._sending:
            self._sending.cancel()

    def _set_timer(self, seconds: float) -> None:
        at = self._loop.time() + seconds
        self._timer = self._loop.call_at(at - at % _TICK_SECONDS, self._ring)

    def _ring(self) -> None:
        self._sending = self._sending or self._loop.create_task(self._beat())
        self._set_timer(_EVERY_SECONDS)

    async def _beat(self) -> None:
        await self._send(_BEAT)
        self._sending = None
