"""With every feature on: what a turn costs beside the last release, and how many a second hold."""

import asyncio
import math
import statistics
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from app.kit.tasks import running
from benchmarks.load import features
from benchmarks.load.lateness import USUAL_RATE
from benchmarks.load.traffic import TURNS_AN_EXCHANGE, Step, Traffic
from benchmarks.load.world import World, open_world
from benchmarks.processes import children_of, cpu_seconds, megabytes
from benchmarks.timing import meets
from tests.support.db.round_trips import counting_round_trips

RELEASED = "595f4c1"
TARGET = (50, 600)

_PERSONAS = 200
_STREAMS = 10_000
_USUAL_EVENTS = {"types": ["message.sent", "tool.called"]}


@dataclass(frozen=True)
class Plan:
    warm_up: int
    seconds: int


@dataclass(frozen=True)
class Measured:
    step: Step
    service_ms: float
    postgres_ms: float
    lessons_an_exchange: float
    webhook_ms: list[float]
    most_megabytes: float
    round_trips: float


@dataclass
class Busy:
    """A world with all its users."""

    name: str
    world: World
    paths: Sequence[str]
    silent: Sequence[str]
    receiver: features.TimingReceiver
    webhook: str
    plan: Plan

    async def measure(self, rate: int, seconds: int, trips: Sequence[str] = ()) -> Measured:
        world = self.world
        await world.settle()
        pids = (world.server.process.pid, await world.postgres_pid())

        def counts() -> list[float]:
            return [*map(cpu_seconds, pids), world.model.calls["Lessons"], len(trips)]

        with closing(traffic := Traffic(world.client, self.paths)):
            await traffic.open_streams(self.silent)
            await traffic.run(rate, self.plan.warm_up)
            self.receiver.delays_ms.clear()
            sizes: list[float] = []
            before = counts()
            async with running(_watch_memory(pids[0], sizes, seconds / 10)):
                step = await traffic.run(rate, seconds)
            after = counts()
            # The last bubbles must fall due under the same load.
            await traffic.drain(step, await traffic.run(rate, 10))
        service, postgres, lessons, round_trips = (
            (b - a) / step.sent for a, b in zip(before, after, strict=True)
        )
        service, postgres, lessons = 1000 * service, 1000 * postgres, lessons * TURNS_AN_EXCHANGE
        print(
            f"{self.name}: {step}\n"
            f"  CPU a turn: service {service:.1f} ms, PostgreSQL {postgres:.1f} ms."
            f" Learning calls an exchange: {lessons:.2f}\n  Resident MB in each tenth:",
            *(f"{size:.0f}" for size in sizes),
            flush=True,
        )
        delays = list(self.receiver.delays_ms)
        return Measured(step, service, postgres, lessons, delays, max(sizes), round_trips)

    async def count_round_trips(self, rate: int) -> float:
        """In a run of its own, since the relay that counts them takes CPU.

        A refused message takes fewer than a turn, so a run with one gives no count.
        """
        with counting_round_trips(self.world.database_url) as (url, trips):
            await self.world.restart(database_url=url)
            measured = await self.measure(rate, self.plan.seconds // 2, trips)
            await asyncio.to_thread(self.world.server.stop)
        counted = math.nan if measured.step.refused else measured.round_trips
        print(f"  Round trips a turn: {counted:.1f}", flush=True)
        return counted


@asynccontextmanager
async def _busy(
    plan: Plan, commit: str | None = None, *, processes: int = 1, streams: int = _STREAMS
) -> AsyncIterator[Busy]:
    async with open_world(commit, processes=processes, **features.SERVER_SETTINGS) as world:
        paths = await world.populate("p", _PERSONAS, conversations_each=10)
        personas = [path.partition("/conversations")[0] for path in paths[:_PERSONAS]]
        spare = range((streams - len(paths)) // _PERSONAS)
        silent = [f"{persona}/conversations/silent{n}" for n in spare for persona in personas]
        with closing(receiver := features.TimingReceiver()):
            webhook = await features.turn_on(world, personas, await receiver.start())
            await world.client.call("PATCH", webhook, _USUAL_EVENTS)
            yield Busy(commit or "This tree", world, paths, silent, receiver, webhook, plan)


async def compare_with(commit: str, plan: Plan) -> list[bool]:
    """Both run at once, each with half the users, since a shared machine's speed varies."""
    async with (
        _busy(plan, commit, streams=_STREAMS // 2) as old,
        _busy(plan, streams=_STREAMS // 2) as new,
    ):
        both = (busy.measure(USUAL_RATE // 2, 2 * plan.seconds) for busy in (old, new))
        before, after = (one.service_ms + one.postgres_ms for one in await asyncio.gather(*both))
        await old.count_round_trips(USUAL_RATE)
        round_trips = await new.count_round_trips(USUAL_RATE)
    return [
        meets(f"CPU a turn over that of {commit}", after / before, most=0.65),
        meets("Round trips a turn", round_trips, most=12),
    ]


async def hold(plan: Plan, rate: int, seconds: int, processes: int) -> list[bool]:
    async with _busy(plan, processes=processes) as busy:
        long = await busy.measure(rate, seconds)
    at = f"At {rate} turns/s"
    return [
        meets(f"{at}: refused", long.step.refused, most=0),
        meets(f"{at}: p99 lateness, ms", long.step.percentile(99), most=100),
        meets(f"{at}: learning calls an exchange", long.lessons_an_exchange, least=0.9),
        meets(f"{at}: resident MB", long.most_megabytes, most=1500),
    ]


async def scale_out(plan: Plan) -> list[bool]:
    """What a second process costs, and a webhook on every event."""
    async with _busy(plan) as busy:
        one = await busy.measure(USUAL_RATE, plan.seconds)
        await busy.world.restart(processes=2)
        two = await busy.measure(USUAL_RATE, plan.seconds)
        await busy.world.restart(processes=1)
        await busy.world.client.call("PATCH", busy.webhook, {"types": ["*"]})
        every = await busy.measure(USUAL_RATE, plan.seconds)
    return [
        meets("CPU a turn, two processes over one", two.service_ms / one.service_ms, most=1.2),
        meets("Every event: median lateness, ms", every.step.percentile(50), most=15),
        meets("Every event: p99 lateness, ms", every.step.percentile(99), most=100),
        meets("Every event: median webhook, ms", statistics.median(every.webhook_ms), most=100),
    ]


async def _watch_memory(pid: int, sizes: list[float], every_seconds: float) -> None:
    while True:
        await asyncio.sleep(every_seconds * 0.99)
        sizes.append(sum(map(megabytes, (pid, *children_of(pid)))))
