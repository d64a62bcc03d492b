"""What a turn costs with every feature on, beside the released commit, and the long run."""

import asyncio
import statistics
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from app.kit.tasks import running
from benchmarks.load import features
from benchmarks.load.lateness import USUAL_RATE
from benchmarks.load.traffic import TURNS_AN_EXCHANGE, Step, Traffic
from benchmarks.load.world import World
from benchmarks.processes import children_of, cpu_seconds, megabytes
from benchmarks.timing import meets

RELEASED = "5cec32d"
TARGET = (50, 600)

_PERSONAS = 200
_STREAMS = 10_000
# The second is near the most that one process takes.
_COMPARED_AT = (USUAL_RATE, 30)


@dataclass(frozen=True)
class Plan:
    warm_up: int
    seconds: int
    long_runs: list[tuple[int, int]]
    """Turns a second, and for how many seconds."""


@dataclass(frozen=True)
class Measured:
    step: Step
    service_ms: float
    postgres_ms: float
    lessons_an_exchange: float
    webhook_ms: list[float]


async def measure_all(world: World, plan: Plan) -> list[bool]:
    """`world` begins on the released commit, so that both versions work on the same data."""
    paths = await world.populate("p", _PERSONAS, conversations_each=10)
    personas = [path.partition("/conversations")[0] for path in paths[:_PERSONAS]]
    spare = range((_STREAMS - len(paths)) // _PERSONAS)
    silent = [f"{persona}/conversations/silent{n}" for n in spare for persona in personas]

    with closing(receiver := features.TimingReceiver()):

        async def run(label: str, rate: int, seconds: int) -> Measured:
            print(f"{label}:", flush=True)
            return await _measure(world, paths, silent, receiver, rate, plan.warm_up, seconds)

        await run(f"Commit {RELEASED}", USUAL_RATE, plan.seconds)
        await world.upgrade(**features.SERVER_SETTINGS)
        webhook = await features.turn_on(world, personas, await receiver.start())
        every = await run("A webhook on every event", USUAL_RATE, plan.seconds)
        await world.client.call("PATCH", webhook, {"types": ["message.sent", "tool.called"]})
        ones = [await run("One process", rate, plan.seconds) for rate in _COMPARED_AT]
        await world.restart(processes=2)
        twos = [await run("Two processes", rate, plan.seconds) for rate in _COMPARED_AT]
        long_runs = [await run(f"For {run_[1]} s", *run_) for run_ in plan.long_runs]
    results = [
        meets("Every event: median lateness, ms", every.step.percentile(50), most=15),
        meets("Every event: p99 lateness, ms", every.step.percentile(99), most=100),
        meets("Every event: median webhook, ms", statistics.median(every.webhook_ms), most=100),
    ]
    for one, two in zip(ones, twos, strict=True):
        label = f"At {one.step.rate} turns/s: CPU a turn, two processes over one"
        results.append(meets(label, two.service_ms / one.service_ms, most=1.2))
    for long in long_runs:
        at = f"At {long.step.rate} turns/s"
        results += [
            meets(f"{at}: refused", long.step.refused, most=0),
            meets(f"{at}: p99 lateness, ms", long.step.percentile(99), most=100),
            meets(f"{at}: learning calls an exchange", long.lessons_an_exchange, least=0.9),
        ]
    return results


async def _measure(
    world: World,
    paths: Sequence[str],
    silent: Sequence[str],
    receiver: features.TimingReceiver,
    rate: int,
    warm_up: int,
    seconds: int,
) -> Measured:
    await world.settle()
    pids = (world.server.process.pid, await world.postgres_pid())
    with closing(traffic := Traffic(world.client, paths)):
        await traffic.open_streams(silent)
        await traffic.run(rate, warm_up)
        receiver.delays_ms.clear()
        learned, before = world.model.calls["Lessons"], [*map(cpu_seconds, pids)]
        sizes: list[float] = []
        async with running(_watch_memory(pids[0], sizes, seconds / 10)):
            step = await traffic.run(rate, seconds)
        learned, after = world.model.calls["Lessons"] - learned, [*map(cpu_seconds, pids)]
        # The last bubbles must fall due under the same load.
        await traffic.drain(step, await traffic.run(rate, 10))
    service, postgres = (1000 * (b - a) / step.sent for a, b in zip(before, after, strict=True))
    lessons = learned * TURNS_AN_EXCHANGE / step.sent
    print(
        f"  {step}\n  CPU a turn: service {service:.1f} ms, PostgreSQL {postgres:.1f} ms."
        f" Learning calls an exchange: {lessons:.2f}\n  Resident MB in each tenth:",
        *(f"{size:.0f}" for size in sizes),
        flush=True,
    )
    return Measured(step, service, postgres, lessons, list(receiver.delays_ms))


async def _watch_memory(pid: int, sizes: list[float], every_seconds: float) -> None:
    while True:
        await asyncio.sleep(every_seconds * 0.99)
        sizes.append(sum(map(megabytes, (pid, *children_of(pid)))))
