"""Following the log: first what was missed, then what happens."""

import asyncio
from collections.abc import AsyncIterator

from sse_starlette import EventSourceResponse, ServerSentEvent

from app.events import log
from app.events.hub import Hub
from app.events.schemas import Audience, Event
from app.kit.clock import Clock
from app.kit.errors import UnavailableError

HEARTBEAT_SECONDS = 15

_PAGE = 500
_STALLED_READER_SECONDS = 30
_RECONNECT_MILLISECONDS = 1000


class _Heartbeat(ServerSentEvent):
    """A comment with no blank line after it, which httpx-sse would turn into an empty event."""

    def encode(self) -> bytes:
        return b": ping\r\n"


async def stream_response(
    hub: Hub, clock: Clock, audience: Audience, after: int | None
) -> EventSourceResponse:
    # "Now" is fixed before the headers go out: a client may act as soon as it has them.
    cursor = (await log.read_bounds(hub.database)).last_id if after is None else after

    async def frames() -> AsyncIterator[ServerSentEvent]:
        try:
            async for event in _follow(hub, clock, audience, cursor):
                retry = _RECONNECT_MILLISECONDS if event.type == "stream.ready" else None
                yield ServerSentEvent(
                    event.model_dump_json(), event=event.type, id=str(event.id), retry=retry
                )
        except UnavailableError:
            # A clean end makes a client reconnect and resume.
            return

    return EventSourceResponse(
        frames(),
        ping=HEARTBEAT_SECONDS,
        ping_message_factory=_Heartbeat,
        send_timeout=_STALLED_READER_SECONDS,
    )


async def _follow(hub: Hub, clock: Clock, audience: Audience, cursor: int) -> AsyncIterator[Event]:
    def marker(type_: str, cursor: int) -> Event:
        return Event(id=cursor, type=type_, at=clock.now(), data={}, **vars(audience))

    # Subscribe before reading, so that nothing falls between the two. A disconnect cancels the
    # stream at any await; shielded, a read still ends and frees its connection.
    with hub.subscribe(audience) as subscription:
        bounds = await asyncio.shield(log.read_bounds(hub.database))
        yield marker("stream.ready", cursor)
        if not bounds.can_resume(cursor):
            cursor = min(max(cursor, bounds.pruned_id), bounds.last_id)
            yield marker("stream.reset", cursor)

        is_behind = cursor < bounds.last_id
        while True:
            batch = None if is_behind else await subscription.take()
            if batch is None:
                batch = await asyncio.shield(log.read(hub.database, audience, cursor, _PAGE))
                is_behind = len(batch) == _PAGE
            for event in batch:
                if event.id > cursor:
                    cursor = event.id
                    yield event
