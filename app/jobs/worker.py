"""Running queued jobs and chores until told to stop."""

import asyncio
import json
import logging
import random
from collections.abc import AsyncIterator, Callable, Hashable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial
from weakref import WeakValueDictionary

import asyncpg
import pgqueuer
import structlog

from app.db.database import Database
from app.jobs import queue
from app.jobs.alarms import GRACE_SECONDS
from app.jobs.catalog import Chore, Handler, Job, Lane
from app.jobs.polling import PRESUMED_DEAD_AFTER, SharedQueries
from app.kit.logs import describe
from app.kit.tasks import running, wait_for_event

log = structlog.get_logger()

_SLOTS = {
    Lane.QUICK: 40,
    Lane.BACKGROUND: 8,
    Lane.LEARNING: 16,
    Lane.SENSES: 16,
    Lane.SCREENING: 16,
    Lane.IMPORTS: 2,
}
_TIMES_TO_GIVE_WAY = 7
_POLL = timedelta(seconds=1)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """pgqueuer logs every write that it tries on a closed connection. We log the loss once."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncpg.InterfaceError))


logging.getLogger("pgqueuer").addFilter(_is_worth_logging)


class JobFailedError(Exception):
    """Stands in for a handler's exception, whose text pgqueuer would store and log."""


class _SameJobs:
    """Jobs with the same name and ids run one at a time, and only one of them waits.

    The one that waits starts after any later duplicate was queued, so it does that one's work too.
    """

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._waiting: set[Hashable] = set()

    async def run(self, key: Hashable, work: Handler) -> None:
        if key in self._waiting:
            return
        lock = self._locks.setdefault(key, asyncio.Lock())
        self._waiting.add(key)
        try:
            await lock.acquire()
        finally:
            self._waiting.remove(key)
        try:
            await work()
        finally:
            lock.release()


class Worker:
    def __init__(
        self,
        database: Database,
        handlers: Mapping[Job, Handler],
        chores: Sequence[Chore],
        is_busy: Callable[[], bool],
    ) -> None:
        self._database = database
        self._connection: asyncpg.Connection | None = None
        self._connecting = asyncio.Lock()
        self._handlers = handlers
        self._chores = [*chores, Chore(60, partial(queue.prune_log, database))]
        self._is_busy = is_busy
        self._stopping = asyncio.Event()
        self._same_jobs = _SameJobs()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        lanes = [asyncio.create_task(self._keep_serving(lane)) for lane in _SLOTS]
        chores = [asyncio.create_task(self._repeat(chore)) for chore in self._chores]
        try:
            yield
        finally:
            self._stopping.set()
            for chore in chores:
                chore.cancel()
            await asyncio.gather(*lanes, *chores, return_exceptions=True)
            if self._connection:
                self._connection.terminate()

    async def _repeat(self, chore: Chore) -> None:
        while True:
            try:
                await chore.run()
            except Exception:
                log.exception("chore.failed")
            await asyncio.sleep(chore.every_seconds)

    async def _keep_serving(self, lane: Lane) -> None:
        """pgqueuer does not reconnect, so a lost connection gets a new manager."""
        while not self._stopping.is_set():
            try:
                await self._serve(lane)
            except Exception as error:
                log.warning("queue.disconnected", lane=lane.name, error=describe(error))
                await wait_for_event(self._stopping, 1)

    async def _serve(self, lane: Lane) -> None:
        # The lanes share a connection, because Postgres wakes every listener for every NOTIFY.
        async with self._connecting:
            if self._connection is None or self._connection.is_closed():
                self._connection = await self._database.connect_directly()
                self._queries = SharedQueries(self._connection)
            connection, manager = self._connection, pgqueuer.QueueManager(self._queries)
        for job in self._handlers:
            if job.lane is lane:
                self._register(manager, job)
        try:
            async with running(self._pass_on_stop(manager)):
                await manager.run(
                    dequeue_timeout=_POLL,
                    batch_size=min(_SLOTS[lane] // 2, 20),
                    max_concurrent_tasks=_SLOTS[lane],
                    shutdown_on_listener_failure=self._database.can_listen,
                    heartbeat_timeout=PRESUMED_DEAD_AFTER,
                    log_aggregation_interval=timedelta(),
                )
        except Exception:
            connection.terminate()  # For every lane. The first to come back opens another.
            raise

    async def _pass_on_stop(self, manager: pgqueuer.QueueManager) -> None:
        await self._stopping.wait()
        manager.shutdown.set()

    def _register(self, manager: pgqueuer.QueueManager, job: Job) -> None:
        retrying = partial(pgqueuer.DatabaseRetryEntrypointExecutor, max_attempts=20)

        @manager.entrypoint(job.value, on_failure="hold", executor_factory=retrying)
        async def entrypoint(queued: pgqueuer.Job) -> None:
            # pgqueuer deletes a job that is cancelled, so a stop hands it back instead.
            async with (
                running(self._handle(job, json.loads(queued.payload or b"{}"))) as work,
                running(self._run_out_of_time()) as out_of_time,
            ):
                await asyncio.wait((work, out_of_time), return_when=asyncio.FIRST_COMPLETED)
                if not work.done():
                    raise pgqueuer.RetryRequested(delay=timedelta(), reason="the worker stopped")
                work.result()

    async def _run_out_of_time(self) -> None:
        await self._stopping.wait()
        await asyncio.sleep(GRACE_SECONDS)

    async def _handle(self, job: Job, ids: dict[str, str]) -> None:
        # Learning gives way to replies, but only for about five seconds, or it might never run.
        for _ in range(_TIMES_TO_GIVE_WAY if job.lane is Lane.LEARNING else 0):
            if self._is_busy():
                await asyncio.sleep(random.uniform(0.5, 1))
        try:
            work = partial(self._handlers[job], **ids)
            if job.lane is Lane.QUICK:
                return await self._same_jobs.run((job, *ids.items()), work)
            return await work()
        except Exception as error:
            log.exception("job.failed", job=job, **ids)
            cause = describe(error)
        raise JobFailedError(cause)
