"""Waiting that can be given up."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from typing import TypeVar

from offhours_client.errors import NpcError, telling_player

_Result = TypeVar("_Result")


@asynccontextmanager
async def time_limit(seconds: float, what: str) -> AsyncIterator[Callable[[], None]]:
    """Gives a function that starts the time again, which any thread may call inside the block."""
    loop, limit, is_over = asyncio.get_running_loop(), asyncio.timeout(seconds), False

    def restart() -> None:
        if not is_over and not limit.expired():
            limit.reschedule(loop.time() + seconds)

    def restart_soon() -> None:
        loop.call_soon_threadsafe(restart)

    try:
        async with limit:
            yield restart_soon
    except TimeoutError:
        if not limit.expired():
            raise
        with telling_player("That took too long. Please try again."):
            raise NpcError(f"{what} passed its time limit of {seconds:g} s.") from None
    finally:
        is_over = True


async def in_thread(work: Callable[[], _Result]) -> _Result:
    """Unlike with `asyncio.to_thread`, work that hangs does not keep the program from ending."""
    outcome: Future[_Result] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
