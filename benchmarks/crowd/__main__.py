"""python -m benchmarks.crowd: does one persona's crowd make a turn dearer, or hold anyone up?"""

import argparse
import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from benchmarks.crowd.cost import compare_turns
from benchmarks.crowd.seeding import add_crowd
from benchmarks.crowd.waits import Waits
from benchmarks.load.world import World, open_world

_FEW = 100


@asynccontextmanager
async def _crowd_of(size: int) -> AsyncIterator[World]:
    """Each has its own PostgreSQL, so that the small crowd's shared tables are small too."""
    async with open_world(api_keys=None, learn_after_seconds=1) as world:
        world.model.seconds, began = 0, time.monotonic()
        await add_crowd(world, size)
        await world.settle()
        print(f"{size} conversations were made in {time.monotonic() - began:.0f} s")
        yield world


async def _run(conversations: int, sleepers: int) -> bool:
    async with _crowd_of(conversations) as many:
        async with _crowd_of(_FEW) as few:
            results = await compare_turns(few, many)
        await (waits := Waits(many)).measure(sleepers)
    return all(results + waits.results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100_000, help="3,000 or more")
    parser.add_argument("--sleepers", type=int, default=20_000, help="more, whose turns wait")
    given = parser.parse_args()
    return 0 if asyncio.run(_run(given.conversations, given.sleepers)) else 1


if __name__ == "__main__":
    sys.exit(main())
