"""The log as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing, suppress

from sse_starlette import EventSourceResponse, ServerSentEvent
from sse_starlette.sse import SendTimeoutError
from starlette.types import Receive, Scope, Send

from app.events import log
from app.events.following import Follower
from app.events.heartbeat import Heartbeat
from app.events.hub import Subscription
from app.events.listeners import Listener
from app.events.schemas import Event
from app.kit.errors import TooManyError, UnavailableError

_EVENTS_A_WRITE = 16
_RECONNECT_MILLISECONDS = 1000
_CHECK_PERMIT_SECONDS = 5


class EventStream(EventSourceResponse):
    def __init__(self, listener: Listener, cursor: int) -> None:
        self._runtime, self._hub, self._audience = listener.runtime, listener.hub, listener.audience
        self._wanted, self._permit = listener.wanted, listener.permit
        self._counted_as = listener.counted_as or listener.audience
        patience = self._runtime.config.stalled_reader_seconds
        super().__init__(self._frames(cursor), ping=0, send_timeout=patience)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._check_limits()
        self._send = send
        with (
            self._hub.counting_stream(self._counted_as),
            self._runtime.metrics.streams.track_inprogress(),
            # A reader that has stopped reading is dropped. It can resume from its last id.
            suppress(SendTimeoutError),
        ):
            await super().__call__(scope, receive, send)

    def _check_limits(self) -> None:
        config, streams = self._runtime.config, self._hub.streams
        if streams.total() >= config.max_streams:
            message = f"This server has its limit of {config.max_streams} streams open."
            raise TooManyError("too_many_streams", message)
        most = config.max_streams_per_conversation
        if self._counted_as.conversation_id and streams[self._counted_as] >= most:
            raise TooManyError(
                "too_many_streams", f"A conversation may have {most} streams at most."
            )

    async def _frames(self, cursor: int) -> AsyncIterator[bytes]:
        # When the database is away, a clean end makes a client reconnect and resume.
        with (
            suppress(UnavailableError),
            self._hub.subscribe(self._audience) as subscription,
            closing(Heartbeat(self._send)),
        ):
            async for events in self._follow(subscription, cursor):
                for first in range(0, len(events), _EVENTS_A_WRITE):
                    yield b"".join(map(_encode, events[first : first + _EVENTS_A_WRITE]))

    async def _follow(self, subscription: Subscription, cursor: int) -> AsyncIterator[list[Event]]:
        """A disconnect cancels this at any await, so its database reads are shielded."""
        bounds = await asyncio.shield(log.read_bounds(self._hub.database))
        yield [self._marker("stream.ready", cursor)]
        if not bounds.can_resume(cursor):
            cursor = min(max(cursor, bounds.pruned_id), bounds.last_id)
            yield [self._marker("stream.reset", cursor)]

        is_behind = cursor < bounds.last_id
        follower = Follower(self._hub, self._audience, subscription, cursor, is_behind)
        final = None
        while final is None:
            new = await follower.next_batch(self._seconds_to_wait())
            final = await asyncio.shield(self._permit.final_events(new)) if self._permit else None
            batch = new if final is None else final
            yield await log.sift(self._hub.database, batch, self._wanted)

    def _seconds_to_wait(self) -> float | None:
        return min(self._permit.seconds_left, _CHECK_PERMIT_SECONDS) if self._permit else None

    def _marker(self, type_: str, cursor: int) -> Event:
        now = self._runtime.clocks.story.now()
        return Event.of({"id": cursor, "type": type_, "at": now, "data": {}} | vars(self._audience))


def _encode(event: Event) -> bytes:
    retry = _RECONNECT_MILLISECONDS if event.type == "stream.ready" else None
    data = event.model_dump_json()
    return ServerSentEvent(data, event=event.type, id=str(event.id), retry=retry).encode()


async def open_stream(listener: Listener, after: int | None) -> EventStream:
    # "Now" is fixed before the headers go out: a client may act as soon as it has them.
    cursor = (await log.read_bounds(listener.hub.database)).last_id if after is None else after
    return EventStream(listener, cursor)
