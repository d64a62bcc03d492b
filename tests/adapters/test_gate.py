import asyncio

import pytest

from app.adapters.gate import ModelGate
from app.adapters.ports import ModelError, RateLimitError

pytestmark = pytest.mark.anyio


class Callers:
    """Named calls that hold their slots until they are finished."""

    def __init__(self, limit):
        self.gate = ModelGate(limit)
        self.admitted = []
        self.tasks = {}

    async def start(self, name, *, background=False):
        self.tasks[name] = asyncio.create_task(self._hold(name, background))
        await settle()

    async def finish(self, name):
        self.tasks[name].cancel()
        await settle()

    async def _hold(self, name, background):
        async with self.gate.slot(background=background):
            self.admitted.append(name)
            await asyncio.Event().wait()


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


async def test_calls_beyond_the_limit_wait_in_order():
    callers = Callers(2)
    for name in "abcd":
        await callers.start(name)
    assert callers.admitted == ["a", "b"]
    await callers.finish("a")
    assert callers.admitted == ["a", "b", "c"]


async def test_foreground_overtakes_waiting_background():
    callers = Callers(1)
    await callers.start("learning", background=True)
    await callers.start("more learning", background=True)
    await callers.start("reply")
    await callers.finish("learning")
    await callers.finish("reply")
    assert callers.admitted == ["learning", "reply", "more learning"]


@pytest.mark.parametrize("first_is_background", [True, False])
async def test_background_never_takes_the_last_slot(first_is_background):
    callers = Callers(2)
    await callers.start("first", background=first_is_background)
    await callers.start("learning", background=True)
    await callers.start("reply")
    assert callers.admitted == ["first", "reply"]


async def test_a_cancelled_waiter_takes_no_slot():
    callers = Callers(1)
    for name in "abc":
        await callers.start(name)
    await callers.finish("b")
    assert callers.admitted == ["a"]
    await callers.finish("a")
    assert callers.admitted == ["a", "c"]


async def test_a_waiter_cancelled_as_it_is_admitted_passes_its_slot_on():
    callers = Callers(1)
    async with callers.gate.slot():
        await callers.start("a")
        await callers.start("b")
    await callers.finish("a")
    assert callers.admitted == ["b"]


async def meet_rate_limit(gate, retry_after):
    with pytest.raises(RateLimitError):
        async with gate.slot():
            raise RateLimitError("Slow down.", retry_after=retry_after)


async def test_a_rate_limit_shuts_the_gate_for_everyone():
    callers = Callers(8)
    await meet_rate_limit(callers.gate, 60)

    await callers.start("learning", background=True)
    with pytest.raises(ModelError) as raised:
        async with callers.gate.slot():
            pass

    assert (callers.gate.room(), callers.admitted) == (0, [])
    assert 50 < raised.value.retry_after <= 72


async def test_after_a_rate_limit_the_slots_come_back_as_calls_succeed():
    gate, rooms = ModelGate(8), []
    await meet_rate_limit(gate, 0.01)
    for _ in range(20):
        async with gate.slot():
            rooms.append(gate.room())
    assert rooms[::4] == [4, 5, 6, 7, 8]
