"""A structured model whose calls are timed and counted."""

import time
from collections.abc import Sequence

from pydantic import BaseModel

from app.adapters.ports import Answer, ChatMessage, ModelError, Shape, StructuredModel
from app.kit.metrics import Metrics


class MeteredModel:
    def __init__(self, model: StructuredModel, metrics: Metrics) -> None:
        self._model = model
        self._metrics = metrics

    def prompt_budget(self, shape: type[BaseModel], max_tokens: int) -> int:
        return self._model.prompt_budget(shape, max_tokens)

    async def generate(
        self,
        messages: Sequence[ChatMessage],
        shape: type[Shape],
        *,
        max_tokens: int,
        background: bool = False,
    ) -> Answer[Shape]:
        name, started, outcome = shape.__name__, time.perf_counter(), "cancelled"
        try:
            answer = await self._model.generate(
                messages, shape, max_tokens=max_tokens, background=background
            )
            outcome = "answered"
        except ModelError:
            outcome = "failed"
            raise
        finally:
            self._metrics.model_seconds.labels(name, outcome).observe(time.perf_counter() - started)
        self._metrics.tokens.labels(name, "prompt").inc(answer.usage.prompt_tokens)
        self._metrics.tokens.labels(name, "completion").inc(answer.usage.completion_tokens)
        return answer
