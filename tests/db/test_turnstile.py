import asyncio
from contextlib import AsyncExitStack

from sqlalchemy import text

from tests.support.db.database import with_database

ONE = text("SELECT 1")
PLACES = 7
SLEEPING = text(
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
)


async def crowd(database, stack):
    for _ in range(PLACES):
        await (await stack.enter_async_context(database.transaction())).scalar(ONE)


def test_urgent_work_passes_a_crowd_that_other_work_waits_behind(database_url):
    async def work(database):
        async with AsyncExitStack() as stack:
            await crowd(database, stack)
            ordinary = asyncio.create_task(database.rows(ONE))
            for _ in range(20):
                assert await database.rows(ONE, urgent=True)
            assert not ordinary.done()
        assert await ordinary

    with_database(database_url, work)


def test_work_that_fails_or_is_cancelled_gives_its_place_back(database_url):
    async def work(database):
        failing = (database.rows(text("SELECT 1 / 0")) for _ in range(PLACES * 2))
        assert all(await asyncio.gather(*failing, return_exceptions=True))
        slow = [asyncio.create_task(database.rows(text("SELECT pg_sleep(60)"))) for _ in range(20)]
        while not await database.rows(SLEEPING, urgent=True):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        for task in slow:
            task.cancel()
        await asyncio.wait(slow)

        async with AsyncExitStack() as stack:
            await crowd(database, stack)

    with_database(database_url, work)


def test_it_is_crowded_only_after_someone_has_had_to_queue(database_url):
    async def is_crowded_once_through(turnstile):
        await turnstile.enter()
        turnstile.leave()
        return turnstile.is_crowded

    async def work(database):
        async with AsyncExitStack() as stack:
            await crowd(database, stack)
            assert not database.turnstile.is_crowded
            queued = asyncio.create_task(is_crowded_once_through(database.turnstile))
            await asyncio.sleep(0)
            await asyncio.sleep(0.1)  # Long enough to count as having queued.
        assert await queued

    with_database(database_url, work)
