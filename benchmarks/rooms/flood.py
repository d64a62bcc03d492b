"""A room of 50 people who never address her, in real time and with the local embedder."""

import asyncio
import time
from collections import Counter
from random import Random

from benchmarks.crowd.seeding import fetch
from benchmarks.load.chatter import Chatter
from benchmarks.load.world import World, open_world
from benchmarks.processes import cpu_seconds
from benchmarks.timing import meets

_PEOPLE, _SLOW, _FAST = 50, 1, 5
_MINUTES = 5
_CPU_SECONDS, _WARM_UP_SECONDS = 30, 2
# She is a little more likely to join in when the talk is of her garden, her bicycle or Porto.
_BIOGRAPHY = "She restores old books in Porto, rides a bicycle and keeps a garden."
# Five times the chatter would make five times the calls. Chance alone makes up to twice as many.
_MOST_GROWTH = 2
_IS_BUSY = """
    SELECT EXISTS (SELECT FROM offhours.conversations WHERE learn_at IS NOT NULL)
        OR EXISTS (SELECT FROM offhours.rooms WHERE screen_at IS NOT NULL)
        OR EXISTS (SELECT FROM offhours.turns WHERE ended_at IS NULL)
        OR EXISTS (SELECT FROM offhours.pgqueuer)
"""
_HERS = "SELECT count(*) FROM offhours.room_messages WHERE room_id = $1 AND person_id IS NULL"


async def measure_calls() -> bool:
    """Both rooms run at once, each with a persona of its own."""
    async with open_world(learn_after_seconds=None) as world:
        rooms = {rate: await _open_room(world, f"at{rate}", 1) for rate in (_SLOW, _FAST)}
        await asyncio.gather(*(_talk(world, rooms[rate], rate, _MINUTES * 60) for rate in rooms))
        calls, shares = {}, {}
        for rate, room_id in rooms.items():
            calls[rate], hers = await _calls(world, room_id), await fetch(world, _HERS, room_id)
            shares[rate] = hers / (hers + rate * _MINUTES * 60)
            each = ", ".join(f"{name} {n / _MINUTES:.1f}" for name, n in calls[rate].items())
            print(f"\nAt {rate} a second she wrote {hers} messages. Model calls a minute: {each}")
    met = meets(f"Her share at {_FAST} a second", shares[_FAST], most=0.05)
    growth = calls[_FAST]["reply"] / max(calls[_SLOW]["reply"], 1)
    return met & meets(f"Planning calls, against {_SLOW} a second", growth, most=_MOST_GROWTH)


async def measure_cpu() -> None:
    """It is counted until all has been embedded and learned, which here begins sooner."""
    async with open_world(learn_after_seconds=3) as world:
        assert world.server.process
        pids = world.server.process.pid, await world.postgres_pid()
        for personas in (1, 10):
            room_id = await _open_room(world, f"with{personas}", personas)
            await _talk(world, room_id, _FAST, _WARM_UP_SECONDS)
            await _wait_until_idle(world)
            await world.settle()
            before = [*map(cpu_seconds, pids)]
            await _talk(world, room_id, _FAST, _CPU_SECONDS)
            await _wait_until_idle(world)
            service, postgres = (
                (cpu_seconds(pid) - spent) * 1000 / (_FAST * _CPU_SECONDS)
                for pid, spent in zip(pids, before, strict=True)
            )
            print(
                f"CPU a message with {personas} of them: service {service:.1f} ms,"
                f" PostgreSQL {postgres:.1f} ms"
            )


async def _open_room(world: World, room_id: str, personas: int) -> str:
    ids = [f"{room_id}-{number}" for number in range(personas)]
    for id_ in ids:
        persona = {"id": id_, "display_name": "Mira", "biography": _BIOGRAPHY}
        await world.client.call("POST", "/v1/personas?wait=60", persona | {"auto_schedule": False})
    await world.client.call("PUT", f"/v1/rooms/{room_id}", {"title": "Town", "persona_ids": ids})
    return room_id


async def _talk(world: World, room_id: str, rate: int, seconds: int) -> None:
    """Each message is sent at its time, whether or not the one before has been answered."""
    seed = f"{room_id} {seconds}"
    random, began = Random(seed), time.monotonic()
    chatter = Chatter(random.getrandbits(32))
    async with asyncio.TaskGroup() as sending:
        for number in range(rate * seconds):
            await asyncio.sleep(began + number / rate - time.monotonic())
            who = f"P{random.randrange(_PEOPLE)}"
            body = {"person_id": f"{room_id}-{who}", "name": who, "text": chatter.line()}
            sending.create_task(world.client.call("POST", f"/v1/rooms/{room_id}/messages", body))


async def _calls(world: World, room_id: str) -> Counter[str]:
    path = f"/v1/usage?group_by=purpose&persona_id={room_id}-0"
    rows = (await world.client.call("GET", path, None))["items"]
    return Counter({row["purpose"]: row["calls"] for row in rows})


async def _wait_until_idle(world: World) -> None:
    while await fetch(world, _IS_BUSY):  # noqa: ASYNC110
        await asyncio.sleep(1)
