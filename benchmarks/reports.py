"""python -m benchmarks.reports: how long does a year of usage and insights take to read?"""

import argparse
import asyncio
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from typing import get_args

from app.registry.usage_reports import Grouping
from benchmarks.crowd.seeding import fetch
from benchmarks.load.world import World, open_world
from benchmarks.processes import cpu_seconds
from benchmarks.timing import meets

_DAYS_EACH, _TURNS_A_DAY, _READS = 5, 2, 5
_COPY = """
    INSERT INTO offhours.{table} SELECT copy.*
    FROM offhours.{table} AS one, generate_series(1, $1) AS n, jsonb_populate_record(
        one, jsonb_build_object('id', 'c' || n, 'person_id', 'c' || n)
    ) AS copy
"""
# Each conversation is active on its first day, and on the days 1, 7, 30 and 60 after it.
_VISITS = """
    (SELECT 'c' || n AS id, (now() AT TIME ZONE 'UTC')::date - (364 - n % 305) + later AS day
     FROM generate_series(1, $1) AS n, unnest(ARRAY[0, 1, 7, 30, 60]) AS later) AS visit
"""
_SEEDING = (
    _COPY.format(table="people"),
    _COPY.format(table="conversations"),
    f"""INSERT INTO offhours.usage (persona_id, conversation_id, day, purpose, model, calls,
            prompt_tokens, cached_tokens, cache_write_tokens, completion_tokens)
        SELECT 'p', id, day, purpose, 'gpt-5.6-luna', {_TURNS_A_DAY}, 9000, 4000, 500, 150
        FROM {_VISITS}, unnest(ARRAY['reply', 'learning']) AS purpose ORDER BY day""",
    f"""INSERT INTO offhours.activity SELECT nextval('offhours.activity_id_seq'), noted.* FROM (
        SELECT 'p', id, day, id, false, {_TURNS_A_DAY}, {_TURNS_A_DAY}, 0, 0, 0, 0
        FROM {_VISITS} ORDER BY day) AS noted""",
)
_IS_ADDED_UP = """
    SELECT EXISTS (SELECT FROM offhours.usage_days) AND NOT EXISTS (SELECT FROM offhours.activity)
"""


async def _seed(world: World, size: int) -> None:
    """Usage and activity are written in SQL, and the server's own chores add them up."""
    persona = {"id": "p", "display_name": "Mira", "biography": "Books.", "auto_schedule": False}
    await world.client.call("POST", "/v1/personas", persona)
    await world.client.call("PUT", "/v1/personas/p/conversations/first", {"person_id": "first"})
    await asyncio.to_thread(world.server.stop)
    for statement in _SEEDING:
        await fetch(world, statement, size)
    await world.settle()
    await world.restart()
    assert world.server.process
    pids = world.server.process.pid, await world.postgres_pid()
    before = sum(map(cpu_seconds, pids))
    while not await fetch(world, _IS_ADDED_UP):  # noqa: ASYNC110
        await asyncio.sleep(1)
    each = (sum(map(cpu_seconds, pids)) - before) / (size * _DAYS_EACH) * 1000
    print(f"Adding up a conversation's day: {each:.3f} ms of CPU, with PostgreSQL")
    await world.settle()


async def _milliseconds(world: World, path: str) -> float:
    times = []
    for _ in range(_READS):
        began = time.perf_counter()
        await world.client.call("GET", path, None)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


async def _run(size: int) -> bool:
    async with open_world() as world:
        await _seed(world, size)
        year = f"from={datetime.now(UTC) - timedelta(days=364):%Y-%m-%d}"
        days = (await world.client.call("GET", f"/v1/insights?{year}", None))["items"]
        assert sum(day["new_people"] for day in days) == size
        assert sum(day["active_people"] for day in days) == size * _DAYS_EACH
        assert all(day["cost"] for day in days)
        for group in get_args(Grouping):
            taken = await _milliseconds(world, f"/v1/usage?{year}&group_by={group}")
            print(f"A page of usage by {group}: {taken:.0f} ms")
        taken = await _milliseconds(world, f"/v1/insights?{year}")
        return meets("A year of insights, in ms", taken, most=250)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100_000, help="305 or more")
    return 0 if asyncio.run(_run(parser.parse_args().conversations)) else 1


if __name__ == "__main__":
    sys.exit(main())
