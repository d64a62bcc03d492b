"""However and whenever a connection is lost, the caller is told to try again."""

import asyncio
import struct
from contextlib import asynccontextmanager, suppress
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pytest
from sqlalchemy import text

from app.commands.server import run_loop
from app.db.database import Database
from app.kit.errors import UnavailableError

READY = b"Z\0\0\0\5"
SHUTTING_DOWN = b"SFATAL\0C57P01\0Mterminating connection\0\0"
FAREWELL = b"E" + struct.pack("!i", 4 + len(SHUTTING_DOWN)) + SHUTTING_DOWN
ONE = text("SELECT 1")


@asynccontextmanager
async def relay(url, how, answers):
    """Gives a URL whose connections end after that many answers, and a list of those that did."""
    parts, ended = urlsplit(url), []
    folder = parse_qs(parts.query).get("host", [None])[0]

    async def serve(from_client, to_client):
        from_server, to_server = await (
            asyncio.open_unix_connection(f"{folder}/.s.PGSQL.{parts.port or 5432}")
            if folder
            else asyncio.open_connection(parts.hostname, parts.port or 5432)
        )

        async def pass_on_requests():
            with suppress(OSError):
                while (data := await from_client.read(65536)) and not ended:
                    to_server.write(data)

        requests, left = asyncio.create_task(pass_on_requests()), answers
        while data := await from_server.read(65536):
            if not (left := left - data.count(READY)):
                ended.append(how)
                to_client.write(data + FAREWELL if how == "with a farewell" else data)
                if how != "at once":
                    await requests
                break
            to_client.write(data)
        to_client.close()
        to_server.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        user, port = parts.netloc.rpartition("@")[0], server.sockets[0].getsockname()[1]
        yield f"postgresql://{user}@127.0.0.1:{port}{parts.path}?sslmode=disable", ended


@pytest.mark.parametrize("how", ["at once", "with a farewell", "at the next request"])
def test_a_connection_that_is_lost_at_any_step_means_try_again(database_url, how):
    async def fails_after(answers):
        async with relay(database_url, how, answers) as (url, ended):
            database = Database(url)
            try:
                async with database.transaction() as transaction:
                    await transaction.scalar(ONE)
                    transaction.enter_space("public")
                    await asyncio.sleep(0.01)  # The pool may take a dead connection back now.
                    await transaction.scalar(ONE)
                    transaction.write_later(ONE, None)
            except UnavailableError:
                assert ended
                return True
            finally:
                await database.close()
            return False

    async def try_each_step():
        for answers in count(1):
            if not await fails_after(answers):
                break
        assert answers > 5

    run_loop(try_each_step())
