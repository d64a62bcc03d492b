"""Delivering one destination's events, for as long as this process holds its lease.

It sends first and writes down what it did a moment later, so a crash repeats a few deliveries and
loses none. Each conversation has a queue of its own, and waits only for its own failures.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import ClassVar, NamedTuple

from app.channels.courier.leases import Delivery, Lease, Ledger
from app.events import log as event_log
from app.events.following import Follower
from app.events.hub import Hub
from app.events.schemas import Audience, Event
from app.jobs.attempts import OvertakenError
from app.kit.errors import UnavailableError
from app.runtime import Runtime

MOST_AT_ONCE = 64

_WRITE_SECONDS = 0.25
_RENEW_SECONDS = 3
# After this an event is read again before it is sent, since it may have been erased.
_FRESH_SECONDS = 0.05
# Past this many, the rest wait in the event log.
_MOST_QUEUED = 20_000
_GIVE_UP_AFTER = timedelta(days=3)


class Outcome(NamedTuple):
    status: int | None = None
    error: str | None = None
    retry_after: float = 0
    is_final: bool = False
    """Trying again would not help."""
    ends_all: str | None = None
    """Why the destination is to be turned off."""


class Destination(ABC):
    """Where a courier takes events. To end the courier, it raises `OvertakenError`."""

    ledger: ClassVar[Ledger]
    longest_pause_seconds: ClassVar[float]

    def __init__(self, runtime: Runtime, hub: Hub, lease: Lease) -> None:
        self.runtime, self.hub, self.lease = runtime, hub, lease

    @abstractmethod
    async def keep_open(self) -> None:
        """It runs beside the deliveries, until it is cancelled."""

    @abstractmethod
    def wants(self, event: Event) -> bool: ...

    @abstractmethod
    async def send(self, event: Event) -> Outcome: ...


@dataclass
class _Parcel:
    delivery: Delivery
    event: Event | None = None
    read_at: float = 0


class Courier:
    def __init__(self, destination: Destination) -> None:
        self._to, self._lease = destination, destination.lease
        self._runtime, self._hub = destination.runtime, destination.hub
        self._cursor: int = self._lease.row.cursor
        self._edition: object = None
        self._queues: dict[Audience, deque[_Parcel]] = {}
        self._queued = 0
        self._unwritten: dict[int, Delivery] = {}
        self._slots = asyncio.Semaphore(MOST_AT_ONCE)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as self._tasks:
                self._tasks.create_task(self._to.keep_open())
                self._tasks.create_task(self._keep_writing())
                async for audience, delivery in self._lease.pending():
                    self._queue(audience, _Parcel(delivery))
                await self._keep_reading()
        except* OvertakenError:
            pass
        finally:
            with suppress(OvertakenError, UnavailableError):
                await self._write(keep_lease=False)

    async def _keep_reading(self) -> None:
        everyone = Audience()
        while True:
            with suppress(UnavailableError), self._hub.subscribe(everyone) as subscription:
                follower = Follower(self._hub, everyone, subscription, self._cursor, True)
                while self._queued < _MOST_QUEUED:
                    for event in filter(self._to.wants, await follower.next_batch(60)):
                        delivery = Delivery(event.id, self._runtime.clocks.wall.now())
                        self._unwritten[event.id] = delivery
                        self._queue(event.audience, _Parcel(delivery, event, time.monotonic()))
                    self._cursor = follower.cursor
            await asyncio.sleep(1)

    def _queue(self, audience: Audience, parcel: _Parcel) -> None:
        if audience not in self._queues:
            self._queues[audience] = deque()
            self._tasks.create_task(self._drain(audience, self._queues[audience]))
        elif self._queues[audience][0].delivery.attempts:
            parcel.event = None  # It will wait, and its id is enough to find it by.
        self._queues[audience].append(parcel)
        self._queued += 1

    async def _drain(self, audience: Audience, queue: deque[_Parcel]) -> None:
        while queue:
            delivery = queue[0].delivery
            if delivery.retry_at:
                await asyncio.sleep(
                    (delivery.retry_at - self._runtime.clocks.wall.now()).total_seconds()
                )
            try:
                async with self._slots:
                    await self._attempt(queue[0])
            except UnavailableError:
                await asyncio.sleep(1)
            if delivery.status != "pending":
                queue.popleft()
                self._queued -= 1
        del self._queues[audience]

    async def _attempt(self, parcel: _Parcel) -> None:
        runtime, delivery = self._runtime, parcel.delivery
        await self._notice_a_change()
        event, parcel.event = parcel.event, None
        if event is None or time.monotonic() - parcel.read_at > _FRESH_SECONDS:
            event = await event_log.find(runtime.database, delivery.event_id)
        if event is None:
            delivery.status, self._unwritten[delivery.event_id] = "failed", delivery
            return
        self._note(delivery, outcome := await self._to.send(event))
        if outcome.ends_all:
            await self._lease.change(enabled=False, reason=outcome.ends_all)
            raise OvertakenError
        if outcome.error:
            # Its slot stays taken, so a dead receiver costs only so many tries a second.
            await asyncio.sleep(min(runtime.retries.first_delay_seconds, 1))

    async def _notice_a_change(self) -> None:
        """Read the destination again if it may have changed. Most changes also end its lease."""
        if (edition := self._hub.edition("webhooks")) is not self._edition:
            await self._lease.reread()
            self._edition = edition

    def _note(self, delivery: Delivery, outcome: Outcome) -> None:
        now, back_off = self._runtime.clocks.wall.now(), self._runtime.retries.back_off
        delivery.attempts, delivery.attempted_at = delivery.attempts + 1, now
        delivery.response_status, delivery.error = outcome.status, outcome.error
        delivery.retry_at, self._unwritten[delivery.event_id] = None, delivery
        if outcome.error is None:
            delivery.status = "delivered"
        elif outcome.is_final or now - delivery.queued_at > _GIVE_UP_AFTER:
            delivery.status = "failed"
        else:
            longest = max(self._to.longest_pause_seconds, outcome.retry_after)
            delivery.retry_at = now + back_off(delivery.attempts, outcome.retry_after, longest)

    async def _keep_writing(self) -> None:
        written_at = time.monotonic()
        while True:
            await asyncio.sleep(_WRITE_SECONDS)
            with suppress(UnavailableError):
                await self._notice_a_change()
                if self._unwritten or time.monotonic() - written_at > _RENEW_SECONDS:
                    await self._write()
                    written_at = time.monotonic()

    async def _write(self, *, keep_lease: bool = True) -> None:
        taken, self._unwritten = self._unwritten, {}
        try:
            await self._lease.record(self._cursor, [*taken.values()], keep=keep_lease)
        except BaseException:
            self._unwritten = taken | self._unwritten
            raise
