"""Following a stream through restarts, proxy errors and silent connections."""

import asyncio
import random
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import cast

import httpx
from httpx_sse import aconnect_sse

from offhours_client.errors import ApiError, UnreachableError
from offhours_client.transport import Transport, check
from offhours_client.types import Event

# The server sends a heartbeat every 15 seconds, so this much silence is a dead connection.
_SILENCE = httpx.Timeout(10, read=45)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5


async def follow(
    transport: Transport,
    path: str,
    after: int | None,
    on_disconnect: Callable[[], None] | None,
    only: Sequence[str] = (),
) -> AsyncGenerator[Event, None]:
    """Each event once, in order, with a `stream.ready` at the start of each connection."""
    pause = _FIRST_PAUSE
    while True:
        headers = transport.headers | ({} if after is None else {"Last-Event-ID": str(after)})
        try:
            async with aconnect_sse(
                transport.http,
                "GET",
                transport.url + path,
                headers=headers,
                timeout=_SILENCE,
                params={"types": only},
            ) as source:
                if not source.response.is_success:
                    await source.response.aread()
                    check(source.response)
                async for frame in source.aiter_sse():
                    if frame.data:
                        event = cast(Event, frame.json())
                        after, pause = event["id"], _FIRST_PAUSE
                        yield event
        except (httpx.TransportError, UnreachableError):
            pass
        except ApiError as error:
            if error.status < 500 and error.status not in (408, 429):
                raise
        if on_disconnect:
            on_disconnect()
        await asyncio.sleep(pause * random.uniform(0.5, 1))
        pause = min(pause * 2, _LONGEST_PAUSE)
