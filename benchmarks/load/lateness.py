"""Lateness against load, beside a bare server."""

import statistics
from collections.abc import Sequence

from benchmarks.load.traffic import Step, Traffic
from benchmarks.load.wire import Client
from benchmarks.load.world import World
from benchmarks.processes import cpu_seconds, serve_factory

USUAL_RATE = 20
TARGET_RATE = 40

_LATE_MS = 250
_TAIL_SECONDS = 10


async def measure_bare(paths: Sequence[str], seconds: float) -> Step:
    with serve_factory("benchmarks.load.bare_server:create_app") as port:
        traffic = Traffic(Client(port), paths)
        await traffic.open_streams()
        step = await traffic.run(USUAL_RATE, seconds)
        await traffic.drain(step)
        traffic.close()
    print(f"Bare server {step}")
    return step


async def climb(
    world: World, traffic: Traffic, rates: Sequence[float], warm_up: float, seconds: float
) -> list[Step]:
    """One rate after another with no pause, so that learning is already under way in each."""
    if not rates:
        return []
    await traffic.run(rates[0], warm_up)
    steps = []
    for rate in rates:
        before = _cpu_seconds(world)
        steps.append(step := await traffic.run(rate, seconds))
        _print_cost(step, _cpu_seconds(world) - before)
        # The step's last bubbles must fall due under its own load, not the next step's.
        await traffic.run(rate, _TAIL_SECONDS)
        if statistics.median(step.lateness_ms or [_LATE_MS]) >= _LATE_MS:
            break
    await traffic.drain(*steps)
    print(*(f"Offhours    {step}" for step in steps), sep="\n")
    return steps


def highest_rate(steps: Sequence[Step]) -> float:
    """The last of the unbroken run of rates that held."""
    held = 0.0
    for step in steps:
        if step.percentile(99) >= _LATE_MS:
            break
        held = step.rate
    return held


def _cpu_seconds(world: World) -> float:
    return cpu_seconds(world.server.process.pid)


def _print_cost(step: Step, seconds: float) -> None:
    milliseconds = 1000 * seconds / step.sent
    print(f"At {step.rate} turns/s the service used {milliseconds:.1f} ms of CPU a turn")
