"""Following the log: first what was missed, then what happens."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from sse_starlette import EventSourceResponse, ServerSentEvent
from sse_starlette.sse import SendTimeoutError
from starlette.types import Receive, Scope, Send

from app.events import log
from app.events.hub import Hub, Subscription
from app.events.passes import Pass, check_stream_limits
from app.events.schemas import Audience, Event
from app.kit.errors import UnavailableError
from app.runtime import Runtime
from app.web.tokens import Grant

_PAGE = 500
_EVENTS_A_WRITE = 16
_RECONNECT_MILLISECONDS = 1000
_CHECK_PASS_SECONDS = 5
_HEARTBEAT_SECONDS = 15
# A comment with no blank line after it, which httpx-sse would turn into an empty event.
_HEARTBEAT = b": ping\r\n"


class EventStream(EventSourceResponse):
    def __init__(
        self, runtime: Runtime, hub: Hub, audience: Audience, cursor: int, grant: Grant | None
    ) -> None:
        self._runtime, self._hub, self._audience = runtime, hub, audience
        self._pass = Pass(runtime, grant) if grant else None
        # The library's own heartbeats come all at once for streams that opened together.
        self._beat_at = time.monotonic() + _HEARTBEAT_SECONDS * random.random()
        super().__init__(
            self._frames(cursor), ping=0, send_timeout=runtime.policy.stalled_reader_seconds
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        check_stream_limits(self._runtime, self._hub, self._audience)
        with (
            self._hub.counting_stream(self._audience),
            self._runtime.metrics.streams.track_inprogress(),
            # A reader that has stopped reading is dropped. It can resume from its last id.
            suppress(SendTimeoutError),
        ):
            await super().__call__(scope, receive, send)

    async def _frames(self, cursor: int) -> AsyncIterator[bytes]:
        # When the database is away, a clean end makes a client reconnect and resume.
        with suppress(UnavailableError), self._hub.subscribe(self._audience) as subscription:
            async for events in self._follow(subscription, cursor):
                for first in range(0, len(events), _EVENTS_A_WRITE):
                    yield b"".join(map(_encode, events[first : first + _EVENTS_A_WRITE]))
                if time.monotonic() >= self._beat_at:
                    self._beat_at = time.monotonic() + _HEARTBEAT_SECONDS
                    yield _HEARTBEAT

    async def _follow(self, subscription: Subscription, cursor: int) -> AsyncIterator[list[Event]]:
        """It is subscribed before it reads, so that nothing falls between the two.

        A disconnect cancels the stream at any await. Shielded, a read still frees its connection.
        """
        database = self._hub.database
        bounds = await asyncio.shield(log.read_bounds(database))
        yield [self._marker("stream.ready", cursor)]
        if not bounds.can_resume(cursor):
            cursor = min(max(cursor, bounds.pruned_id), bounds.last_id)
            yield [self._marker("stream.reset", cursor)]

        is_behind = cursor < bounds.last_id
        while True:
            batch = None if is_behind else await subscription.take(self._seconds_to_wait())
            if batch is None:
                batch = await asyncio.shield(log.read(database, self._audience, cursor, _PAGE))
                is_behind = len(batch) == _PAGE
            new = [event for event in batch if event.id > cursor]
            parting = await asyncio.shield(self._pass.parting_events(new)) if self._pass else None
            if parting is not None:
                yield parting
                return
            cursor = new[-1].id if new else cursor
            yield new

    def _seconds_to_wait(self) -> float:
        # The loop's timers can ring a little early.
        seconds = self._beat_at - time.monotonic() + 0.01
        return min(seconds, self._pass.seconds_left, _CHECK_PASS_SECONDS) if self._pass else seconds

    def _marker(self, type_: str, cursor: int) -> Event:
        now = self._runtime.clocks.story.now()
        return Event(id=cursor, type=type_, at=now, data={}, **vars(self._audience))


def _encode(event: Event) -> bytes:
    retry = _RECONNECT_MILLISECONDS if event.type == "stream.ready" else None
    data = event.model_dump_json()
    return ServerSentEvent(data, event=event.type, id=str(event.id), retry=retry).encode()


async def open_stream(
    runtime: Runtime, hub: Hub, audience: Audience, after: int | None, grant: Grant | None = None
) -> EventStream:
    # "Now" is fixed before the headers go out: a client may act as soon as it has them.
    cursor = (await log.read_bounds(hub.database)).last_id if after is None else after
    return EventStream(runtime, hub, audience, cursor, grant)
