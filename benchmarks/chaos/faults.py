"""A seeded schedule of faults, and doing each one to the run's own processes."""

import asyncio
import os
import signal
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from random import Random

from benchmarks.chaos.clients import Crowd
from benchmarks.chaos.model import TIMEOUT_SECONDS
from benchmarks.chaos.record import Record
from benchmarks.chaos.stack import Stack
from tests.support.db.postgres import fetch_value
from tests.support.servers import Server, eventually

_LEASE_SECONDS = 10
_RECEIVER_TIMEOUT_SECONDS = 15
_STARTS = 5
_FAULTS_AN_OUTAGE = 75
_OUTAGE_SECONDS = 120
_RUSH = "rush"
_WORKER_CRASH = "worker of Citus crashed"
OUTAGE = "model down for minutes"
# The event listeners have a name. The queue's are known by their last statement.
_CUT_LISTENERS = """
    SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
    WHERE application_name = 'offhours events' OR (state = 'idle' AND query LIKE '%pgqueuer%')
"""


@dataclass(frozen=True)
class Fault:
    kind: str
    at: float
    replica: int
    extra_seconds: float
    """Added to the shortest time that its kind lasts."""

    @property
    def target(self) -> str:
        return self.kind.split()[0]


def schedule(random: Random, count: int, seconds: float, among: list[str]) -> list[Fault]:
    """Every kind comes once before any comes again. Every 75th fault is an outage of minutes."""
    kinds: list[str] = []
    while len(kinds) < count:
        kinds += random.sample(among, len(among))
    for place in range(_FAULTS_AN_OUTAGE // 2, count, _FAULTS_AN_OUTAGE):
        kinds[place] = OUTAGE
    times = [(slot + random.random()) * seconds / count for slot in range(count)]
    return [
        Fault(kind, at, random.randrange(2), random.random())
        for kind, at in zip(kinds, times, strict=False)
    ]


async def inflict(faults: list[Fault], stack: Stack, crowd: Crowd, record: Record) -> None:
    """Faults overlap, except that those with the same target take turns."""
    locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def when_due(fault: Fault) -> None:
        await asyncio.sleep(fault.at)
        async with locks[fault.target]:
            if fault.target == "replica":
                await revive_if_crashed(stack.replicas[fault.replica], record)
            await (crowd.rush() if fault.kind == _RUSH else _TO_THE_STACK[fault.kind](stack, fault))
            record.faults[fault.kind] += 1
            print(f"{len(record.accepted):>6} messages in: {fault.kind}", flush=True)

    async with asyncio.TaskGroup() as group:
        for fault in faults:
            group.create_task(when_due(fault))


async def revive_if_crashed(replica: Server, record: Record) -> None:
    if (status := replica.process.poll()) is not None:
        record.crashes.append(f"{replica.folder.name} exited with {status}: {replica.log[-500:]}")
        await _start(replica)


async def _start(replica: Server) -> None:
    """A replica that starts while PostgreSQL is away exits, so try again as a supervisor would."""
    for starts_left in reversed(range(_STARTS)):
        try:
            await asyncio.to_thread(replica.start)
            return
        except AssertionError:
            replica.process.kill()
            if not starts_left:
                raise


async def _kill(stack: Stack, fault: Fault) -> None:
    replica = stack.replicas[fault.replica]
    replica.kill()
    await asyncio.sleep(fault.extra_seconds)
    await _start(replica)


async def _freeze(stack: Stack, fault: Fault) -> None:
    process = stack.replicas[fault.replica].process
    process.send_signal(signal.SIGSTOP)
    try:
        # The other replica's sweep takes a turn over within 3 s of the end of its lease.
        await asyncio.sleep(_LEASE_SECONDS + 3 + fault.extra_seconds)
    finally:
        process.send_signal(signal.SIGCONT)


async def _restart_postgres(stack: Stack, fault: Fault, node: int = 0) -> None:
    await asyncio.to_thread(stack.nodes[node].postgres.stop)
    await asyncio.sleep(fault.extra_seconds)
    await asyncio.to_thread(stack.nodes[node].postgres.start)


async def _crash_postgres(stack: Stack, fault: Fault, node: int = 0) -> None:
    """An immediate shutdown: no checkpoint, so the next start recovers from the WAL."""
    os.kill(int(stack.nodes[node].pid_file.read_text().split()[0]), signal.SIGQUIT)
    await _restart_postgres(stack, fault, node)


async def _crash_worker(stack: Stack, fault: Fault) -> None:
    await _crash_postgres(stack, fault, 1 + fault.replica)


async def _cut_listeners(stack: Stack, _fault: Fault) -> None:
    """It counts only once it has cut one: just after a restart, there may be none yet."""
    await asyncio.to_thread(eventually, lambda: fetch_value(stack.database_url, _CUT_LISTENERS))


async def _fail_model(stack: Stack, fault: Fault, seconds: float = 4) -> None:
    """Even the shortest is long enough to use up a turn's attempts."""
    stack.model.is_failing = True
    await asyncio.sleep(seconds + fault.extra_seconds)
    stack.model.is_failing = False


async def _take_model_down(stack: Stack, fault: Fault) -> None:
    await _fail_model(stack, fault, _OUTAGE_SECONDS)


async def _limit_rate(stack: Stack, fault: Fault) -> None:
    stack.model.is_rationed = True
    await asyncio.sleep(5 + fault.extra_seconds)
    stack.model.is_rationed = False


async def _hang_model(stack: Stack, fault: Fault) -> None:
    stack.model.awake.clear()
    try:
        await asyncio.sleep(TIMEOUT_SECONDS + 1 + fault.extra_seconds)
    finally:
        stack.model.awake.set()


async def _fail_receiver(stack: Stack, fault: Fault) -> None:
    """Only some requests fail, so that a later event would have its chance to overtake."""
    stack.receiver.answer = lambda event: 500 if event["id"] % 3 else 204
    await asyncio.sleep(3 + fault.extra_seconds)
    stack.receiver.answer = lambda _: 204


async def _hang_receiver(stack: Stack, fault: Fault) -> None:
    stack.receiver.awake.clear()
    try:
        await asyncio.sleep(_RECEIVER_TIMEOUT_SECONDS + 1 + fault.extra_seconds)
    finally:
        stack.receiver.awake.set()


_TO_THE_STACK: dict[str, Callable[[Stack, Fault], Awaitable[None]]] = {
    "replica killed": _kill,
    "replica frozen": _freeze,
    "postgres restarted": _restart_postgres,
    "postgres crashed": _crash_postgres,
    "postgres listeners cut": _cut_listeners,
    "model failing": _fail_model,
    "model hanging": _hang_model,
    "model limiting its rate": _limit_rate,
    "receiver failing": _fail_receiver,
    "receiver hanging": _hang_receiver,
    OUTAGE: _take_model_down,
    _WORKER_CRASH: _crash_worker,
}
KINDS = [*(kind for kind in _TO_THE_STACK if kind not in (OUTAGE, _WORKER_CRASH)), _RUSH]
KINDS_ON_CITUS = [*KINDS, _WORKER_CRASH]
