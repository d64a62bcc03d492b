"""How many commits with events a second the log takes when a flush is slow. Needs a C compiler."""

import asyncio
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from pydantic import BaseModel
from sqlalchemy import text

from app.db.database import Database
from app.db.embedded import EmbeddedPostgres, account
from app.db.migrations import migrate
from app.events import log as event_log
from app.events.schemas import EventType
from app.kit.clock import SystemClock
from app.kit.tasks import running
from benchmarks.timing import meets
from tests.support.db.postgres import cache_dir

_COMMITS_A_TURN = 5
_WRITERS = 48
# Holding this until the commit is over is what the log would do with no backlog.
_ONE_AT_A_TIME = text("SELECT pg_advisory_xact_lock(hashtext('offhours.events'))")


class Numbered(BaseModel):
    writer: int
    number: int


_NUMBERED = EventType("numbered", Numbered)


async def find_ceiling(seconds: float) -> list[bool]:
    with _slow_cluster() as url:
        database = Database(url, pool_size=_WRITERS + 2)
        try:
            await migrate(database)
            single, _ = await _measure(database, seconds, one_at_a_time=True)
            rate, faults = await _measure(database, seconds, one_at_a_time=False)
        finally:
            await database.close()
    print(f"With a 2 ms flush: {rate:.0f} commits a second, and {single:.0f} one at a time")
    return [
        meets("Turns a second that the log takes", rate / _COMMITS_A_TURN, least=300),
        meets("Events that a following cursor skipped or got out of order", faults, most=0),
    ]


@contextmanager
def _slow_cluster() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o711)
        library, source = folder / "slow_flush.so", Path(__file__).with_name("slow_flush.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
        with (
            patch.dict(account.ENVIRONMENT, LD_PRELOAD=str(library)),
            EmbeddedPostgres(folder, cache_dir()) as url,
        ):
            yield url


async def _measure(database: Database, seconds: float, *, one_at_a_time: bool) -> tuple[float, int]:
    cursor = (await event_log.read_bounds(database)).last_id
    heard: list[list[int]] = [[] for _ in range(_WRITERS)]

    async def catch_up() -> None:
        nonlocal cursor
        for event in await event_log.read_newest(database, cursor, 10_000):
            heard[event.data["writer"]].append(event.data["number"])
            cursor = event.id

    async def follow() -> None:
        while True:
            await catch_up()
            await asyncio.sleep(0.02)

    async def write(writer: int) -> int:
        count = 0
        while time.monotonic() < deadline:
            await _commit(database, Numbered(writer=writer, number=count), one_at_a_time)
            count += 1
        return count

    deadline = time.monotonic() + seconds
    async with running(follow()):
        counts = await asyncio.gather(*map(write, range(_WRITERS)))
    await catch_up()
    faults = sum(got != list(range(count)) for got, count in zip(heard, counts, strict=True))
    return sum(counts) / seconds, faults


async def _commit(database: Database, data: Numbered, one_at_a_time: bool) -> None:
    async with database.transaction(urgent=True) as transaction:
        space = SimpleNamespace(
            transaction=transaction,
            runtime=SimpleNamespace(own_events={}),
            persona=SimpleNamespace(id="mira"),
            now=SystemClock().now(),
        )
        if one_at_a_time:
            transaction.write_later(_ONE_AT_A_TIME, None)
        event_log.publish(space, _NUMBERED, data, f"c{data.writer}")
