"""The connection pool and its transactions."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

import asyncpg
from pydantic_core import from_json, to_json
from sqlalchemy import Executable, Row, Select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from app.kit.errors import SetupError, UnavailableError

Item = TypeVar("Item")
AnyRow = Row[*tuple[Any, ...]]
Query = Select[*tuple[Any, ...]]
Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Flush = Callable[["Transaction", list[Item]], Awaitable[None]]

CONNECTION_ERRORS = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError)

# A backend keeps about 90 KB for each space that it has touched, until it closes.
_SPACES_PER_CONNECTION = 400
_LOST_CONNECTION_STATES = ("08", "57P", "25P03", "53300")
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_SESSION_SETTINGS = {
    "application_name": "offhours",
    # A frozen replica must not keep its row locks.
    "idle_in_transaction_session_timeout": "10s",
}


def to_dsn(url: str) -> str:
    """Any accepted spelling of a database URL, as asyncpg reads it."""
    scheme, _, rest = url.strip().partition("://")
    if scheme not in ("postgres", "postgresql", "postgresql+asyncpg"):
        raise SetupError("OFFHOURS_DATABASE_URL must start with postgres:// or postgresql://")
    address, _, query = rest.partition("?")
    options = [
        ("sslmode" if name == "ssl" else name, value)
        for name, value in parse_qsl(query)
        # Hosted databases hand out these libpq options, which asyncpg would send to the server.
        if name not in ("channel_binding", "connect_timeout")
    ]
    if dict(options).get("sslmode", "prefer") not in _SSL_MODES:
        raise SetupError(f"The database URL's sslmode must be one of: {', '.join(_SSL_MODES)}.")
    return f"postgresql://{address}?{urlencode(options)}"


class Transaction:
    def __init__(self, connection: AsyncConnection) -> None:
        self.connection = connection
        self._batches: dict[Flush[Any], list[Any]] = {}
        self._after_commit: list[Callable[[], None]] = []

    async def execute(self, statement: Executable, parameters: Parameters = None) -> int:
        """Run a statement, and give the number of rows that it changed."""
        return (await self.connection.execute(statement, parameters)).rowcount

    async def rows(self, query: Executable, parameters: Parameters = None) -> Sequence[AnyRow]:
        return (await self.connection.execute(query, parameters)).all()

    async def first(self, query: Executable, parameters: Parameters = None) -> AnyRow | None:
        return (await self.connection.execute(query, parameters)).first()

    async def scalar(self, query: Executable, parameters: Parameters = None) -> Any:
        return (await self.connection.execute(query, parameters)).scalar()

    async def driver(self) -> asyncpg.Connection:
        """The asyncpg connection, inside this transaction."""
        driver: asyncpg.Connection = (await self.connection.get_raw_connection()).driver_connection
        if not driver.is_in_transaction():
            # SQLAlchemy sends BEGIN only with its first statement.
            await self.connection.exec_driver_sql("SELECT 1")
        return driver

    async def take_its_time(self) -> None:
        """Lift the limit on pauses between statements, for bulk work."""
        await self.connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")

    def batch(self, flush: Flush[Item]) -> list[Item]:
        """A list whose items `flush` writes together, just before the commit."""
        return self._batches.setdefault(flush, [])

    def after_commit(self, callback: Callable[[], None]) -> None:
        self._after_commit.append(callback)

    def note_space(self, space_name: str) -> None:
        self.connection.info.setdefault("spaces", set()).add(space_name)

    async def commit(self) -> None:
        for flush, items in self._batches.items():
            await flush(self, items)
        await self.connection.commit()
        for callback in self._after_commit:
            callback()


class Database:
    def __init__(self, url: str, *, pool_size: int = 10, direct_url: str | None = None) -> None:
        self._dsn = to_dsn(url)
        self._direct_dsn = to_dsn(direct_url or url)
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=lambda: _connect(self._dsn),
            pool_size=pool_size,
            max_overflow=0,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=lambda value: to_json(value).decode(),
            json_deserializer=from_json,
        )

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Commits when the block ends, and rolls back if it raises."""
        try:
            async with self._checkout() as connection:
                transaction = Transaction(connection)
                yield transaction
                await transaction.commit()
                if len(connection.info.get("spaces", ())) > _SPACES_PER_CONNECTION:
                    await connection.invalidate()
        except (DBAPIError, *CONNECTION_ERRORS) as error:
            if _is_lost_connection(error):
                raise _unavailable("the connection to the database was lost") from error
            raise

    async def fetch_row(self, sql: str, *arguments: Any) -> Any:
        """One statement with no transaction around it, for paths where a round trip counts."""
        async with self._checkout() as connection:
            driver: asyncpg.Connection = (await connection.get_raw_connection()).driver_connection
            try:
                return await driver.fetchrow(sql, *arguments)
            except CONNECTION_ERRORS as error:
                await connection.invalidate()
                raise _unavailable("the connection to the database was lost") from error

    async def connect_directly(self) -> asyncpg.Connection:
        """A connection of the caller's own, past any pooler, for LISTEN."""
        return await _connect(self._direct_dsn)

    async def check_connection(self) -> None:
        for dsn in {self._dsn, self._direct_dsn}:
            try:
                await (await _connect(dsn)).close()
            except ValueError:
                # Its text can quote the password.
                raise SetupError(
                    "The database URL is malformed. Is its password escaped?"
                ) from None
            except CONNECTION_ERRORS as error:
                cause = str(error) or type(error).__name__
                raise SetupError(f"Cannot connect to the database: {cause}") from None

    async def close(self) -> None:
        await self._engine.dispose()

    @asynccontextmanager
    async def _checkout(self) -> AsyncIterator[AsyncConnection]:
        try:
            connection = await self._engine.connect()
        except PoolTimeoutError as error:
            raise _unavailable("every database connection is busy") from error
        except (DBAPIError, *CONNECTION_ERRORS) as error:
            raise _unavailable("the database cannot be reached") from error
        try:
            yield connection
        finally:
            # A cancelled request must still give its connection back.
            await asyncio.shield(connection.close())


async def _connect(dsn: str) -> asyncpg.Connection:
    return await asyncpg.connect(dsn, timeout=10, server_settings=_SESSION_SETTINGS)


def sqlstate(error: Exception) -> str:
    return getattr(getattr(error, "orig", error), "sqlstate", None) or ""


def _is_lost_connection(error: Exception) -> bool:
    return (
        isinstance(error, ConnectionError | asyncpg.InterfaceError)
        or getattr(error, "connection_invalidated", False)
        or sqlstate(error).startswith(_LOST_CONNECTION_STATES)
    )


def _unavailable(cause: str) -> UnavailableError:
    return UnavailableError("database_unavailable", f"Try again shortly: {cause}.")
