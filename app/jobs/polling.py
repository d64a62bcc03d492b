"""One look at the queue for all of a process's lanes.

pgqueuer wakes every lane for every new job, and each would then make four queries of its own.
"""

import asyncio
from datetime import timedelta
from typing import Any, NamedTuple

import asyncpg
import pgqueuer
from pgqueuer.adapters.persistence import qb
from pgqueuer.domain.settings import DBSettings

from app.db.tables import SHARED_SCHEMA
from app.jobs.catalog import Job

PRESUMED_DEAD_AFTER = timedelta(seconds=10)

_GATHERING_SECONDS = 0.002
_LOOK = """
    SELECT job,
        (SELECT min(execute_after) - now() FROM offhours.pgqueuer
         WHERE entrypoint = job AND status = 'queued') AS due_in,
        job IN (SELECT entrypoint FROM offhours.pgqueuer
                WHERE status = 'picked' AND heartbeat < now() - $2::interval) AS is_abandoned
    FROM unnest($1::text[]) AS job
"""
_BUILDERS: list[Any] = [
    builder(DBSettings(db_schema=SHARED_SCHEMA))
    for builder in (qb.QueryBuilderEnvironment, qb.QueryQueueBuilder, qb.QuerySchedulerBuilder)
]


class _Seen(NamedTuple):
    due_in: timedelta | None
    """Until its first queued job is due."""
    is_abandoned: bool


class SharedQueries(pgqueuer.Queries):
    def __init__(self, connection: asyncpg.Connection) -> None:
        super().__init__(pgqueuer.AsyncpgDriver(connection), *_BUILDERS)
        self._seen: dict[str, _Seen] = {}
        self._next_look: asyncio.Task[None] | None = None

    async def dequeue(self, batch_size: int, entrypoints: Any, *more: Any, **named: Any) -> Any:
        if self._next_look is None:
            self._next_look = asyncio.create_task(self._look())
        await asyncio.shield(self._next_look)
        is_any_abandoned = any(self._seen[job].is_abandoned for job in entrypoints)
        if is_any_abandoned or await self.eligible_queued_work(entrypoints):
            return await super().dequeue(batch_size, entrypoints, *more, **named)
        return []

    async def queued_work(self, entrypoints: Any) -> int:
        return len(self._waits(entrypoints))

    async def eligible_queued_work(self, entrypoints: Any) -> int:
        return sum(wait <= timedelta() for wait in self._waits(entrypoints))

    async def next_deferred_eta(self, entrypoints: Any) -> timedelta | None:
        return min(self._waits(entrypoints), default=None)

    def _waits(self, jobs: list[str]) -> list[timedelta]:
        return [wait for job in jobs if (wait := self._seen[job].due_in) is not None]

    async def _look(self) -> None:
        """Query the queue once for all waiting lanes.

        A lane joins only a query that has not been sent, so it cannot miss the job that woke it.
        """
        await asyncio.sleep(_GATHERING_SECONDS)
        self._next_look = None

        rows: Any = await self.driver.fetch(_LOOK, [job.value for job in Job], PRESUMED_DEAD_AFTER)
        self._seen = {row["job"]: _Seen(row["due_in"], row["is_abandoned"]) for row in rows}
