"""Timing a model's calls, and counting their tokens however the work around them ends."""

import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Literal

from app.adapters.ports import Answer, ModelError, Output, Usage
from app.kit.metrics import Metrics

Purpose = Literal[
    "reply",
    "opener",
    "selection",
    "screening",
    "learning",
    "revision",
    "describing",
    "photo",
    "voice_note",
    "task",
    "persona",
    "schedule",
    "diary",
    "rewording",
]


@dataclass
class Call:
    """One request to a provider."""

    purpose: Purpose
    model: str
    endpoint: str
    usage: Usage
    is_failed: bool


@dataclass(frozen=True)
class Tab:
    """The calls that a piece of work has made, until they are stored."""

    purpose: Purpose
    conversation_id: str = ""
    calls: list[Call] = field(default_factory=list)


_tab: ContextVar[Tab | None] = ContextVar("tab", default=None)


def open_tab() -> Tab | None:
    return _tab.get()


def unstored_calls() -> list[Call]:
    return tab.calls if (tab := _tab.get()) else []


@contextmanager
def charging(tab: Tab | None) -> Iterator[None]:
    """It gets the calls of this block, and of the tasks that the block starts."""
    token = _tab.set(tab)
    try:
        yield
    finally:
        _tab.reset(token)


@contextmanager
def for_purpose(purpose: Purpose) -> Iterator[None]:
    """The block's calls stay on the open tab, under another purpose."""
    tab = _tab.get()
    with charging(tab and replace(tab, purpose=purpose)):
        yield


def note_call(model: str, endpoint: str, used: Usage, *, is_failed: bool) -> None:
    if tab := _tab.get():
        tab.calls.append(Call(tab.purpose, model, endpoint, used, is_failed))


def note_unusable() -> None:
    """The answer that has just come."""
    if calls := unstored_calls():
        calls[-1].is_failed = True


async def meter(metrics: Metrics, shape: str, call: Awaitable[Answer[Output]]) -> Answer[Output]:
    started, outcome, used = time.perf_counter(), "cancelled", Usage()
    try:
        answer = await call
        outcome, used = "answered", answer.usage
        return answer
    except ModelError as error:
        outcome, used = "failed", error.usage
        metrics.model_errors.labels(error.cause).inc()
        raise
    finally:
        metrics.model_seconds.labels(shape, outcome).observe(time.perf_counter() - started)
        for part, count in vars(used).items():
            metrics.tokens.labels(shape, part.removesuffix("_tokens")).inc(count)
