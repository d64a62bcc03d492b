"""Which of the alarms that have rung runs next, when there is no room for them all."""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from app.jobs.catalog import Job
from app.kit.tasks import on_outside_call

# A job is "starting" until it ends or first waits for a model. That part is all CPU and queries,
# so with only a few in it, a backlog moves as fast as this process and the database can take it,
# and never forms a queue ahead of a live turn.
_MOST_STARTING = 4
_ONE_SLOT_IN = 8
_SWAMPED_SECONDS = 5
_SWAMPED_BY = 8


class DueJob(NamedTuple):
    """An alarm that has rung: its job, and the ids of its row."""

    job: Job
    ids: tuple[tuple[str, str], ...]

    @property
    def persona_id(self) -> str:
        return self.ids[0][1]


class _FairQueue:
    """Personas take turns, and each one's own jobs keep their order."""

    def __init__(self) -> None:
        self._by_persona: OrderedDict[str, OrderedDict[DueJob, None]] = OrderedDict()
        self._added_at: OrderedDict[DueJob, float] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._by_persona)

    def __contains__(self, due: DueJob) -> bool:
        return due in self._added_at

    @property
    def longest_wait(self) -> float:
        now = time.monotonic()
        return now - next(iter(self._added_at.values()), now)

    def add(self, due: DueJob) -> None:
        self._by_persona.setdefault(due.persona_id, OrderedDict())[due] = None
        self._added_at.setdefault(due, time.monotonic())

    def discard(self, due: DueJob) -> None:
        if due in self:
            del self._by_persona[due.persona_id][due], self._added_at[due]
            if not self._by_persona[due.persona_id]:
                del self._by_persona[due.persona_id]

    def take(self) -> DueJob:
        persona_id, jobs = next(iter(self._by_persona.items()))
        self._by_persona.move_to_end(persona_id)
        self.discard(due := next(iter(jobs)))
        return due


class AlarmLane:
    """A job that waits here has claimed nothing, so it costs nothing and cannot go stale."""

    def __init__(self, room: Callable[[], int], run: Callable[[DueJob], Awaitable[None]]) -> None:
        self._room, self._run = room, run
        self._live, self._backlog = _FairQueue(), _FairQueue()
        self._running: Counter[DueJob] = Counter()
        self._from_backlog: set[object] = set()
        self._starting: set[object] = set()
        self._times_passed_over = 0
        self.tasks: set[asyncio.Task[None]] = set()

    @property
    def is_behind(self) -> bool:
        return bool(self._live or self._backlog)

    @property
    def is_swamped(self) -> bool:
        """Live work queues because this process is slow, and not because the model is."""
        return self._live.longest_wait > _SWAMPED_SECONDS and len(self._starting) >= _SWAMPED_BY

    def is_running(self, due: DueJob) -> bool:
        return due in self._running

    def offer(self, due: DueJob, *, is_live: bool) -> None:
        if is_live:
            self._backlog.discard(due)
            self._live.add(due)
        elif due not in self._live:
            self._backlog.add(due)
        self.fill()

    def clear(self) -> None:
        self._live, self._backlog = _FairQueue(), _FairQueue()

    def drop_backlog(self) -> None:
        self._backlog = _FairQueue()

    def fill(self) -> None:
        """Start what there is room for. Live work goes first, but each side keeps a few slots."""
        while len(self.tasks) < (room := self._room()):
            backlog_has_room = (
                len(self._from_backlog) < max(1, room - max(1, room // _ONE_SLOT_IN))
                and len(self._starting & self._from_backlog) < _MOST_STARTING
            )
            # With too few slots to keep one, the backlog gets one start in eight.
            is_starved = (
                len(self._from_backlog) < room // _ONE_SLOT_IN
                if room >= _ONE_SLOT_IN
                else self._times_passed_over >= _ONE_SLOT_IN - 1
            )
            if self._backlog and backlog_has_room and (is_starved or not self._live):
                self._start(self._backlog.take(), is_live=False)
            elif self._live:
                self._start(self._live.take(), is_live=True)
            else:
                return

    def _start(self, due: DueJob, *, is_live: bool) -> None:
        ticket = object()

        async def run() -> None:
            on_outside_call.set(partial(self._under_way, ticket))
            await self._run(due)

        def finish(task: asyncio.Task[None]) -> None:
            self.tasks.remove(task)
            self._running -= Counter([due])
            self._from_backlog.discard(ticket)
            self._under_way(ticket)

        self._times_passed_over = self._times_passed_over + 1 if is_live and self._backlog else 0
        self._running[due] += 1
        self._starting.add(ticket)
        if not is_live:
            self._from_backlog.add(ticket)
        self.tasks.add(task := asyncio.create_task(run()))
        task.add_done_callback(finish)

    def _under_way(self, ticket: object) -> None:
        self._starting.discard(ticket)
        self.fill()
