"""The embedding port, over any OpenAI-compatible endpoint."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.adapters.endpoint import Endpoint
from app.adapters.gate import ModelGate
from app.adapters.ports import BadOutputError, ContextOverflowError, Vectors
from app.adapters.vectors import no_rows, unit_rows
from app.kit.text import clean, shorten

# Together these stay under OpenAI's 300,000 tokens a request.
_BATCH_SIZE = 64
_INPUT_TOKENS = 2000
_FEWEST_INPUT_TOKENS = 100
# Endpoints refuse an empty string.
_BLANK = "."


class OpenAIEmbedder:
    def __init__(
        self,
        endpoint: Endpoint,
        *,
        gate: ModelGate | None = None,
        timeout_seconds: float = 30,
        dimensions: int | None = None,
    ) -> None:
        from app.adapters.openai.api import OpenAIApi

        self._api = OpenAIApi(
            endpoint, subject="embedding endpoint", timeout_seconds=timeout_seconds
        )
        self._gate = gate or ModelGate(1)
        self._model_id = f"{endpoint.model}@{dimensions}" if dimensions else endpoint.model
        # Not every server speaks base64.
        self._options: dict[str, Any] = {"model": endpoint.model, "encoding_format": "float"}
        if dimensions:
            self._options["dimensions"] = dimensions

    @property
    def model_id(self) -> str:
        return self._model_id

    async def embed(self, texts: Sequence[str], *, background: bool = False) -> Vectors:
        """Batches go one at a time, so a long job never crowds out a query."""
        batches = []
        for start in range(0, len(texts), _BATCH_SIZE):
            async with self._gate.slot(background=background):
                batch = texts[start : start + _BATCH_SIZE]
                batches.append(await self._embed_batch(batch, _INPUT_TOKENS))
        if len({batch.shape[1] for batch in batches}) > 1:
            raise BadOutputError("The embedding endpoint gave vectors of different sizes.")
        return np.concatenate(batches) if batches else no_rows()

    async def aclose(self) -> None:
        await self._api.aclose()

    async def _embed_batch(self, texts: Sequence[str], input_tokens: int) -> Vectors:
        inputs = [shorten(clean(text).strip(), input_tokens) or _BLANK for text in texts]
        try:
            payload = await self._api.post("/embeddings", {**self._options, "input": inputs})
        except ContextOverflowError:
            # The API has no way to ask for a model's window, and many take only 512 tokens.
            if input_tokens // 2 < _FEWEST_INPUT_TOKENS:
                raise
            return await self._embed_batch(texts, input_tokens // 2)
        return unit_rows(_rows_in_order(payload, len(inputs)))


def _rows_in_order(payload: dict[str, Any], count: int) -> list[Any]:
    try:
        items = payload["data"]
        rows = {item.get("index", place): item["embedding"] for place, item in enumerate(items)}
        if len(items) == count:
            return [rows[index] for index in range(count)]
    except (AttributeError, KeyError, TypeError):
        pass
    raise BadOutputError("The embedding endpoint did not give one vector for each text.")
