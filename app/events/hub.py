"""One listener for each process, which reads each event once and hands it to its subscribers."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Literal

import structlog
from pydantic_core import from_json

from app.events import log as event_log
from app.events.schemas import HEARD_BY_CONVERSATIONS, Audience, Event
from app.kit.logs import describe
from app.kit.tasks import running, wait_for_event
from app.runtime import Runtime

log = structlog.get_logger()

_CHANNEL = "offhours_events"
_BATCH = 500
_BACKLOG = 2_000
# NOTIFY is only a hint: the log is read this often even without one.
_POLL_SECONDS = 1
_POLL_SECONDS_UNHEARD = 0.05


class Subscription:
    def __init__(self) -> None:
        self._events: deque[Event] = deque()
        self._arrived = asyncio.Event()
        self._overflowed = False

    def offer(self, event: Event) -> None:
        if len(self._events) >= _BACKLOG:
            self._events.clear()
            self._overflowed = True
        self._events.append(event)
        self._arrived.set()

    async def take(self, seconds: float | None) -> list[Event] | None:
        """Wait that long at most. None means that some were dropped: read the log to catch up."""
        if seconds is None:
            await self._arrived.wait()
        elif not self._arrived.is_set():
            timer = asyncio.get_running_loop().call_later(seconds, self._arrived.set)
            try:
                await self._arrived.wait()
            finally:
                timer.cancel()
        self._arrived.clear()
        taken = None if self._overflowed else list(self._events)
        self._events.clear()
        self._overflowed = False
        return taken


class Hub:
    def __init__(self, runtime: Runtime) -> None:
        self.database = runtime.database
        self._own_events = runtime.own_events
        self._snapshots = runtime.snapshots
        self._subscriptions: dict[str | None, dict[str | None, set[Subscription]]] = {}
        self._hint = asyncio.Event()
        self._last_id = 0
        self.streams: Counter[Audience] = Counter()
        self._is_listening = False
        self._editions: dict[str, object] = {}

    def edition(self, subject: Literal["roles", "webhooks"]) -> object:
        """The same object for as long as the database reports no change to the subject."""
        return self._editions.setdefault(subject, object()) if self._is_listening else object()

    def note_change(self, subject: Literal["roles", "webhooks"]) -> None:
        """Drop this process's cache now. The next request may come before the notification."""
        self._editions.pop(subject, None)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._last_id = (await event_log.read_bounds(self.database)).last_id
        async with running(self._keep_listening()), running(self._keep_reading()):
            yield

    @contextmanager
    def counting_stream(self, audience: Audience) -> Iterator[None]:
        self.streams[audience] += 1
        try:
            yield
        finally:
            self.streams[audience] -= 1
            if not self.streams[audience]:
                del self.streams[audience]

    @contextmanager
    def subscribe(self, audience: Audience) -> Iterator[Subscription]:
        subscription = Subscription()
        by_conversation = self._subscriptions.setdefault(audience.persona_id, {})
        group = by_conversation.setdefault(audience.conversation_id, set())
        group.add(subscription)
        try:
            yield subscription
        finally:
            group.remove(subscription)
            if not group:
                del by_conversation[audience.conversation_id]
            if not by_conversation:
                del self._subscriptions[audience.persona_id]

    async def _keep_listening(self) -> None:
        while self.database.can_listen:
            try:
                await self._listen()
            except Exception as error:
                log.warning("listener.disconnected", error=describe(error))
            await asyncio.sleep(0.5)

    async def _listen(self) -> None:
        connection = await self.database.connect_directly()
        try:
            await connection.execute("SET application_name = 'offhours events'")
            lost = asyncio.Event()
            connection.add_termination_listener(lambda _: lost.set())
            await connection.add_listener(_CHANNEL, self._on_notify)
            self._editions.clear()
            self._is_listening = True
            self._hint.set()
            while not await wait_for_event(lost, 10):
                await connection.execute("SELECT 1", timeout=5)
        finally:
            self._is_listening = False
            connection.terminate()

    def _on_notify(self, _connection: object, _pid: int, _channel: str, hint: str) -> None:
        """A hint names a subject that changed, or gives a batch's first id and its name."""
        first, _, name = hint.partition(" ")
        if not first.isdecimal():
            self._editions.pop(hint, None)
        elif (batch := self._own_events.pop(name, None)) and int(first) == self._last_id + 1:
            for fields in from_json(batch):
                self._hand_out(Event.of(fields | {"id": self._last_id + 1}))
        elif int(first) > self._last_id:
            self._hint.set()

    async def _keep_reading(self) -> None:
        seconds = _POLL_SECONDS if self.database.can_listen else _POLL_SECONDS_UNHEARD
        while True:
            await wait_for_event(self._hint, seconds)
            self._hint.clear()
            try:
                found = await event_log.read_newest(self.database, self._last_id, _BATCH)
            except Exception as error:
                log.warning("events.unreadable", error=describe(error))
                continue
            for event in found:
                if event.id > self._last_id:
                    self._forget_if_outdated(event)
                    self._hand_out(event)
            if len(found) == _BATCH:
                self._hint.set()

    def _forget_if_outdated(self, event: Event) -> None:
        """Another process has changed the conversation, so a snapshot's check would fail."""
        key = (event.persona_id, event.conversation_id)
        if (snapshot := self._snapshots.get(key)) and snapshot.as_of < event.at:
            self._snapshots.pop(key, None)

    def _hand_out(self, event: Event) -> None:
        self._last_id, audience = event.id, event.audience
        by_conversation = self._subscriptions.get(audience.persona_id, {})
        groups = [*self._subscriptions.get(None, {}).values()]
        if audience.conversation_id is None and event.type in HEARD_BY_CONVERSATIONS:
            groups += by_conversation.values()
        elif audience.conversation_id in by_conversation:
            groups.append(by_conversation[audience.conversation_id])
        for group in groups:
            for subscription in group:
                subscription.offer(event)
