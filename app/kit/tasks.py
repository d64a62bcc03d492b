"""Running work beside a block of code."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")

on_outside_call: ContextVar[Callable[[], None] | None] = ContextVar("on_outside_call", default=None)
"""Whoever starts a task can learn from this when it begins to wait for another service."""

SMALL = 20_000
"""Characters, or as much other work as reading that many. It takes a few milliseconds."""
COST_OF_PHRASES = 20
"""How many times more it takes to search a text for hundreds of phrases than to read it."""


async def off_loop(work: Callable[[], Result], size: int) -> Result:
    """For work whose size a caller decides. A thread would cost small work more than it takes."""
    return work() if size <= SMALL else await asyncio.to_thread(work)


@asynccontextmanager
async def running(work: Coroutine[Any, Any, Result]) -> AsyncIterator[asyncio.Task[Result]]:
    """Run `work` as a task that does not outlive the block."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


@contextmanager
def watching(check: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `check` that often, in a thread that does not outlive the block."""
    stopping = threading.Event()

    def watch() -> None:
        while not stopping.wait(seconds):
            check()

    (thread := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


async def wait_for_event(event: asyncio.Event, seconds: float) -> bool:
    """Whether the event was set in time."""
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False
