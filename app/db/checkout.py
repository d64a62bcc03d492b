"""Borrowing a connection from the pool, and naming the failures that a retry can mend."""

import asyncio
from contextlib import suppress
from types import TracebackType
from typing import Self

import asyncpg

from app.db.connections import CONNECTION_ERRORS, PooledConnection
from app.db.turnstile import Turnstile
from app.kit.errors import UnavailableError

# A backend keeps about 90 KB for each space that it has touched, until it closes.
_SPACES_PER_CONNECTION = 400
_LOST_CONNECTION_STATES = ("08", "57P", "25P03", "53300", "58030")
_POOL_WAIT_SECONDS = 30


class Checkout:
    """Takes a connection when one is first needed, and gives it back when the block ends."""

    def __init__(self, pool: asyncpg.Pool, turnstile: Turnstile | None) -> None:
        self._pool = pool
        self._turnstile = turnstile
        self._connection: PooledConnection | None = None

    async def connection(self) -> PooledConnection:
        if self._connection is None:
            try:
                # The pool's own timeout would cost a task for each call.
                async with asyncio.timeout(_POOL_WAIT_SECONDS):
                    self._connection = await self._acquire()
            except TimeoutError as error:
                raise _unavailable("the database is too busy to answer") from error
            except CONNECTION_ERRORS as error:
                raise _unavailable("the database cannot be reached") from error
        return self._connection

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, _type: object, error: BaseException | None, _traceback: TracebackType | None
    ) -> None:
        if (connection := self._connection) is None:
            return
        was_closed = _is_closed(connection)
        if not was_closed and _is_spent(connection):
            connection.terminate()
        try:
            with suppress(*CONNECTION_ERRORS):  # The pool has then dropped it.
                await self._pool.release(connection)
        finally:
            self._leave()
        # A dead connection that the pool has taken back has lost its attributes too.
        if isinstance(error, (*CONNECTION_ERRORS, AttributeError)) and (
            was_closed or sqlstate(error).startswith(_LOST_CONNECTION_STATES)
        ):
            raise _unavailable("the connection to the database was lost") from error
        if _is_a_lost_worker(error):
            raise _unavailable("one of the database's nodes cannot be reached") from error
        if isinstance(error, asyncpg.DeadlockDetectedError):
            raise _unavailable("another change was in the way, and nothing was stored") from error
        # By a timeout that its operator set, or by Citus to end a deadlock.
        if isinstance(error, asyncpg.QueryCanceledError | asyncpg.LockNotAvailableError):
            raise _unavailable("the database cancelled a statement") from error

    async def _acquire(self) -> PooledConnection:
        if self._turnstile:
            await self._turnstile.enter()
        try:
            connection: PooledConnection = await (await self._pool).acquire()
        except BaseException:
            self._leave()
            raise
        return connection

    def _leave(self) -> None:
        if self._turnstile:
            self._turnstile.leave()


def sqlstate(error: Exception) -> str:
    return getattr(getattr(error, "orig", error), "sqlstate", None) or ""


def _is_a_lost_worker(error: BaseException | None) -> bool:
    """Citus does not always give this a code of its own."""
    return isinstance(error, asyncpg.InternalServerError) and (
        "marked as essential" in error.message or "executing command on" in (error.context or "")
    )


def _is_spent(connection: PooledConnection) -> bool:
    return len(connection.spaces_touched) > _SPACES_PER_CONNECTION or connection.is_in_transaction()


def _is_closed(connection: PooledConnection) -> bool:
    try:
        return bool(connection.is_closed())
    except asyncpg.InterfaceError:  # The pool has already taken a dead connection back.
        return True


def _unavailable(cause: str) -> UnavailableError:
    return UnavailableError("database_unavailable", f"Try again shortly: {cause}.")
