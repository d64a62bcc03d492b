"""A transaction that spends as few round trips as it can.

It begins with its first statement. If all that it does is put off until the commit, it is a single
statement, with no BEGIN and no COMMIT.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import Executable

from app.db.checkout import Checkout
from app.db.connections import CONNECTION_ERRORS, PooledConnection, Row
from app.db.statements import Call, Parameters, bind, combine, compile_statement

Item = TypeVar("Item")
Flush = Callable[["Transaction", list[Item]], Awaitable[None]]

ENTER_SPACE = "set_config('search_path', {} || ',' || current_setting('search_path'), true)"

# A frozen replica must not keep its row locks.
_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"


class Transaction:
    def __init__(self, checkout: Checkout) -> None:
        self.id = 0
        """Once its last writes are made: the `xmin` of every row that it wrote."""
        self._checkout = checkout
        self._begun: PooledConnection | None = None
        self._space_to_enter: str | None = None
        self._condition: Call | None = None
        self._batches: dict[Flush[Any], list[Any]] = {}
        self._last_writes: list[Call] = []
        self._after_commit: list[Callable[[], None]] = []

    async def connection(self) -> PooledConnection:
        """Begun, in its space, and with its condition checked."""
        connection = self._begun or await self._checkout.connection()
        opening = [] if self._begun else [_BEGIN]
        if space_name := self._space_to_enter:
            connection.spaces_touched.add(space_name)
            opening.append("SELECT " + ENTER_SPACE.format(f"'{space_name}'"))
        condition = self._condition
        self._begun, self._space_to_enter, self._condition = connection, None, None
        if opening:
            await connection.execute("; ".join(opening))
        if condition:
            await connection.execute(*condition)
        return connection

    def enter_space(self, space_name: str) -> None:
        """Put off until a statement needs it: a new search path makes Postgres plan afresh."""
        self._space_to_enter = space_name

    def only_if(self, check: Executable, parameters: Parameters) -> None:
        """`check` runs before anything else, and raises if the transaction may not go on."""
        self._condition = bind(check, parameters)

    async def execute(self, statement: Executable, parameters: Parameters = None) -> int:
        """Run a statement, and give the number of rows that it changed."""
        status = await (await self.connection()).execute(*bind(statement, parameters))
        count = status.rpartition(" ")[2]
        return int(count) if count.isdigit() else 0

    async def for_each(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> list[Row]:
        """Run a statement once a row, in one round trip, and give what it returns, in order."""
        if not rows:
            return []
        compiled, connection = compile_statement(statement, rows[0]), await self.connection()
        return list(await connection.fetchmany(compiled.sql, [*map(compiled.arguments, rows)]))

    async def rows(self, query: Executable, parameters: Parameters = None) -> list[Row]:
        return list(await (await self.connection()).fetch(*bind(query, parameters)))

    async def first(self, query: Executable, parameters: Parameters = None) -> Row | None:
        row: Row | None = await (await self.connection()).fetchrow(*bind(query, parameters))
        return row

    async def scalar(self, query: Executable, parameters: Parameters = None) -> Any:
        return await (await self.connection()).fetchval(*bind(query, parameters))

    async def take_its_time(self) -> None:
        """Lift the limit on pauses between statements, for bulk work."""
        await (await self.connection()).execute("SET LOCAL idle_in_transaction_session_timeout = 0")

    def write_at_commit(self, statement: Executable, parameters: Parameters) -> None:
        """These share one round trip, so no two may touch the same row, and none is in a space."""
        self._last_writes.append(bind(statement, parameters))

    def batch(self, flush: Flush[Item]) -> list[Item]:
        """A list whose items `flush` writes together, just before the commit."""
        return self._batches.setdefault(flush, [])

    def after_commit(self, callback: Callable[[], None]) -> None:
        self._after_commit.append(callback)

    async def commit(self) -> None:
        for flush, items in self._batches.items():
            await flush(self, items)
        if calls := [*filter(None, [self._condition]), *self._last_writes]:
            connection = await self._checkout.connection()
            if self._space_to_enter:
                connection.spaces_touched.add(self._space_to_enter)
            arguments = (argument for call in calls for argument in call[1:])
            sql = combine(tuple(call[0] for call in calls))
            self.id = await connection.fetchval(sql, *arguments)
        if self._begun:
            await self._begun.execute("COMMIT")
        for callback in self._after_commit:
            callback()

    async def roll_back(self) -> None:
        if self._begun:
            with suppress(*CONNECTION_ERRORS):
                await self._begun.execute("ROLLBACK")
