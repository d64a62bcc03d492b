"""Adding jobs inside the caller's transaction."""

import json
from collections import Counter
from typing import Any

from sqlalchemy import ColumnElement, cast, column, exists, func, table, text
from sqlalchemy.dialects.postgresql import JSONB

from app.db.database import Database
from app.db.tables import SHARED_SCHEMA
from app.db.transaction import Transaction
from app.jobs.catalog import Job

# pgqueuer's own `enqueue` would take a round trip, where this shares the commit's.
_ADD = text("""
    INSERT INTO offhours.pgqueuer (priority, status, entrypoint, payload)
    SELECT 0, 'queued', * FROM unnest(CAST(:jobs AS text[]), CAST(:payloads AS bytea[]))
""")
# A worker locks its batch of jobs in an order of its own, so waiting for it could deadlock. A job
# that is passed over is ending anyway, or will find that its subject has gone.
_DELETE_MATCHING = text("""
    DELETE FROM offhours.pgqueuer WHERE id IN (
        SELECT id FROM offhours.pgqueuer
        WHERE convert_from(payload, 'UTF8')::jsonb @> CAST(:ids AS jsonb) FOR UPDATE SKIP LOCKED
    )
""")
_HAS = text("""
    SELECT EXISTS (SELECT FROM offhours.pgqueuer WHERE entrypoint = :job
                   AND convert_from(payload, 'UTF8')::jsonb = CAST(:ids AS jsonb))
""")
_DEPTHS = text("""
    SELECT entrypoint, CASE WHEN status <> 'queued' THEN status::text
                            WHEN execute_after <= now() THEN 'due' ELSE 'later' END, count(*)
    FROM offhours.pgqueuer GROUP BY 1, 2
""")
ANY_QUEUED = text("EXISTS (SELECT FROM offhours.pgqueuer WHERE status IN ('queued', 'picked'))")
_JOBS = table("pgqueuer", column("entrypoint"), column("payload"), schema=SHARED_SCHEMA)
_PAYLOAD = cast(func.convert_from(_JOBS.c.payload, "UTF8"), JSONB)
_PRUNE_LOG = text("DELETE FROM offhours.pgqueuer_log WHERE created < now() - interval '10 minutes'")


def enqueue(transaction: Transaction, job: Job, /, **ids: str) -> None:
    """Run `job` with `ids` as its arguments, if the transaction commits. A repeat adds nothing."""
    transaction.batch(_write).append((job, json.dumps(ids).encode()))


async def discard(transaction: Transaction, **ids: str) -> None:
    """Remove every job whose arguments include `ids`."""
    await transaction.execute(_DELETE_MATCHING, {"ids": json.dumps(ids)})


def holds(job: ColumnElement[str], ids: ColumnElement[Any]) -> ColumnElement[bool]:
    """Whether the queue has this job, in any state."""
    return exists().where(_JOBS.c.entrypoint == job, ids == _PAYLOAD)


def holds_any(job: Job, ids: ColumnElement[Any]) -> ColumnElement[bool]:
    """As `holds`, for any job of this name whose arguments include `ids`."""
    return exists().where(_JOBS.c.entrypoint == job.value, _PAYLOAD.contains(ids))


async def has(database: Database, job: Job, /, **ids: str) -> bool:
    return bool((await database.rows(_HAS, {"job": job.value, "ids": json.dumps(ids)}))[0][0])


async def depths(database: Database) -> Counter[tuple[str, str]]:
    """How many jobs of each name are in each state."""
    return Counter({(job, state): count for job, state, count in await database.rows(_DEPTHS)})


async def prune_log(database: Database) -> None:
    await database.rows(_PRUNE_LOG)


async def _write(transaction: Transaction, requests: list[tuple[Job, bytes]]) -> None:
    jobs, payloads = zip(*dict.fromkeys(requests), strict=True)
    transaction.write_later(_ADD, {"jobs": jobs, "payloads": payloads})
