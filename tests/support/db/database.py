"""The application's own `Database`, for tests that go below the API."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from app.adapters.endpoint import Endpoint
from app.config import Config
from app.db.database import Database
from app.jobs.sweeping import Sweeper
from app.kit.clock import Clocks, SystemClock
from app.wiring.backends import Backends
from app.wiring.services import ALARMS, run_workers


def with_database(url, work):
    """Run `await work(database)` to its end, and give its result."""

    async def run():
        database = Database(url)
        try:
            return await work(database)
        finally:
            await database.close()

    # In a thread, because the caller's may already have an event loop.
    with ThreadPoolExecutor(max_workers=1) as thread:
        return thread.submit(asyncio.run, run()).result()


def wait_until_settled(url, clock):
    async def wait(database):
        sweeper = Sweeper(database, Clocks(clock, clock), ALARMS)
        async with asyncio.timeout(60):
            while (due := await sweeper.next_due()) and due <= clock.now():  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    with_database(url, wait)


def with_runtime(url, model, work):
    """Run `await work(runtime)` beside real workers, and give its result."""

    async def run():
        endpoint = Endpoint(model.url, None, "scripted")
        config = Config.model_construct(openai_base_url=model.url, ai_disclosure=False)
        clocks = Clocks(SystemClock(), SystemClock())
        async with run_workers(config, Backends(url, endpoint, endpoint), clocks) as runtime:
            return await work(runtime)

    return asyncio.run(run())
