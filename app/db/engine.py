"""The connection pool and its transactions."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import asyncpg
from sqlalchemy import Executable, Select

from app.db.connections import CONNECTION_ERRORS, OPTIONS, PooledConnection, Row, set_up, to_dsn
from app.db.statements import combine, compile_statement
from app.kit.errors import SetupError, UnavailableError

Item = TypeVar("Item")
Query = Select[*tuple[Any, ...]]
Parameters = Mapping[str, Any] | None
Flush = Callable[["Transaction", list[Item]], Awaitable[None]]

# A frozen replica must not keep its row locks.
_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"
# A backend keeps about 90 KB for each space that it has touched, until it closes.
_SPACES_PER_CONNECTION = 400
_LOST_CONNECTION_STATES = ("08", "57P", "25P03", "53300")
_POOL_WAIT_SECONDS = 30


class Transaction:
    def __init__(self, driver: PooledConnection) -> None:
        self.driver = driver
        self._batches: dict[Flush[Any], list[Any]] = {}
        self._last_writes: list[tuple[Any, ...]] = []
        self._after_commit: list[Callable[[], None]] = []

    async def execute(self, statement: Executable, parameters: Parameters = None) -> int:
        """Run a statement, and give the number of rows that it changed."""
        status = await self.driver.execute(*_call(statement, parameters))
        count = status.rpartition(" ")[2]
        return int(count) if count.isdigit() else 0

    async def for_each(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> list[Row]:
        """Run a statement once a row, in one round trip, and give what it returns, in order."""
        if not rows:
            return []
        compiled = compile_statement(statement, rows[0])
        return list(await self.driver.fetchmany(compiled.sql, [*map(compiled.arguments, rows)]))

    async def rows(self, query: Executable, parameters: Parameters = None) -> list[Row]:
        return list(await self.driver.fetch(*_call(query, parameters)))

    async def first(self, query: Executable, parameters: Parameters = None) -> Row | None:
        row: Row | None = await self.driver.fetchrow(*_call(query, parameters))
        return row

    async def scalar(self, query: Executable, parameters: Parameters = None) -> Any:
        return await self.driver.fetchval(*_call(query, parameters))

    async def take_its_time(self) -> None:
        """Lift the limit on pauses between statements, for bulk work."""
        await self.driver.execute("SET LOCAL idle_in_transaction_session_timeout = 0")

    def write_at_commit(self, statement: Executable, parameters: Parameters) -> None:
        """These share one round trip and run in no order, so no two may touch the same row."""
        self._last_writes.append(_call(statement, parameters))

    def batch(self, flush: Flush[Item]) -> list[Item]:
        """A list whose items `flush` writes together, just before the commit."""
        return self._batches.setdefault(flush, [])

    def after_commit(self, callback: Callable[[], None]) -> None:
        self._after_commit.append(callback)

    def note_space(self, space_name: str) -> None:
        self.driver.spaces_touched.add(space_name)

    async def commit(self) -> None:
        for flush, items in self._batches.items():
            await flush(self, items)
        if writes := self._last_writes:
            arguments = (argument for write in writes for argument in write[1:])
            await self.driver.execute(combine(tuple(write[0] for write in writes)), *arguments)
        await self.driver.execute("COMMIT")
        for callback in self._after_commit:
            callback()


class Database:
    def __init__(self, url: str, *, pool_size: int = 10, direct_url: str | None = None) -> None:
        self._dsn = to_dsn(url)
        self._direct_dsn = to_dsn(direct_url or url)
        self._pool = asyncpg.create_pool(
            self._dsn,
            min_size=0,
            max_size=pool_size,
            init=set_up,
            reset=_leave_as_it_is,
            connection_class=PooledConnection,
            record_class=Row,
            **OPTIONS,
        )

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Commits when the block ends, and rolls back if it raises."""
        async with self._checkout() as connection:
            transaction = Transaction(connection)
            try:
                await connection.execute(_BEGIN)
                yield transaction
                await transaction.commit()
            except BaseException:
                with suppress(*CONNECTION_ERRORS):
                    await connection.execute("ROLLBACK")
                raise

    async def rows(self, query: Executable, parameters: Parameters = None) -> list[Row]:
        """One statement on the shared tables, without the round trips of a transaction."""
        async with self._checkout() as connection:
            return list(await connection.fetch(*_call(query, parameters)))

    async def connect_directly(self) -> asyncpg.Connection:
        """A connection of the caller's own, past any pooler, for LISTEN and migrations."""
        return await asyncpg.connect(self._direct_dsn, **OPTIONS)

    async def check_connection(self) -> None:
        for dsn in {self._dsn, self._direct_dsn}:
            try:
                await (await asyncpg.connect(dsn, **OPTIONS)).close()
            except ValueError:
                # Its text can quote the password.
                raise SetupError(
                    "The database URL is malformed. Is its password escaped?"
                ) from None
            except CONNECTION_ERRORS as error:
                cause = str(error) or type(error).__name__
                raise SetupError(f"Cannot connect to the database: {cause}") from None

    async def renew_connections(self) -> None:
        await (await self._pool).expire_connections()

    async def close(self) -> None:
        (await self._pool).terminate()

    @asynccontextmanager
    async def _checkout(self) -> AsyncIterator[PooledConnection]:
        pool = await self._pool
        try:
            connection = await pool.acquire(timeout=_POOL_WAIT_SECONDS)
        except TimeoutError as error:
            raise _unavailable("the database is too busy to answer") from error
        except CONNECTION_ERRORS as error:
            raise _unavailable("the database cannot be reached") from error
        try:
            yield connection
        except (*CONNECTION_ERRORS, asyncpg.InternalClientError) as error:
            if _is_closed(connection) or sqlstate(error).startswith(_LOST_CONNECTION_STATES):
                raise _unavailable("the connection to the database was lost") from error
            raise
        finally:
            if not _is_closed(connection) and _is_spent(connection):
                connection.terminate()
            await pool.release(connection)


def sqlstate(error: Exception) -> str:
    return getattr(getattr(error, "orig", error), "sqlstate", None) or ""


def _call(statement: Executable, parameters: Parameters) -> tuple[Any, ...]:
    compiled = compile_statement(statement, parameters or {})
    return compiled.sql, *compiled.arguments(parameters or {})


async def _leave_as_it_is(_connection: asyncpg.Connection) -> None:
    """Every setting that we make ends with its transaction, so there is nothing to reset."""


def _is_spent(connection: PooledConnection) -> bool:
    return len(connection.spaces_touched) > _SPACES_PER_CONNECTION or connection.is_in_transaction()


def _is_closed(connection: PooledConnection) -> bool:
    try:
        return bool(connection.is_closed())
    except asyncpg.InterfaceError:  # The pool has already taken a dead connection back.
        return True


def _unavailable(cause: str) -> UnavailableError:
    return UnavailableError("database_unavailable", f"Try again shortly: {cause}.")
