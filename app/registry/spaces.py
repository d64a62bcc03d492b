"""The one way into a persona's schema."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Literal

from asyncpg import UndefinedTableError
from sqlalchemy import Executable, bindparam, literal_column, select, text

from app.db.spaces import ENTER_SPACE
from app.db.statements import Parameters
from app.db.transaction import Transaction
from app.jobs import queue
from app.jobs.catalog import Job
from app.kit.errors import ConflictError, NotFoundError
from app.registry.models import Persona, personas
from app.runtime import Runtime

# Writers share the persona's row, so it cannot be deleted under them. "exclusive" waits for them
# all, and so sees what they wrote. "consistent" reads everything as of one instant.
Access = Literal["read", "consistent", "write", "exclusive"]

_ONE_INSTANT = text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
_ENTER = select(personas, literal_column(ENTER_SPACE.format("space_name"))).where(
    personas.c.id == bindparam("persona_id")
)
_FIND = select(personas).where(personas.c.id == bindparam("persona_id"))
_HOLD = (
    select(personas.c.id)
    .where(personas.c.id == bindparam("persona_id"))
    .with_for_update(read=True, key_share=True)
)
_TOUCH = (
    personas.update()
    .where(personas.c.id == bindparam("persona_id"))
    .values(status=personas.c.status)
)
_ENTER_WITH = {
    "read": _ENTER,
    "consistent": _ENTER,
    "write": _ENTER.with_for_update(read=True, key_share=True),
    "exclusive": _ENTER.with_for_update(),
}


@dataclass
class Space:
    """A transaction that sees the shared tables and one persona's own."""

    runtime: Runtime
    transaction: Transaction
    persona: Persona
    now: datetime
    """In story time."""

    @property
    def today(self) -> date:
        """In the persona's zone."""
        return self.now.astimezone(self.persona.zone).date()

    async def read_together(self, *reads: Awaitable[Any]) -> list[Any]:
        """In as few round trips as they allow. Unless the transaction has begun, they peek."""
        return await self.transaction.peeks.together(*reads)

    def enqueue(self, job: Job, /, **ids: str) -> None:
        queue.enqueue(self.transaction, job, persona_id=self.persona.id, **ids)

    def recheck_availability(self, only_in: str | None = None) -> None:
        """Announce her mode if it has changed, and look again at the turns that wait for her."""
        ids = {"conversation_id": only_in} if only_in else {}
        self.enqueue(Job.ANNOUNCE_AVAILABILITY, **ids)
        self.enqueue(Job.WAKE_TURNS, **ids)

    def set_timer(self, job: Job, at: datetime, /, *, is_live: bool = True, **ids: str) -> None:
        """Run a job exactly at the time that this transaction stores for it."""
        ids = {"persona_id": self.persona.id, **ids}
        self.runtime.alarms.set_timer(self.transaction, job, at, ids, is_live=is_live)

    async def update_persona(self, **changes: Any) -> None:
        if changes:
            await self.transaction.execute(
                personas.update().where(personas.c.id == self.persona.id).values(changes)
            )
            self.persona = replace(self.persona, **changes)

    def outdate_snapshots(self) -> None:
        """A new version of the persona's row makes every process forget what it had read of it."""
        self.transaction.batch(_touch)[:] = [self.persona.id]

    def require_ready(self) -> None:
        persona = self.persona
        if persona.status == "creating":
            raise ConflictError("persona_not_ready", f"Persona {persona.id!r} is being created.")
        if persona.status == "failed":
            raise ConflictError(
                "persona_not_ready",
                f"Persona {persona.id!r} could not be created ({persona.reason})."
                f" Try again with POST /v1/personas/{persona.id}/retry.",
            )


@asynccontextmanager
async def open_space(runtime: Runtime, persona_id: str, access: Access) -> AsyncIterator[Space]:
    async with runtime.database.transaction() as transaction:
        if access == "consistent":
            await transaction.execute(_ONE_INSTANT)
            await transaction.allow_long_pauses()
        row = await transaction.first(_ENTER_WITH[access], {"persona_id": persona_id})
        if row is None:
            raise no_such_persona(persona_id)
        persona = Persona(*row[:-1])
        transaction.enter_space(persona.space_name, is_entered=True)
        (await transaction.connection()).spaces_touched.add(persona.space_name)
        try:
            yield Space(runtime, transaction, persona, runtime.clocks.story.now())
        except UndefinedTableError as error:
            # A reader holds no lock, so the persona can be deleted in the middle of a read.
            if access in ("read", "consistent"):
                raise no_such_persona(persona_id) from error
            raise


@asynccontextmanager
async def read_space(runtime: Runtime, persona: Persona) -> AsyncIterator[Space]:
    """To read without looking the persona up again, and without beginning a transaction."""
    async with runtime.database.transaction() as transaction:
        transaction.enter_space(persona.space_name)
        try:
            with transaction.peeks.on():
                yield Space(runtime, transaction, persona, runtime.clocks.story.now())
        except UndefinedTableError as error:
            raise no_such_persona(persona.id) from error


async def write_once(
    runtime: Runtime, persona: Persona, statement: Executable, parameters: Parameters
) -> None:
    """A transaction of one statement in her space, which must return a column."""
    try:
        async with runtime.database.transaction() as transaction:
            transaction.enter_space(persona.space_name)
            transaction.write_later(_HOLD, {"persona_id": persona.id})
            await transaction.write_later_in_space(statement, parameters)
    except UndefinedTableError as error:
        raise no_such_persona(persona.id) from error


async def find_persona(runtime: Runtime, persona_id: str) -> Persona:
    if not (rows := await runtime.database.rows(_FIND, {"persona_id": persona_id})):
        raise no_such_persona(persona_id)
    return Persona(*rows[0])


async def require_persona(transaction: Transaction, persona_id: str) -> None:
    """It then cannot be deleted until the transaction ends."""
    if await transaction.first(_HOLD, {"persona_id": persona_id}) is None:
        raise no_such_persona(persona_id)


@asynccontextmanager
async def _ignoring_not_found() -> AsyncIterator[None]:
    with suppress(NotFoundError):
        yield


# A decorator for job handlers: work on something that has been erased is simply over.
unless_erased = _ignoring_not_found()


async def _touch(transaction: Transaction, persona_ids: list[str]) -> None:
    await transaction.for_each(_TOUCH, [{"persona_id": id_} for id_ in persona_ids])


def no_such_persona(persona_id: str) -> NotFoundError:
    return NotFoundError("persona_not_found", f"There is no persona {persona_id!r}.")
