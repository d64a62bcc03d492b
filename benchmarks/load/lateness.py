"""Lateness against load, beside a bare server, and memory over ten minutes."""

import asyncio
import statistics
from collections.abc import Sequence

from app.kit.tasks import running
from benchmarks.load.traffic import TURNS_AN_EXCHANGE, Step, Traffic
from benchmarks.load.wire import Client
from benchmarks.load.world import World
from benchmarks.processes import cpu_seconds, megabytes, serve_factory
from benchmarks.timing import meets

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


async def soak(world: World, traffic: Traffic, rate: float, seconds: float) -> list[bool]:
    samples: list[float] = []

    async def sample() -> None:
        while True:
            samples.append(megabytes(world.server.process.pid))
            await asyncio.sleep(seconds / 120)

    learned_before, used_before = world.model.calls["Lessons"], _cpu_seconds(world)
    async with running(sample()):
        step = await traffic.run(rate, seconds)
    learned = world.model.calls["Lessons"] - learned_before
    _print_cost(step, _cpu_seconds(world) - used_before)
    await traffic.drain(step)
    tenths = [
        statistics.mean(samples[n * len(samples) // 10 : (n + 1) * len(samples) // 10])
        for n in range(10)
    ]
    print(f"For {seconds:.0f} s  {step}")
    print("Resident MB in each tenth:", *(f"{size:.0f}" for size in tenths))
    return [
        meets("Service memory, MB", max(samples), most=500),
        meets("Memory in the last tenth over the second", tenths[-1] / tenths[1], most=1.05),
        meets("p99 lateness over the whole time, ms", step.percentile(99), most=_LATE_MS),
        # Learning gives way to replies, and a rate counts only if it still keeps up.
        meets("Learning calls an exchange", learned * TURNS_AN_EXCHANGE / step.sent, least=0.9),
    ]


def _cpu_seconds(world: World) -> float:
    return cpu_seconds(world.server.process.pid)


def _print_cost(step: Step, seconds: float) -> None:
    milliseconds = 1000 * seconds / step.sent
    print(f"At {step.rate} turns/s the service used {milliseconds:.1f} ms of CPU a turn")
