"""How long another user waits while she is edited, and while she wakes."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise
from typing import Any

from benchmarks.crowd.seeding import CAT, DEFINITION, HERBS, SWIMS, P, add_sleepers, fetch
from benchmarks.limits.probe import Request, probing
from benchmarks.load.world import World
from benchmarks.timing import meets

_LONGEST_WAIT_MS = 250
_BYSTANDERS = 200
_SHORTEST_SECONDS = 2
_SECONDS_A_STEP, _STEPS = 3, 3
_OVERRIDES = f"{P}/availability/overrides"
_PASSES = "SELECT count(*) FROM offhours.passes"
_SLEEPERS = "conversation_id LIKE 's%'"
_WAITING = f"SELECT count(*) FROM offhours.turns WHERE status = 'deferred' AND {_SLEEPERS}"
# Where the backlog would leave them, a minute or two after each change.
_PUT_BACK_TO_SLEEP = """
    WITH turns AS (
        UPDATE offhours.turns SET wake_at = NULL WHERE status = 'deferred' AND wake_at IS NOT NULL
    )
    UPDATE offhours.personas SET status = status
"""
_HOLDING = """
    SELECT (SELECT count(*) FROM offhours.traces WHERE strpos(data::text, $1) > 0)
         + (SELECT count(*) FROM {space}.facts WHERE strpos(statement, $1) > 0)
