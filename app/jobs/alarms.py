"""Ringing alarms: the sweeper finds every one that is due, and a timer may ring it on the dot.

A timer lives only in the process that set the time, and losing it loses nothing. Neither runs a
job itself. Both hand it to a lane, which starts it when there is room.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from typing import NamedTuple

import structlog
from cachetools import TTLCache

from app.db.transaction import Transaction
from app.jobs.catalog import Handler, Job, Lane
from app.jobs.lanes import AlarmLane, DueJob
from app.jobs.sweeping import Sweeper
from app.kit.clock import Clock
from app.kit.errors import UnavailableError
from app.kit.tasks import running

log = structlog.get_logger()

GRACE_SECONDS = 3

_TIMER_HORIZON = timedelta(minutes=15)
_REST_AFTER_FAILURE_SECONDS = 2


class _Timer(NamedTuple):
    due: DueJob
    at: datetime
    is_live: bool
    order: int


class Alarms:
    def __init__(self, sweeper: Sweeper, clock: Clock, planning_room: Callable[[], int]) -> None:
        self.sweeper = sweeper
        self._clock = clock
        self._handlers: Mapping[Job, Handler] = {}
        self._lanes = {
            Lane.DELIVERY: AlarmLane(lambda: 16, self._run),
            Lane.PLANNING: AlarmLane(planning_room, self._run),
            Lane.QUICK: AlarmLane(lambda: 3, self._run),
        }
        self._timers: dict[object, tuple[_Timer, asyncio.TimerHandle]] = {}
        self._order = count()
        self._resting: TTLCache[DueJob, None] = TTLCache(10_000, _REST_AFTER_FAILURE_SECONDS)

    @property
    def are_ringing(self) -> bool:
        return bool(self._handlers)

    @property
    def is_planning_behind(self) -> bool:
        return self._lanes[Lane.PLANNING].is_behind

    @property
    def is_planning_swamped(self) -> bool:
        return self._lanes[Lane.PLANNING].is_swamped

    def set_timer(
        self,
        transaction: Transaction,
        job: Job,
        at: datetime,
        ids: dict[str, str],
        *,
        is_live: bool,
    ) -> None:
        """For a time that the transaction writes to a row. It replaces that row's last timer.

        Two transactions on one row can hear of their commits in either order. So the timer is
        numbered now, while the row is held, and the higher number stands.
        """
        if at - self._clock.now() < _TIMER_HORIZON:
            timer = _Timer(DueJob(job, tuple(ids.items())), at, is_live, next(self._order))
            transaction.after_commit(partial(self._ring_when_due, timer))

    @asynccontextmanager
    async def ringing(
        self, handlers: Mapping[Job, Handler], sweep_seconds: float | None
    ) -> AsyncIterator[None]:
        self._handlers = handlers
        try:
            async with running(self._sweep_each(sweep_seconds)) if sweep_seconds else nullcontext():
                yield
        finally:
            self._handlers = {}
            for lane in self._lanes.values():
                lane.clear()
            if tasks := [task for lane in self._lanes.values() for task in lane.tasks]:
                for task in (await asyncio.wait(tasks, timeout=GRACE_SECONDS))[1]:
                    task.cancel()
                await asyncio.wait(tasks)

    async def ring_at_once(self) -> bool:
        """For a clock that has jumped past the timers. Waits for the jobs; False if one failed."""
        await self._sweep(with_grace=False)
        if tasks := [task for lane in self._lanes.values() for task in lane.tasks]:
            await asyncio.wait(tasks)
        return not self._resting

    async def _sweep(self, *, with_grace: bool) -> None:
        for due in await self.sweeper.due(with_grace=with_grace):
            lane = self._lanes[due.job.lane]
            if not lane.is_running(due) and due not in self._resting:
                lane.offer(due, is_live=False)

    async def _sweep_each(self, seconds: float) -> None:
        while True:
            try:
                await self._sweep(with_grace=True)
            except Exception:
                log.exception("sweep.failed")
            # The end of a model's rate limit makes room, with no job ending to say so.
            self._lanes[Lane.PLANNING].fill()
            await asyncio.sleep(seconds)

    def _ring_when_due(self, timer: _Timer) -> None:
        if pending := self._timers.get(row := timer.due.ids):
            if pending[0].order > timer.order:
                return
            self._timers.pop(row)[1].cancel()
        # The loop's clock is coarser than ours and can ring early, so look again each time.
        if (seconds := (timer.at - self._clock.now()).total_seconds()) > 0:
            loop = asyncio.get_running_loop()
            handle = loop.call_later(max(seconds, 0.001), self._ring_when_due, timer)
            self._timers[row] = (timer, handle)
        elif self.are_ringing:
            self._lanes[timer.due.job.lane].offer(timer.due, is_live=timer.is_live)

    async def _run(self, due: DueJob) -> None:
        try:
            if handler := self._handlers.get(due.job):
                await handler(**dict(due.ids))
        except Exception as error:
            # Its row is still due, so a sweep brings it back.
            log.exception("job.failed", job=due.job, **dict(due.ids))
            self._resting[due] = None
            if isinstance(error, UnavailableError):
                # The rest would fail too, one after another. The sweep that works brings them back.
                self._lanes[due.job.lane].drop_backlog()
