"""Collecting the part of a trace that happens outside any transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from app.adapters.ports import ChatMessage, Usage
from app.conversations.planning.budget import Memory
from app.kit.clock import Clock


class Recorder:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.stages: list[dict[str, Any]] = []
        self.memories: dict[str, Any] = {}
        self.prompt: list[ChatMessage] = []
        self.usage = Usage()
        self.tries = 0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = self._clock.now()
        try:
            yield
        finally:
            self.stages.append({"name": name, "start_at": start, "end_at": self._clock.now()})

    def chose(self, stage: str, method: str, candidates: int, chosen: Sequence[Memory]) -> None:
        self.memories[stage] = {
            "method": method,
            "candidates": candidates,
            "chosen": [{"id": m.fact.id, "kind": m.fact.kind, "text": m.text} for m in chosen],
        }
