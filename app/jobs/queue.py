"""Adding jobs inside the caller's transaction."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

import asyncpg
from pgqueuer import AsyncpgDriver, Queries
from pgqueuer.adapters.persistence import qb
from pgqueuer.domain.settings import DBSettings
from sqlalchemy import text

from app.db.engine import Database
from app.db.tables import SHARED_SCHEMA
from app.db.transaction import Transaction
from app.jobs.catalog import Job
from app.jobs.timers import Timers
from app.kit.clock import Clock

_TIMER_HORIZON = timedelta(minutes=2)

_DELETE_MATCHING = text(
    "DELETE FROM offhours.pgqueuer"
    " WHERE convert_from(payload, 'UTF8')::jsonb @> CAST(:ids AS jsonb)"
)
_DEPTHS = text("""
    SELECT entrypoint, CASE WHEN status <> 'queued' THEN status::text
                            WHEN execute_after <= now() THEN 'due' ELSE 'later' END, count(*)
    FROM offhours.pgqueuer GROUP BY 1, 2
""")
_PRUNE_LOG = text("DELETE FROM offhours.pgqueuer_log WHERE created < now() - interval '10 minutes'")


@dataclass(frozen=True)
class _Request:
    job: Job
    at: datetime
    ids: dict[str, str]


class JobQueue:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self.timers = Timers(clock)

    def enqueue(
        self, transaction: Transaction, job: Job, at: datetime | None = None, /, **ids: str
    ) -> None:
        """Run `job` with `ids` as its arguments, if the transaction commits."""
        batch = transaction.batch(self._write)
        request = _Request(job, at or self._clock.now(), ids)
        if request not in batch:
            batch.append(request)

    async def enqueue_once(
        self, transaction: Transaction, jobs: Mapping[str, tuple[Job, dict[str, str]]]
    ) -> None:
        """Queue each job now, unless one with the same key is already waiting or running."""
        if keys := sorted(jobs):
            await queries(await transaction.connection()).enqueue(
                [jobs[key][0].value for key in keys],
                [json.dumps(jobs[key][1]).encode() for key in keys],
                [0] * len(keys),
                dedupe_key=[*keys],
                on_conflict="skip",
            )

    async def discard(self, transaction: Transaction, **ids: str) -> None:
        """Remove every job whose arguments include `ids`."""
        await transaction.execute(_DELETE_MATCHING, {"ids": json.dumps(ids)})

    async def depths(self) -> dict[tuple[str, str], int]:
        """How many jobs of each name are in each state."""
        depths = {
            (job.value, state): 0 for job in Job for state in ("due", "later", "picked", "failed")
        }
        return depths | {(job, state): n for job, state, n in await self._database.rows(_DEPTHS)}

    async def prune_log(self) -> None:
        async with self._database.transaction() as transaction:
            await transaction.execute(_PRUNE_LOG)

    async def _write(self, transaction: Transaction, requests: list[_Request]) -> None:
        now = self._clock.now()
        queued = []
        for request in requests:
            if (
                request.job.is_punctual
                and self.timers.is_running
                and request.at - now < _TIMER_HORIZON
            ):
                transaction.after_commit(self.timers.prepare(request.job, request.ids, request.at))
            else:
                queued.append(request)
        if queued:
            await queries(await transaction.connection()).enqueue(
                [request.job.value for request in queued],
                [json.dumps(request.ids).encode() for request in queued],
                [0] * len(queued),
                [max(request.at - now, timedelta()) for request in queued],
            )


def queries(connection: asyncpg.Connection) -> Queries:
    return Queries(AsyncpgDriver(connection), *_query_builders())


@cache
def _query_builders() -> tuple[
    qb.QueryBuilderEnvironment, qb.QueryQueueBuilder, qb.QuerySchedulerBuilder
]:
    settings = DBSettings(db_schema=SHARED_SCHEMA)
    return (
        qb.QueryBuilderEnvironment(settings),
        qb.QueryQueueBuilder(settings),
        qb.QuerySchedulerBuilder(settings),
    )
