"""What a turn costs in a large crowd, against a small one."""

import asyncio
import statistics
from contextlib import AsyncExitStack

from benchmarks.crowd.seeding import KINDS, P, until_idle
from benchmarks.load.turn_time import Stopwatch
from benchmarks.load.world import World
from benchmarks.processes import cpu_seconds
from benchmarks.timing import meets

_MOST = 1.3
_WARM_UP, _TURNS = 20, 180


async def compare_turns(few: World, many: World) -> list[bool]:
    """The two take turns, so that a busy machine slows both alike."""
    worlds = few, many
    paths = [f"{P}/conversations/c{n % KINDS}-{n // KINDS % 9 + 1}" for n in range(_TURNS)]

    async def take_turns(some: list[str]) -> list[float]:
        times: tuple[list[float], ...] = [], []
        for number, path in enumerate(some):
            for side in (number % 2, 1 - number % 2):
                times[side].append(await stopwatches[side].time_turn(path))
        await asyncio.gather(*map(until_idle, worlds))
        return [statistics.median(side) * 1000 for side in times]

    async with AsyncExitStack() as stack:
        stopwatches = [await stack.enter_async_context(Stopwatch(one.client)) for one in worlds]
        await take_turns(paths[:_WARM_UP])
        before = [await _cpu_ms(one) for one in worlds]
        medians = await take_turns(paths)
        cpu = [(await _cpu_ms(one) - was) / _TURNS for one, was in zip(worlds, before, strict=True)]
    print("To the first bubble: {:.1f} ms among few, {:.1f} ms among many".format(*medians))
    print("CPU a turn, with learning: {:.1f} ms among few, {:.1f} ms among many".format(*cpu))
    return [
        meets("A turn's time, many against few", medians[1] / medians[0], most=_MOST),
        meets("A turn's CPU, many against few", cpu[1] / cpu[0], most=_MOST),
    ]


async def _cpu_ms(world: World) -> float:
    assert world.server.process
    return 1000 * (cpu_seconds(world.server.process.pid) + cpu_seconds(await world.postgres_pid()))
