"""A chat model whose calls are timed and counted."""

import time
from collections.abc import Awaitable, Sequence

from pydantic import BaseModel

from app.adapters.ports import Answer, ChatMessage, ChatModel, ModelError, Output, Shape
from app.kit.metrics import Metrics


class MeteredModel:
    def __init__(self, model: ChatModel, metrics: Metrics) -> None:
        self._model = model
        self._metrics = metrics

    def prompt_budget(self, shape: type[BaseModel] | None, max_tokens: int) -> int:
        return self._model.prompt_budget(shape, max_tokens)

    async def write(
        self,
        messages: Sequence[ChatMessage],
        *,
        max_tokens: int,
        stop: Sequence[str] = (),
        temperature: float | None = None,
        background: bool = False,
    ) -> Answer[str]:
        return await self._meter(
            "text",
            self._model.write(
                messages,
                max_tokens=max_tokens,
                stop=stop,
                temperature=temperature,
                background=background,
            ),
        )

    async def generate(
        self,
        messages: Sequence[ChatMessage],
        shape: type[Shape],
        *,
        max_tokens: int,
        background: bool = False,
    ) -> Answer[Shape]:
        call = self._model.generate(messages, shape, max_tokens=max_tokens, background=background)
        return await self._meter(shape.__name__, call)

    async def _meter(self, name: str, call: Awaitable[Answer[Output]]) -> Answer[Output]:
        started, outcome = time.perf_counter(), "cancelled"
        try:
            answer = await call
            outcome = "answered"
        except ModelError:
            outcome = "failed"
            raise
        finally:
            self._metrics.model_seconds.labels(name, outcome).observe(time.perf_counter() - started)
        self._metrics.tokens.labels(name, "prompt").inc(answer.usage.prompt_tokens)
        self._metrics.tokens.labels(name, "completion").inc(answer.usage.completion_tokens)
        self._metrics.tokens.labels(name, "cached").inc(answer.usage.cached_tokens)
        return answer
