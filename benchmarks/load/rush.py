"""Ten thousand turns that wake at one instant, beside another persona's live conversations."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from app.kit.tasks import running
from benchmarks.load.chatter import Chatter
from benchmarks.load.traffic import BUBBLES_A_TURN, Step, Traffic
from benchmarks.load.turn_time import Stopwatch
from benchmarks.load.world import World
from benchmarks.timing import meets

_HISTORY = 20
_STEADY_USERS = 128
_STEADY_TURNS = 3000
_LIVE_RATE = 2
_SENDERS = 8
_SLOWEST_RATE = 10


async def wake_a_crowd(world: World, turns: int) -> list[bool]:
    steady = await world.populate("steady", 1, min(turns, _STEADY_TURNS), _HISTORY, pace="instant")
    crowd = await world.populate("crowd", 1, turns, _HISTORY, pace="instant")
    live = Traffic(world.client, await world.populate("live", 1, 200))
    await world.settle()
    await live.open_streams()
    steady_rate = await _steady_rate(world, steady)
    await world.client.call("DELETE", "/v1/personas/steady0", None)

    bubbles: Counter[str] = Counter()
    all_answered = asyncio.Event()

    def on_event(event: dict[str, Any]) -> None:
        if (event["type"], event["persona_id"]) == ("message.sent", "crowd0"):
            bubbles[event["conversation_id"]] += 1
            if len(bubbles) == turns:
                all_answered.set()

    await _put_to_sleep(world, crowd)
    stream = await world.client.follow("/v1/stream", on_event)
    world.model.calls.clear()
    woke_at, step = time.monotonic(), Step(_LIVE_RATE)
    async with running(live.run(_LIVE_RATE, turns / _SLOWEST_RATE, step)):
        await asyncio.wait_for(all_answered.wait(), turns / _SLOWEST_RATE)
    rate = turns / (time.monotonic() - woke_at)
    await live.drain(step)
    stream.close()
    live.close()

    once = sum(count == BUBBLES_A_TURN for count in bubbles.values())
    print(f"Steady {steady_rate:.1f} turns/s; the rush {rate:.1f} turns/s\nMeanwhile {step}")
    return [
        meets("Turns answered once", once, least=turns),
        meets("Planning calls a turn", (world.model.calls["Plan"] - step.sent) / turns, most=1.05),
        meets("The rush's rate over the steady rate", rate / steady_rate, least=0.8),
        meets("Live messages refused", step.refused, most=0),
        meets("Live p99 lateness, ms", step.percentile(99), most=250),
    ]


async def _steady_rate(world: World, paths: Sequence[str]) -> float:
    """More users than the server can keep up with, each followed by another once it is answered."""
    left, answered_at = iter(paths), []

    async def user() -> None:
        for path in left:
            await stopwatch.time_turn(path)
            answered_at.append(time.monotonic())

    async with Stopwatch(world.client) as stopwatch:
        await asyncio.gather(*(user() for _ in range(_STEADY_USERS)))
    middle = answered_at[len(paths) // 10 : -len(paths) // 10]
    return len(middle) / (middle[-1] - middle[0])


async def _put_to_sleep(world: World, paths: Sequence[str]) -> None:
    """Returns at the instant of waking."""
    overrides, chatter = "/v1/personas/crowd0/availability/overrides", Chatter(seed=5)
    await world.client.call("POST", overrides, {"mode": "offline"})

    async def send(some: Sequence[str]) -> None:
        for path in some:
            await world.client.call("POST", f"{path}/messages", {"text": chatter.line()})

    await asyncio.gather(*(send(paths[first::_SENDERS]) for first in range(_SENDERS)))
    morning = datetime.now(UTC) + timedelta(seconds=3 + len(paths) / 200)
    await world.client.call("POST", overrides, {"mode": "online", "start_at": morning.isoformat()})
    await asyncio.sleep((morning - datetime.now(UTC)).total_seconds())
