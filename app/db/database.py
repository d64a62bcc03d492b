"""The connection pool."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import asyncpg
from sqlalchemy import Executable, Select, text

from app.db.checkout import Checkout
from app.db.connections import CONNECTION_ERRORS, OPTIONS, PooledConnection, Row, set_up
from app.db.poolers import shares_backends
from app.db.statements import Parameters, bind
from app.db.transaction import Transaction
from app.db.turnstile import Turnstile
from app.db.urls import to_dsn
from app.kit.errors import SetupError

Query = Select[*tuple[Any, ...]]

# The default would close a busy connection every few minutes, and lose what its backend had cached.
_QUERIES_PER_CONNECTION = 10**9
_UPTIME = text("SELECT extract(epoch FROM now() - pg_postmaster_start_time())")


class Database:
    def __init__(self, url: str, *, pool_size: int = 10, direct_url: str | None = None) -> None:
        self._dsn = to_dsn(url)
        self._direct_dsn = to_dsn(direct_url or url)
        self.can_listen = True
        self.is_on_citus = False
        self.pgvector_schema = "public"
        self.turnstile = Turnstile(pool_size)
        self._pool = asyncpg.create_pool(
            self._dsn,
            min_size=0,
            max_size=pool_size,
            max_queries=_QUERIES_PER_CONNECTION,
            init=set_up,
            reset=_skip_reset,
            connection_class=PooledConnection,
            record_class=Row,
            **OPTIONS,
        )

    @asynccontextmanager
    async def transaction(self, *, urgent: bool = False) -> AsyncIterator[Transaction]:
        """Commits when the block ends, and rolls back if it raises."""
        async with Checkout(self._pool, None if urgent else self.turnstile) as checkout:
            transaction = Transaction(checkout, spans_nodes=self.is_on_citus)
            try:
                yield transaction
                await transaction.commit()
            except BaseException:
                await transaction.roll_back()
                raise
            finally:
                transaction.drop_references()

    async def rows(
        self, query: Executable, parameters: Parameters = None, *, urgent: bool = False
    ) -> list[Row]:
        """One statement on the shared tables, without the round trips of a transaction."""
        async with Checkout(self._pool, None if urgent else self.turnstile) as checkout:
            return list(await (await checkout.connection()).fetch(*bind(query, parameters)))

    async def connect_directly(self) -> asyncpg.Connection:
        """A connection of the caller's own, past any pooler, for LISTEN and migrations."""
        return await asyncpg.connect(self._direct_dsn, **OPTIONS)

    async def check_connection(self) -> None:
        for dsn in dict.fromkeys((self._dsn, self._direct_dsn)):
            try:
                # The direct one comes last, and is the one that listens.
                self.can_listen = not await shares_backends(dsn)
            except (*CONNECTION_ERRORS, ValueError) as error:
                cause = str(error) or type(error).__name__
                # A parser's words can quote the password. A bad certificate is a ValueError too.
                if isinstance(error, ValueError) and not isinstance(error, OSError):
                    cause = "its URL is malformed. Is its password escaped?"
                raise SetupError(f"Cannot connect to the database: {cause}") from None

    async def seconds_since_start(self) -> float:
        return float((await self.rows(_UPTIME))[0][0])

    async def renew_connections(self) -> None:
        await (await self._pool).expire_connections()

    async def close(self) -> None:
        (await self._pool).terminate()


async def _skip_reset(_connection: asyncpg.Connection) -> None:
    """Every setting that we make ends with its transaction, so there is nothing to reset."""
