"""The one connection on which all lanes take their jobs.

Postgres wakes every listening connection for every NOTIFY, whatever its channel.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from pgqueuer import Queries

from app.db.database import Database
from app.jobs.queue import queries


class SharedConnection:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._connecting = asyncio.Lock()
        self._connection: asyncpg.Connection | None = None

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Queries]:
        """A failure closes it for all, and whoever comes next opens another."""
        async with self._connecting:
            if self._connection is None or self._connection.is_closed():
                self._connection = await self._database.connect_directly()
                self._queries = queries(self._connection)
            connection = self._connection
        try:
            yield self._queries
        except Exception:
            connection.terminate()
            raise

    def close(self) -> None:
        if self._connection:
            self._connection.terminate()
