"""Reads in a space that begin no transaction, and share a round trip when made side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from app.db.connections import Row
from app.db.statements import Call


class Peeks:
    """Reads outside a transaction. They hold no lock, and may miss writes that were put off."""

    def __init__(self, read: Callable[[list[Call]], Awaitable[list[list[Row]]]]) -> None:
        self.are_on = False
        self._read = read
        self._waiting: list[tuple[Call, asyncio.Future[list[Row]]]] | None = None
        self._progress = asyncio.Event()

    @contextmanager
    def on(self) -> Iterator[None]:
        """In this block, the transaction's `rows`, `first` and `scalar` peek."""
        were_on, self.are_on = self.are_on, True
        try:
            yield
        finally:
            self.are_on = were_on

    async def rows(self, call: Call) -> list[Row]:
        if self._waiting is None:
            return (await self._read([call]))[0]
        self._waiting.append((call, answer := asyncio.Future[list[Row]]()))
        self._progress.set()
        return await answer

    async def together(self, *reads: Awaitable[Any]) -> list[Any]:
        """The result of each. Their first queries go as one statement, then their next ones.

        They may do nothing with the transaction but read.
        """
        if self._waiting is not None:
            return await asyncio.gather(*reads)
        self._waiting = []
        tasks = [asyncio.ensure_future(read) for read in reads]
        all_done = asyncio.gather(*tasks)
        all_done.add_done_callback(lambda _: self._progress.set())
        try:
            with self.on():
                while not all_done.done():
                    await self._progress.wait()
                    # A read may have started others, which ask in the loop's next round.
                    while self._progress.is_set():
                        self._progress.clear()
                        await asyncio.sleep(0)
                    await self._answer()
            return all_done.result()
        except BaseException:
            for task in tasks:
                task.cancel()
            await asyncio.gather(all_done, *tasks, return_exceptions=True)
            raise
        finally:
            self._waiting = None

    async def _answer(self) -> None:
        if waiting := self._waiting:
            self._waiting = []
            results = await self._read([call for call, _ in waiting])
            for (_, answer), rows in zip(waiting, results, strict=True):
                if not answer.cancelled():
                    answer.set_result(rows)
