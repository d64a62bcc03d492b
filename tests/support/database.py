"""The application's own `Database`, for tests that go below the API."""

import asyncio

from app.db.engine import Database


def with_database(url, work):
    """Run `await work(database)` to its end, and give its result."""

    async def run():
        database = Database(url)
        try:
            return await work(database)
        finally:
            await database.close()

    return asyncio.run(run())
