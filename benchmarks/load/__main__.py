import argparse
import asyncio
import os
import resource
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import uvloop

from benchmarks.load import capacity, commits, lateness, rush, turn_time
from benchmarks.load.plot import plot_lateness
from benchmarks.load.traffic import Traffic
from benchmarks.load.world import World, open_world
from benchmarks.timing import meets

_PARTS = (
    "turn",
    "capacity",
    "processes",
    "commits",
    "lateness",
    "first-bubble",
    "personas",
    "rush",
)


async def _lateness(world: World, options: argparse.Namespace) -> list[bool]:
    paths = await world.populate("p", personas=200, conversations_each=10)
    await world.settle()
    bare = await lateness.measure_bare(paths, options.seconds / 2)
    with closing(traffic := Traffic(world.client, paths)):
        await traffic.open_streams()
        steps = await lateness.climb(
            world, traffic, options.rates, options.warm_up, options.seconds
        )
    if options.plot:
        await asyncio.to_thread(plot_lateness, steps, bare, options.plot)
    highest = lateness.highest_rate(steps)
    return [meets("Highest rate with p99 under 250 ms", highest, least=lateness.TARGET_RATE)]


async def _run(options: argparse.Namespace) -> bool:
    results = []
    plan = capacity.Plan(options.warm_up, options.seconds)
    own_worlds = {
        "turn": partial(capacity.compare_with, options.against, plan),
        "capacity": partial(capacity.hold, plan, *options.long_run, options.processes),
        "processes": partial(capacity.scale_out, plan),
        "commits": partial(commits.find_ceiling, options.seconds / 2),
    }
    for part in options.only:
        if part in own_worlds:
            results += await own_worlds[part]()
            continue
        async with open_world() as world:
            if part == "lateness":
                results += await _lateness(world, options)
            elif part == "first-bubble":
                results += await turn_time.against_serial_calls(world)
            elif part == "rush":
                results += await rush.wake_a_crowd(world, options.rush)
            else:
                results += await turn_time.many_against_few(world, options.personas)
    print(f"Load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.load")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--against", default=capacity.RELEASED, help="the commit for `turn`")
    parser.add_argument("--rates", nargs="+", type=int, default=[10, 20, 30, 40, 45, 50, 60])
    parser.add_argument("--seconds", type=int, default=60, help="at each rate")
    parser.add_argument(
        "--warm-up", type=int, default=100, help="seconds, until learning has begun"
    )
    parser.add_argument(
        "--long-run", nargs=2, type=int, default=capacity.TARGET, metavar=("RATE", "SECONDS")
    )
    parser.add_argument("--processes", type=int, default=2, help="in the long run")
    parser.add_argument("--personas", type=int, default=5000)
    parser.add_argument("--rush", type=int, default=10_000, help="turns that wake at once")
    parser.add_argument("--plot", type=Path, help="write lateness against load to this PNG")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16_384), hard))
    sys.exit(not uvloop.run(_run(parser.parse_args())))


main()
