"""Claims on model work outside a turn. For a persona's own, hold the space exclusively."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import ClassVar, Self

from sqlalchemy import Column, ForeignKey, Integer, Table, Text, cast, func, select
from sqlalchemy.dialects.postgresql import JSONB, insert

from app.adapters.ports import ModelError
from app.db.connections import Row
from app.db.tables import Timestamp, delete_unheld, shared_metadata
from app.jobs import queue
from app.jobs.attempts import OvertakenError
from app.jobs.catalog import Alarm, Chore, Handler, Job
from app.kit.ids import new_id
from app.registry import usage
from app.registry.models import personas
from app.registry.spaces import Access, Space, open_space, unless_erased
from app.runtime import Runtime

claims = Table(
    "claims",
    shared_metadata,
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), primary_key=True),
    Column("job", Text, primary_key=True),
    Column("arguments", Text, primary_key=True),
    Column("token", Text, nullable=False, unique=True),
    Column("attempts", Integer, nullable=False),
    Column("retry_at", Timestamp),
)

_NEW = insert(claims)
_TAKE = _NEW.on_conflict_do_update(
    index_elements=claims.primary_key,
    set_={"token": _NEW.excluded.token, "attempts": claims.c.attempts + 1, "retry_at": None},
).returning(claims.c.attempts)
_WAIT = _NEW.on_conflict_do_update(
    index_elements=claims.primary_key,
    set_={"token": _NEW.excluded.token, "retry_at": _NEW.excluded.retry_at},
)
_JOB_IDS = cast(claims.c.arguments, JSONB).concat(
    func.jsonb_build_object(cast("persona_id", Text), claims.c.persona_id)
)
_DROP_ABANDONED = delete_unheld(
    claims, claims.c.retry_at.is_(None), ~queue.holds(claims.c.job, _JOB_IDS)
).returning(claims)

Fail = Callable[[Space, str], Awaitable[None]]


@dataclass(frozen=True)
class JobClaim:
    runtime: Runtime
    persona_id: str
    token: str
    attempts: int
    fail: Fail | None

    access: ClassVar[Access] = "exclusive"

    @classmethod
    async def take(cls, space: Space, job: Job, fail: Fail | None, **ids: str) -> Self:
        """Whoever held it before has lost it. `fail` records the reason for giving up."""
        persona_id, token = space.persona.id, new_id("claim")
        row = {"persona_id": persona_id, "job": job, "arguments": json.dumps(ids), "token": token}
        attempts = await space.transaction.scalar(_TAKE, row | {"attempts": 1})
        return cls(space.runtime, persona_id, token, attempts, fail)

    @asynccontextmanager
    async def still_ours(
        self, *, is_last_step: bool = True, access: Access | None = None
    ) -> AsyncIterator[Space]:
        async with open_space(self.runtime, self.persona_id, access or self.access) as space:
            ours = claims.delete() if is_last_step else claims.update().values(retry_at=None)
            if not await space.transaction.execute(ours.where(claims.c.token == self.token)):
                raise OvertakenError
            yield space

    async def put_off(self, error: ModelError, delay: timedelta) -> None:
        async with self.still_ours(is_last_step=False) as space:
            usage.record(space)
            ours = claims.update().where(claims.c.token == self.token)
            await space.transaction.execute(ours.values(retry_at=space.now + delay))
            space.set_timer(Job.RETRY, space.now + delay, token=self.token)

    async def give_up(self, error: ModelError) -> None:
        async with self.still_ours() as space:
            usage.record(space)
            if self.fail:
                await self.fail(space, str(error))

    async def count_afresh(self) -> None:
        ours = claims.update().where(claims.c.token == self.token)
        await self.runtime.database.rows(ours.values(attempts=0))


class MessageClaim(JobClaim):
    """On one message, so it need not have the persona to itself."""

    access = "write"


async def wait_to_take(space: Space, job: Job, delay: timedelta, **ids: str) -> None:
    """Run the job again after `delay`. It counts as no attempt."""
    token, at = new_id("claim"), space.now + delay
    row = {"persona_id": space.persona.id, "job": job, "arguments": json.dumps(ids)}
    await space.transaction.execute(_WAIT, row | {"token": token, "attempts": 0, "retry_at": at})
    space.set_timer(Job.RETRY, at, token=token)


async def start_afresh(space: Space, job: Job) -> None:
    """An attempt that is under way is dropped, and the count begins again."""
    await space.transaction.execute(claims.delete().filter_by(persona_id=space.persona.id, job=job))
    space.enqueue(job)


async def discard(space: Space, **ids: str) -> None:
    """Drop every claim whose arguments include `ids`."""
    ours = claims.delete().filter_by(persona_id=space.persona.id)
    await space.transaction.execute(ours.where(cast(claims.c.arguments, JSONB).contains(ids)))


async def restart_if_under_way(space: Space, job: Job) -> None:
    ours = claims.delete().filter_by(persona_id=space.persona.id, job=job)
    for (arguments,) in await space.transaction.rows(ours.returning(claims.c.arguments)):
        space.enqueue(job, **json.loads(arguments))


async def enqueue_unless_under_way(space: Space, job: Job) -> None:
    if not await _attempts(space, job):
        space.enqueue(job)


async def has_failed(space: Space, job: Job) -> bool:
    """It is still being tried, but its first attempt failed."""
    claim = await _attempts(space, job)
    return claim is not None and (claim.attempts > 1 or claim.retry_at is not None)


async def _attempts(space: Space, job: Job) -> Row | None:
    ours = select(claims.c.attempts, claims.c.retry_at).filter_by(
        persona_id=space.persona.id, job=job
    )
    return await space.transaction.first(ours)


@unless_erased
async def retry(runtime: Runtime, persona_id: str, token: str) -> None:
    async with open_space(runtime, persona_id, "write") as space:
        due = claims.update().where(claims.c.token == token, claims.c.retry_at <= space.now)
        for row in await space.transaction.rows(due.values(retry_at=None).returning(claims)):
            space.enqueue(Job(row.job), **json.loads(row.arguments))


async def restart_abandoned(runtime: Runtime) -> None:
    """A run that was overtaken ends its job, which leaves none if the run that took over dies."""
    async with runtime.database.transaction() as transaction:
        for row in await transaction.rows(_DROP_ABANDONED):
            ids = json.loads(row.arguments)
            queue.enqueue(transaction, Job(row.job), persona_id=row.persona_id, **ids)


CHORES = [Chore(10, restart_abandoned)]
HANDLERS: dict[Job, Handler] = {Job.RETRY: retry}
ALARMS = [
    Alarm(
        Job.RETRY, claims.c.retry_at, {"persona_id": claims.c.persona_id, "token": claims.c.token}
    )
]
