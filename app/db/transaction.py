"""A transaction that spends as few round trips as it can.

It begins with its first statement. If all that it does is put off until the commit, it is a single
statement, with no BEGIN and no COMMIT.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import asyncpg
from sqlalchemy import Executable

from app.db import spaces
from app.db.checkout import Checkout
from app.db.connections import CONNECTION_ERRORS, PooledConnection, Row
from app.db.peeking import Peeks
from app.db.statements import (
    BEGIN,
    Call,
    Parameters,
    bind,
    combine,
    compile_statement,
    table_written_by,
)

Item = TypeVar("Item")
Flush = Callable[["Transaction", list[Item]], Awaitable[None]]

_ASK_FOR_TWO_PHASES = "SELECT offhours.ask_for_two_phases()"
_NOT_FINISHED = "offhours: not finished"


class Transaction:
    def __init__(self, checkout: Checkout, *, spans_nodes: bool) -> None:
        self.id = 0
        """Once its last writes are made: the `xmin` of every row that it wrote."""
        self._checkout = checkout
        self.spans_nodes = spans_nodes
        self._begun: PooledConnection | None = None
        self._space_name = ""
        self._space_entered = ""
        self._space_to_enter: str | None = None
        self._is_optimistic = False
        self.peeks = Peeks(self._read_in_space)
        self._batches: dict[Flush[Any], list[Any]] = {}
        self._put_off: list[list[Call]] = []
        """Statements that have not been sent, in groups that can each share a round trip."""
        self._early_checks: list[Call] = []
        self._passed: list[Call] = []
        self._after_commit: list[Callable[[], None]] = []
        self._finishing: Call | None = None
        self._is_unfinished = False

    async def connection(self) -> PooledConnection:
        """Begun, in its space, and with all that was put off done, so that a read sees it."""
        await self._send_put_off(connection := await self.begin())
        return connection

    async def begin(self) -> PooledConnection:
        connection = self._begun or await self._checkout.connection()
        opening = [] if self._begun else [BEGIN]
        if space_name := self._space_to_enter:
            connection.spaces_touched.add(space_name)
            opening.append(spaces.entering(space_name))
            self._space_entered = space_name
        self._begun, self._space_to_enter = connection, None
        if opening:
            await connection.execute("; ".join(opening))
        return connection

    def enter_space(self, space_name: str, *, is_entered: bool = False) -> None:
        """Put off until a statement needs it: a new search path makes Postgres plan afresh."""
        self._space_name = space_name
        if is_entered:
            self._space_entered = space_name
        self._space_to_enter = None if space_name == self._space_entered else space_name

    def only_if(self, check: Executable, parameters: Parameters) -> None:
        """Add a check: a SELECT that raises if the transaction may not go on.

        The caller starts over if it does, so from now on the transaction may also `assume_none`.
        """
        call = bind(check, parameters)
        if table_written_by(call[0]):
            raise TypeError("A check must be a SELECT.")
        self._put_off.append([call])
        self._is_optimistic = True

    async def assume_none(
        self, query: Executable, parameters: Parameters, *, in_space: bool = False
    ) -> bool:
        """Whether the caller may skip a query that seldom finds a row. The commit then checks."""
        if not self._is_optimistic or self._begun:
            return False
        sql, *arguments = bind(query, parameters)
        is_found = f"cardinality(({await self._wrap(sql)})) > 0" if in_space else f"EXISTS ({sql})"
        arguments += [self._space_name] if in_space else []
        self._put_off_call((f"SELECT offhours.start_over_if({is_found})", *arguments))
        return True

    def expect_no_writes(self) -> None:
        """Call it when only checks are put off, and they go with each peek.

        The commit then has nothing to send, unless something else has been put off after all.
        """
        self._early_checks = [check for group in self._put_off for check in group]

    async def execute(self, statement: Executable, parameters: Parameters = None) -> int:
        """Run a statement, and give the number of rows that it changed."""
        status = await (await self.connection()).execute(*bind(statement, parameters))
        count = status.rpartition(" ")[2]
        return int(count) if count.isdigit() else 0

    async def for_each(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> list[Row]:
        """Run a statement once a row, in one round trip, and give what it returns, in order."""
        if not rows:
            return []
        if any(row.keys() != rows[0].keys() for row in rows):
            raise TypeError("Every row must name the same columns.")
        compiled, connection = compile_statement(statement, rows[0]), await self.connection()
        return list(await connection.fetchmany(compiled.sql, [*map(compiled.arguments, rows)]))

    async def rows(self, query: Executable, parameters: Parameters = None) -> list[Row]:
        if self.peeks.are_on:
            return await self.peeks.rows(bind(query, parameters))
        return list(await (await self.connection()).fetch(*bind(query, parameters)))

    async def in_batches(
        self, query: Executable, size: int = 200, parameters: Parameters = None
    ) -> AsyncIterator[list[Row]]:
        """For a result that may be too large to hold."""
        cursor = await (await self.connection()).cursor(*bind(query, parameters))
        while rows := await cursor.fetch(size):
            yield rows

    async def first(self, query: Executable, parameters: Parameters = None) -> Row | None:
        if self.peeks.are_on:
            return next(iter(await self.rows(query, parameters)), None)
        row: Row | None = await (await self.connection()).fetchrow(*bind(query, parameters))
        return row

    async def scalar(self, query: Executable, parameters: Parameters = None) -> Any:
        row = await self.first(query, parameters)
        return None if row is None else row[0]

    async def peek(self, query: Executable, parameters: Parameters = None) -> Any:
        """One value from the shared tables. It begins nothing, and may miss what was put off."""
        return await (await self._checkout.connection()).fetchval(*bind(query, parameters))

    async def allow_long_pauses(self) -> None:
        """Lift the limit on pauses between statements, for bulk work."""
        await (await self.connection()).execute("SET LOCAL idle_in_transaction_session_timeout = 0")

    def write_later(self, statement: Executable, parameters: Parameters) -> None:
        """Send it with the commit, or before the next statement. It cannot be inside a space.

        Writes that share a round trip run in no set order, and of two changes to one row only one
        would be kept. So a second write to the same table starts a new group.
        """
        self._put_off_call(bind(statement, parameters))

    async def write_later_in_space(self, statement: Executable, parameters: Parameters) -> None:
        """The statement must return a column. It runs in order with the SELECTs."""
        sql, *arguments = bind(statement, parameters)
        arguments.append(self._space_name)
        self._put_off_call((await self._wrap(sql), *arguments))

    def _put_off_call(self, call: Call) -> None:
        table, group = table_written_by(call[0]), self._put_off[-1] if self._put_off else []
        if not group or (table and any(table_written_by(other[0]) == table for other in group)):
            self._put_off.append([call])
        else:
            group.append(call)

    def batch(self, flush: Flush[Item]) -> list[Item]:
        """A list whose items `flush` writes together, just before the commit."""
        return self._batches.setdefault(flush, [])

    def after_commit(self, callback: Callable[[], None]) -> None:
        self._after_commit.append(callback)

    def if_left_unfinished(self, statement: Executable, parameters: Parameters) -> None:
        """Run it after the commit, if a trigger asks. Should that fail, the commit still stands."""
        self._finishing = bind(statement, parameters)

    async def commit(self) -> None:
        for flush, items in self._batches.items():
            await flush(self, items)
        if self._begun or self._put_off not in ([], [self._passed]):
            connection = await self._checkout.connection()
            connection.add_log_listener(self._hear)
            try:
                await self._commit_on(connection)
            finally:
                with suppress(asyncpg.InterfaceError):  # The pool takes a dead connection back.
                    connection.remove_log_listener(self._hear)
        for callback in self._after_commit:
            callback()
        if self._is_unfinished and self._finishing:
            with suppress(*CONNECTION_ERRORS):
                await connection.execute(*self._finishing)

    async def roll_back(self) -> None:
        if self._begun:
            with suppress(*CONNECTION_ERRORS):
                await self._begun.execute("ROLLBACK")

    def drop_references(self) -> None:
        """Break the reference cycles, so that memory is freed without the garbage collector."""
        del self.peeks
        self._after_commit.clear()
        self._batches.clear()

    async def _commit_on(self, connection: PooledConnection) -> None:
        if len(self._put_off) > 1:
            await self.connection()
        elif self._put_off:
            if self._space_to_enter:
                connection.spaces_touched.add(self._space_to_enter)
            if self.spans_nodes and not self._begun:
                self._put_off[0].append((_ASK_FOR_TWO_PHASES,))
            await self._send_put_off(connection)
        if self._begun:
            await connection.execute(
                f"{_ASK_FOR_TWO_PHASES}; COMMIT" if self.spans_nodes else "COMMIT"
            )

    async def _read_in_space(self, calls: list[Call]) -> list[list[Row]]:
        """Once begun, it sees all that was put off. A check that is due shares its round trip."""
        checks = [] if self._begun else self._early_checks
        if self._begun and [len(group) for group in self._put_off] == [1]:
            checks = [] if table_written_by(self._put_off[0][0][0]) else self._put_off.pop()
        connection = await (self.connection() if self._begun else self._checkout.connection())
        connection.spaces_touched.add(self._space_name)
        found = await spaces.read_all(connection, self._space_name, checks, calls)
        self._passed = checks
        return found

    async def _wrap(self, sql: str) -> str:
        connection = await (self.begin() if self._begun else self._checkout.connection())
        return (await spaces.wrap(connection, self._space_name, sql)).sql

    def _hear(self, _connection: object, notice: asyncpg.PostgresLogMessage) -> None:
        self._is_unfinished |= notice.message == _NOT_FINISHED

    async def _send_put_off(self, connection: PooledConnection) -> None:
        groups, self._put_off = self._put_off, []
        for calls in groups:
            arguments = (argument for call in calls for argument in call[1:])
            self.id = await connection.fetchval(combine(tuple(c[0] for c in calls)), *arguments)