"""


def _writes() -> Iterator[Request]:
    """These users are answered even while she is away, so each message is a whole turn."""
    for number in count(time.monotonic_ns()):
        path = f"{P}/conversations/c5-{number % _BYSTANDERS + 1}/messages"
        yield "POST", path, json.dumps({"text": f"message {number}"}).encode()
        time.sleep(0.1)


class Waits:
    def __init__(self, world: World) -> None:
        self._world, self._call = world, world.client.call
        self._numbers = count(1)
        self.results: list[bool] = []

    async def measure(self, sleepers: int) -> None:
        for number in range(_BYSTANDERS):
            await self._call("PUT", f"{P}/conversations/c5-{number + 1}", {"max_wait_seconds": 0})
        async with self._watching("Nothing"):
            pass
        await self._wake_by_schedule(sleepers)
        asleep = await self._edit("She is put to sleep", "POST", _OVERRIDES, {"mode": "offline"})
        await self._edit_her()
        await self._wake("She wakes: an override ends", "DELETE", f"{_OVERRIDES}/{asleep['id']}")
        await self._edit("She is put to sleep again", "POST", _OVERRIDES, {"mode": "offline"})
        await self._wake("She wakes: an override is set", "POST", _OVERRIDES, {"mode": "online"})

    async def _edit_her(self) -> None:
        edit, tomorrow = self._edit, datetime.now(UTC) + timedelta(days=1)
        await edit("Her settings", "PATCH", P, {"settings": {"busy_reply_probability": 0.5}})
        await edit("Her time zone", "PATCH", P, {"timezone": "Europe/Lisbon"})
        await edit("Her biography", "PATCH", P, {"biography": f"Mira binds books. {CAT}"})
        correction = {
            "statement": "Mira has a cat named Pickle.",
            "supersedes": await self._id(CAT),
        }
        await edit("A corrected fact", "POST", f"{P}/facts", correction)
        await edit("A retired fact", "DELETE", f"{P}/facts/{await self._id(HERBS)}")
        await edit(
            "A fact for one user", "POST", f"{P}/facts?conversation_id=c3-1", {"statement": CAT}
        )
        await edit("Starting afresh", "PATCH", P, {"start_afresh": True})
        await edit("A definition", "PUT", f"{P}/definition", DEFINITION)
        block = {"title": "Mending", "days": ["daily"], "start": "09:00", "end": "17:00"}
        await edit("A routine", "PUT", f"{P}/routine", {"blocks": [block]})
        await edit("An event", "POST", f"{P}/schedule/events", _asleep(tomorrow, hours=1))
        await edit("Erasing a person", "DELETE", "/v1/people/c3-2")
        await edit("Listing conversations", "GET", f"{P}/conversations?limit=100")
        await edit("Finding a person", "GET", "/v1/people?q=c9-99")
        erasure = f"{P}/facts/{await self._id(SWIMS)}?erase=true"
        await edit("An erased fact", "DELETE", erasure, to_its_end=True)
        space = await fetch(self._world, "SELECT space_name FROM offhours.personas")
        left = await fetch(self._world, _HOLDING.format(space=space), SWIMS)
        self.results.append(meets("Traces and facts that still hold it", left, most=0))
        await edit("Her name", "PATCH", P, {"display_name": "Layla"})

    async def _edit(
        self, name: str, method: str, path: str, body: Any = None, *, to_its_end: bool = False
    ) -> Any:
        await fetch(self._world, _PUT_BACK_TO_SLEEP)
        async with self._watching(name):
            answer = await self._call(method, path, body)
            while to_its_end and await fetch(self._world, _PASSES):  # noqa: ASYNC110
                await asyncio.sleep(1)
        return answer

    async def _wake_by_schedule(self, sleepers: int) -> None:
        now, seconds = datetime.now(UTC), 8 + sleepers / 2500
        await self._call("POST", f"{P}/schedule/events", _asleep(now, seconds=seconds))
        await add_sleepers(self._world, sleepers)
        await fetch(self._world, "ANALYZE offhours.turns")
        await asyncio.sleep(seconds - (datetime.now(UTC) - now).total_seconds() - 1)
        async with self._watching("She wakes: by her schedule"):
            await asyncio.sleep(1)
            await self._watch_the_backlog()

    async def _wake(self, name: str, method: str, path: str, body: Any = None) -> None:
        await fetch(self._world, _PUT_BACK_TO_SLEEP)
        async with self._watching(name):
            await self._call(method, path, body)
            await self._watch_the_backlog()

    async def _watch_the_backlog(self) -> None:
        await asyncio.sleep(1)
        counts, replies = [(await fetch(self._world, _WAITING), time.monotonic())], []
        for _ in range(_STEPS):
            for _ in range(_SECONDS_A_STEP):
                replies.append((await asyncio.gather(self._time_a_reply(), asyncio.sleep(1)))[0])
            counts.append((await fetch(self._world, _WAITING), time.monotonic()))
        rates = [round((had - has) / (now - then)) for (had, then), (has, now) in pairwise(counts)]
        print(f"Of {counts[0][0]} turns, she takes up {rates} a second")
        self.results.append(meets("The slowest whole reply meanwhile, s", max(replies), most=1))
        steadiness = min(rates) / max(*rates, 1)
        self.results.append(meets("The slowest rate over the fastest", steadiness, least=0.5))

    async def _time_a_reply(self) -> float:
        path, began = f"{P}/conversations/c6-{next(self._numbers)}/messages", time.monotonic()
        answer = await self._call("POST", f"{path}?wait=30", {"text": "Good morning!"})
        return time.monotonic() - began if answer["replies"] else math.inf

    async def _id(self, statement: str) -> str:
        found = (await self._call("GET", f"{P}/facts", None))["items"]
        return str(next(fact["id"] for fact in found if fact["statement"] == statement))

    @asynccontextmanager
    async def _watching(self, name: str) -> AsyncIterator[None]:
        """The model is served from this event loop, so the probe is stopped from a thread."""
        stack, port = ExitStack(), self._world.server.port
        longest = stack.enter_context(probing(port, _writes))
        began = time.monotonic()
        try:
            yield
            took = time.monotonic() - began
            await asyncio.sleep(_SHORTEST_SECONDS - took)
        finally:
            await asyncio.to_thread(stack.close)
        label = f"{name} ({took:.2f} s), longest wait in ms"
        self.results.append(meets(label, longest.value * 1000, most=_LONGEST_WAIT_MS))


def _asleep(start: datetime, **length: float) -> dict[str, str]:
    span = {"start_at": start.isoformat(), "end_at": (start + timedelta(**length)).isoformat()}
    return {"title": "Sleep", "availability_mode": "offline", **span}
