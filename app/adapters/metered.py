"""Timing a chat model's call, and counting its tokens whether or not it succeeds."""

import time
from collections.abc import Awaitable

from app.adapters.ports import Answer, ModelError, Output, Usage
from app.kit.metrics import Metrics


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
