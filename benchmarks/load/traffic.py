"""Messages at a fixed rate, and how late each bubble reaches its stream."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from benchmarks.load.chatter import Chatter
from benchmarks.load.wire import Client

BUBBLES_A_TURN = 2
TURNS_AN_EXCHANGE = 5

_SECONDS_BETWEEN_TURNS = 15
_DRAIN_SECONDS = 30


@dataclass
class Step:
    """The turns that were started at one rate."""

    rate: float
    sent: int = 0
    refused: int = 0
    lateness_ms: list[float] = field(default_factory=list)

    @property
    def missing(self) -> int:
        return self.sent * BUBBLES_A_TURN - len(self.lateness_ms)

    def percentile(self, share: float) -> float:
        """A bubble that never came counts as endlessly late."""
        values = self.lateness_ms + [float("inf")] * self.missing
        return float(np.percentile(values, share, method="higher"))

    def __str__(self) -> str:
        median, p99 = self.percentile(50), self.percentile(99)
        return (
            f"{self.rate:4.0f} turns/s: median {median:7.1f} ms, p99 {p99:7.1f} ms,"
            f" earliest {min(self.lateness_ms, default=0):.1f} ms, {len(self.lateness_ms)} bubbles,"
            f" {self.missing} missing, {self.refused} refused"
        )


class Traffic:
    """Each user writes about five times, 15 seconds apart, then leaves, so that learning runs."""

    def __init__(self, client: Client, paths: Sequence[str]) -> None:
        self._client, self._paths = client, paths
        self._chatter = Chatter(seed=3)
        self._resting = deque(paths)
        self._talking: deque[tuple[float, str, int]] = deque()
        self._newcomers = 0
        self._steps: dict[str, Step] = {}
        self._requests: set[asyncio.Task[None]] = set()
        self._streams: list[asyncio.BaseTransport] = []

    async def open_streams(self, silent: Sequence[str] = ()) -> None:
        """One for each conversation, and for each in which nobody will write."""
        paths = [*self._paths, *silent]
        for first in range(0, len(paths), 50):
            opening = (
                self._client.follow(f"{p}/stream", self._on_event)
                for p in paths[first : first + 50]
            )
            self._streams += await asyncio.gather(*opening)

    def close(self) -> None:
        for request in self._requests:
            request.cancel()
        for stream in self._streams:
            stream.close()

    async def run(self, rate: float, seconds: float, step: Step | None = None) -> Step:
        """Arrivals keep to the clock, however far behind the server falls."""
        step, start = step or Step(rate), time.monotonic()
        for number in range(int(rate * seconds)):
            await asyncio.sleep(start + number / rate - time.monotonic())
            step.sent += 1
            request = asyncio.create_task(self._send(self._next_speaker(), step))
            self._requests.add(request)
            request.add_done_callback(self._requests.discard)
        return step

    async def drain(self, *steps: Step) -> None:
        deadline = time.monotonic() + _DRAIN_SECONDS
        while any(step.missing for step in steps) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    def _next_speaker(self) -> str:
        now = time.monotonic()
        if self._talking and self._talking[0][0] <= now:
            _, path, left = self._talking.popleft()
        else:
            # Exchanges of 3 to 7 turns, so that they do not all end together.
            self._newcomers += 1
            path, left = self._resting.popleft(), TURNS_AN_EXCHANGE - 2 + self._newcomers % 5
        if left > 1:
            self._talking.append((now + _SECONDS_BETWEEN_TURNS, path, left - 1))
        else:
            self._resting.append(path)
        return path

    async def _send(self, path: str, step: Step) -> None:
        try:
            result = await self._client.call(
                "POST", f"{path}/messages", {"text": self._chatter.line()}
            )
            self._steps[result["turn"]["id"]] = step
        except (RuntimeError, OSError, asyncio.IncompleteReadError):
            step.refused += 1

    def _on_event(self, event: dict[str, Any]) -> None:
        if event["type"] == "message.sent" and (step := self._steps.get(event["data"]["turn_id"])):
            due = datetime.fromisoformat(event["data"]["due_at"]).timestamp()
            step.lateness_ms.append((time.time() - due) * 1000)
