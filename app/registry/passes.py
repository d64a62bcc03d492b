"""Passes: work on all of a persona's conversations, a batch at a time.

A change to the persona stores a pass while it has the space to itself. A job then takes one batch
in each transaction, which also records how far the pass has got. So no user waits for more than a
batch, and a crash loses nothing.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any

from asyncpg import LockNotAvailableError
from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    any_,
    bindparam,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.db.database import Query
from app.db.tables import shared_metadata
from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.errors import UnavailableError
from app.registry.models import personas
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime


class Pass(IntEnum):
    """The lowest goes first. The numbers are stored, so none may change."""

    RUNNING_TURNS = 10
    PRESENCE = 20
    DEFERRED_TURNS = 30
    CHECK_INS = 40
    MEMORIES = 50
    TRACES = 60


Step = Callable[[Space, str, list[Any]], Awaitable[str | None]]
"""One batch. It takes the id of the last conversation done, and the pass's details. It gives the
last one that it did, or None if there are no more."""

passes = Table(
    "passes",
    shared_metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), nullable=False),
    Column("kind", Integer, nullable=False),
    Column("details", JSONB, nullable=False),
    Column("done_through", Text, nullable=False),
    Index("passes_in_order", "persona_id", "kind", "id"),
)

_SECONDS_A_JOB = 1
_PAUSE_SECONDS = 0.05
_OF_PERSONA = passes.c.persona_id == bindparam("persona")
_ANY = select(passes.c.id).where(_OF_PERSONA, passes.c.kind == any_(bindparam("kinds"))).limit(1)
_NEXT = select(passes.c.id).where(_OF_PERSONA).order_by(passes.c.kind, passes.c.id).limit(1)
_TAKE_NEXT = (
    select(passes).where(passes.c.id == _NEXT.scalar_subquery()).with_for_update(skip_locked=True)
)
_LAST_NOT_BEGUN = (
    select(passes.c.id, passes.c.details)
    .where(_OF_PERSONA, passes.c.kind == bindparam("of_kind"), passes.c.done_through == "")
    .order_by(passes.c.id.desc())
    .limit(1)
)
_THIS = passes.c.id == bindparam("key")
_INSERT, _UPDATE, _DELETE = (
    passes.insert(),
    passes.update().where(_THIS),
    passes.delete().where(_THIS),
)
# A batch holds many rows. Rather than keep them while it waits for one more, it begins again.
_WAIT_BRIEFLY = text("SET LOCAL lock_timeout = '50ms'")


async def start(space: Space, kind: Pass, details: Sequence[Any] = ()) -> None:
    """Hold the space exclusively. If one of its kind has yet to begin, that does for both."""
    transaction, persona_id = space.transaction, space.persona.id
    if waiting := await transaction.first(
        _LAST_NOT_BEGUN, {"persona": persona_id, "of_kind": kind}
    ):
        both = {"key": waiting.id, "details": [*waiting.details, *details]}
        transaction.write_later(_UPDATE, both)
    else:
        new = {"persona_id": persona_id, "kind": kind, "details": [*details], "done_through": ""}
        await transaction.execute(_INSERT, new)
    space.enqueue(Job.PASS_OVER_CONVERSATIONS)


async def next_ids(space: Space, query: Query, after: str, limit: int) -> list[str]:
    """For a query of conversations' ids, which may name the parameter `persona`."""
    id_ = query.selected_columns[0]
    page = query.where(id_ > after).order_by(id_).limit(limit)
    return [row[0] for row in await space.transaction.rows(page, {"persona": space.persona.id})]


def last_of(ids: Sequence[str], limit: int) -> str | None:
    """What a step gives for its batch."""
    return ids[-1] if len(ids) == limit else None


async def has_any(runtime: Runtime, persona_id: str, *kinds: Pass) -> bool:
    return bool(await runtime.database.rows(_ANY, {"persona": persona_id, "kinds": kinds}))


async def wait_for(
    runtime: Runtime, persona_id: str, *kinds: Pass, seconds: float | None = None
) -> None:
    """Until the persona has no pass of these kinds, or the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while await has_any(runtime, persona_id, *kinds):  # noqa: ASYNC110
                await asyncio.sleep(_PAUSE_SECONDS)


@unless_erased
async def carry_on(steps: Mapping[Pass, Step], runtime: Runtime, persona_id: str) -> None:
    """After a while it goes to the back of the queue, so that other jobs get its slot."""
    deadline = time.monotonic() + _SECONDS_A_JOB
    while time.monotonic() < deadline:
        try:
            async with runtime.batching, open_space(runtime, persona_id, "write") as space:
                if not await _take_a_batch(space, steps):
                    return
        except UnavailableError as error:
            if not isinstance(error.__cause__, LockNotAvailableError):
                raise
            await asyncio.sleep(_PAUSE_SECONDS)
    async with runtime.database.transaction() as transaction:
        queue.enqueue(transaction, Job.PASS_OVER_CONVERSATIONS, persona_id=persona_id)


async def _take_a_batch(space: Space, steps: Mapping[Pass, Step]) -> bool:
    """False if there is none, or another job is at work on it and so will go on to the rest."""
    transaction = space.transaction
    if (row := await transaction.first(_TAKE_NEXT, {"persona": space.persona.id})) is None:
        return False
    await transaction.execute(_WAIT_BRIEFLY)
    if last := await steps[row.kind](space, row.done_through, row.details):
        transaction.write_later(_UPDATE, {"key": row.id, "done_through": last})
    else:
        transaction.write_later(_DELETE, {"key": row.id})
    return True
