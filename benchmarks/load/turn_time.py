"""How long one turn takes: against serial model calls, and with many personas against few."""

import asyncio
import statistics
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import asyncpg

from benchmarks.load.chatter import Chatter
from benchmarks.load.wire import Client
from benchmarks.load.world import World
from benchmarks.processes import megabytes
from benchmarks.timing import meets

_TURNS = 20
# The share of three serial calls, and the fewest calls. Stage B asks only if its memories overflow.
_TARGETS = {"model": (0.72, 2), "rank": (0.38, 1)}
_BACKENDS = "SELECT pid FROM pg_stat_activity WHERE application_name = 'offhours'"


class Stopwatch:
    """From sending a message to its first bubble on the stream of all conversations."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._chatter = Chatter(seed=4)
        self._waiting: dict[str, asyncio.Future[float]] = {}

    async def __aenter__(self) -> "Stopwatch":
        self._stream = await self._client.follow("/v1/stream", self._on_event)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stream.close()

    async def time_turn(self, path: str) -> float:
        first_bubble = self._waiting[path] = asyncio.get_running_loop().create_future()
        started = time.perf_counter()
        await self._client.call("POST", f"{path}/messages", {"text": self._chatter.line()})
        return await asyncio.wait_for(first_bubble, 60) - started

    def _on_event(self, event: dict[str, Any]) -> None:
        path = f"/v1/personas/{event['persona_id']}/conversations/{event['conversation_id']}"
        if event["type"] == "message.sent" and (waiting := self._waiting.pop(path, None)):
            waiting.set_result(time.perf_counter())


async def against_serial_calls(world: World) -> list[bool]:
    paths = await world.populate("solo", 2, _TURNS + 1, pace="instant")
    model, started = Client(world.model.port), time.perf_counter()
    for _ in range(3):
        await model.call("POST", "/v1/chat/completions", {})
    serial = time.perf_counter() - started

    results = []
    for half, (selection, (target, calls)) in enumerate(_TARGETS.items()):
        await world.restart(memory_selection=selection)
        async with Stopwatch(world.client) as stopwatch:
            warm_up, *timed = paths[half::2]
            await stopwatch.time_turn(warm_up)
            world.model.calls.clear()
            median = statistics.median([await stopwatch.time_turn(path) for path in timed])
        observed = (world.model.calls["Plan"] + world.model.calls["Selection"]) / _TURNS
        print(f"With {selection}: {median * 1000:.0f} ms, against {serial * 1000:.0f} ms")
        results += [
            meets(
                f"First bubble over three serial calls, {selection}", median / serial, most=target
            ),
            meets(f"Calls a turn, {selection}", observed, least=calls),
        ]
    return results


async def many_against_few(world: World, personas: int) -> list[bool]:
    """The model answers at once and histories are short, so that neither hides the difference."""
    few = await world.populate("few", 50, 1, history=20, pace="instant")
    many = await world.populate("many", personas, 1, history=20, pace="instant")
    await world.settle()
    # Each side has a server of its own, so that neither cools the other's connections, and they
    # take turns, so that a busy machine slows both alike. Learning would blur the two.
    await world.restart(learn_after_seconds=86_400)
    world.model.seconds = 0
    times: dict[str, list[float]] = {"few": [], "many": []}
    largest = {"RssAnon": 0.0, "Pss": 0.0, "VmRSS": 0.0}
    async with (
        world.replica() as other,
        Stopwatch(world.client) as first,
        Stopwatch(other) as second,
    ):
        for number, path in enumerate(many):
            times["many"].append(await first.time_turn(path))
            if number % 4 == 0:
                times["few"].append(await second.time_turn(few[number // 4 % len(few)]))
            if number % 100 == 99:
                await _watch_backends(world, largest)
    medians = {side: statistics.median(taken) * 1000 for side, taken in times.items()}
    print(
        f"A turn: {medians['few']:.1f} ms over 50 personas, {medians['many']:.1f} over {personas}"
    )
    print("Largest backend, MB:", *(f"{measure} {size:.0f}" for measure, size in largest.items()))
    return [
        meets(
            f"A turn over {personas} personas against 50",
            medians["many"] / medians["few"],
            most=1.5,
        ),
        meets("Largest backend with its share of shared memory, MB", largest["Pss"], most=150),
    ]


async def _watch_backends(world: World, largest: dict[str, float]) -> None:
    connection = await asyncpg.connect(world.database_url)
    pids: Sequence[Any] = await connection.fetch(_BACKENDS)
    await connection.close()
    for (pid,) in pids:
        for measure in largest:
            with suppress(FileNotFoundError, ProcessLookupError):
                largest[measure] = max(largest[measure], megabytes(pid, measure))
