import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from app.jobs import lanes
from app.jobs.alarms import Alarms
from app.jobs.catalog import Job
from app.jobs.lanes import AlarmLane, DueJob
from app.kit.clock import SystemClock
from app.kit.errors import UnavailableError
from app.kit.tasks import on_outside_call

pytestmark = pytest.mark.anyio


class Jobs:
    """Each is named by its persona's letter and a number, and runs until it is finished."""

    def __init__(self, room, *, reach_the_model=True):
        self.room, self.started, self._ends = room, [], {}
        self._reach_the_model = reach_the_model
        self.lane = AlarmLane(lambda: self.room, self._run)

    async def offer(self, *names, is_live=False):
        for name in names:
            self.lane.offer(
                DueJob(Job.PLAN_TURN, (("persona_id", name[0]), ("id", name))), is_live=is_live
            )
        await settle()

    async def finish(self, count):
        for _ in range(count):
            self._ends.pop(next(iter(self._ends))).set()
            await settle()

    async def _run(self, due):
        self.started.append(name := dict(due.ids)["id"])
        self._ends[name] = end = asyncio.Event()
        if self._reach_the_model:
            on_outside_call.get()()
        await end.wait()


async def settle():
    for _ in range(20):
        await asyncio.sleep(0)


def crowd(letter, count):
    return [f"{letter}{number}" for number in range(count)]


@pytest.mark.parametrize("is_live", [True, False])
async def test_personas_take_turns(is_live):
    jobs = Jobs(1)
    await jobs.offer(*crowd("a", 50), "b0", "b1", "c0", is_live=is_live)
    await jobs.finish(6)
    assert jobs.started == ["a0", "a1", "b0", "c0", "a2", "b1", "a3"]


async def test_a_backlog_leaves_room_for_a_live_turn():
    jobs = Jobs(16)
    await jobs.offer(*crowd("a", 50))
    assert len(jobs.started) == 14
    await jobs.offer("b0", "a40", "b1", is_live=True)
    await jobs.finish(1)
    assert jobs.started[14:] == ["b0", "a40", "b1"]


async def test_live_turns_cannot_starve_a_backlog():
    jobs = Jobs(8)
    await jobs.offer(*crowd("a", 50), is_live=True)
    await jobs.offer("b0", "b1")
    await jobs.finish(3)
    assert jobs.started[8:] == ["b0", "a8", "a9"]


async def test_a_lane_with_one_slot_gives_a_backlog_one_start_in_eight():
    jobs = Jobs(1)
    await jobs.offer(*crowd("a", 50), is_live=True)
    await jobs.offer("b0", "b1")
    await jobs.finish(16)
    assert [jobs.started.index(name) for name in ("b0", "b1")] == [8, 16]


async def test_a_backlog_keeps_one_slot_in_eight():
    jobs = Jobs(32)
    await jobs.offer(*crowd("a", 50), is_live=True)
    await jobs.offer(*crowd("b", 50))
    await jobs.finish(5)
    assert jobs.started[32:] == ["b0", "b1", "b2", "b3", "a32"]


async def test_only_a_few_of_a_backlog_use_the_process_at_once():
    jobs = Jobs(64, reach_the_model=False)
    await jobs.offer(*crowd("a", 50))
    assert len(jobs.started) == 4


async def test_nothing_starts_without_room_and_a_repeat_starts_once():
    jobs = Jobs(0)
    await jobs.offer("a0", "a0")
    await jobs.offer("a0", is_live=True)
    await jobs.offer("a0")
    assert jobs.started == []
    jobs.room = 8
    jobs.lane.fill()
    await settle()
    assert jobs.started == ["a0"]


@pytest.mark.parametrize("reach_the_model", [True, False])
async def test_a_lane_is_swamped_only_if_its_own_process_is_the_cause(reach_the_model, monkeypatch):
    monkeypatch.setattr(lanes, "time", clock := SimpleNamespace(monotonic=lambda: 0))
    jobs = Jobs(16, reach_the_model=reach_the_model)
    await jobs.offer(*crowd("a", 17), is_live=True)
    await jobs.offer(*crowd("b", 50))
    assert not jobs.lane.is_swamped
    clock.monotonic = lambda: 6
    assert jobs.lane.is_swamped is not reach_the_model
    await jobs.finish(3)
    assert not jobs.lane.is_swamped


async def test_a_backlog_is_not_run_through_while_the_database_is_away():
    due = [DueJob(Job.CHECK_IN, (("persona_id", name),)) for name in crowd("a", 200)]
    handler = AsyncMock(side_effect=UnavailableError("database_unavailable", "Try again."))
    alarms = Alarms(SimpleNamespace(due=AsyncMock(return_value=due)), SystemClock(), lambda: 1)

    async with alarms.ringing({Job.CHECK_IN: handler}, None):
        await alarms.ring_at_once()
        await settle()
        assert 0 < handler.await_count <= 3

        handler.side_effect = None
        await alarms.ring_at_once()
        for _ in due:
            await settle()
        assert len({call.kwargs["persona_id"] for call in handler.await_args_list}) == len(due)
