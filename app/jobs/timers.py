"""Timers that run punctual jobs on the dot. If the process dies, a sweep finds their rows."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import count

import structlog

from app.jobs.catalog import Handler, Job
from app.kit.clock import Clock

log = structlog.get_logger()

Subject = tuple[str, ...]


@dataclass(frozen=True)
class _Timer:
    job: Job
    ids: dict[str, str]
    at: datetime
    order: int


class Timers:
    """One timer for each row: its newest job replaces the one before."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._handlers: Mapping[Job, Handler] = {}
        self._waiting: dict[Subject, tuple[_Timer, asyncio.TimerHandle]] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._order = count()

    @property
    def is_running(self) -> bool:
        return bool(self._handlers)

    def start(self, handlers: Mapping[Job, Handler]) -> None:
        self._handlers = handlers

    async def stop(self, grace_seconds: float) -> None:
        self._handlers = {}
        for _, handle in self._waiting.values():
            handle.cancel()
        self._waiting.clear()
        if self._running:
            _, unfinished = await asyncio.wait(self._running, timeout=grace_seconds)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    def prepare(self, job: Job, ids: dict[str, str], at: datetime) -> Callable[[], None]:
        """Call this under the row's lock, and what it returns after the commit."""
        return partial(self._set, _Timer(job, ids, at, next(self._order)))

    def _set(self, timer: _Timer) -> None:
        if not self.is_running:
            return
        subject = tuple(timer.ids.values())
        if subject in self._waiting:
            earlier, handle = self._waiting[subject]
            if earlier.order > timer.order:
                return
            handle.cancel()
        self._fire_when_due(subject, timer)

    def _fire_when_due(self, subject: Subject, timer: _Timer) -> None:
        # The loop's clock is coarser than ours and can ring early, so look again on each ring.
        remaining = (timer.at - self._clock.now()).total_seconds()
        if remaining > 0:
            handle = asyncio.get_running_loop().call_later(
                max(remaining, 0.001), self._fire_when_due, subject, timer
            )
            self._waiting[subject] = (timer, handle)
            return
        self._waiting.pop(subject, None)
        task = asyncio.create_task(self._run(timer, self._handlers[timer.job]))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _run(self, timer: _Timer, handler: Handler) -> None:
        try:
            await handler(**timer.ids)
        except Exception:
            log.exception("job.failed", job=timer.job, **timer.ids)
