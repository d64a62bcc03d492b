"""The embedding port, over any OpenAI-compatible endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.adapters.gate import ModelGate
from app.adapters.openai.api import OpenAIApi
from app.adapters.ports import BadOutputError, ContextOverflowError, Vectors
from app.adapters.vectors import no_rows, unit_rows
from app.text.strings import clean, shorten

# Together these stay under OpenAI's 300,000 tokens a request.
_BATCH_SIZE = 64
_INPUT_TOKENS = 2000
_FEWEST_INPUT_TOKENS = 100
# Endpoints refuse an empty string.
_BLANK = "."


@dataclass(frozen=True)
class OpenAIEmbedder:
    api: OpenAIApi
    gate: ModelGate
    model: str
    dimensions: int | None

    @property
    def model_id(self) -> str:
        return f"{self.model}@{self.dimensions}" if self.dimensions else self.model

    async def embed(self, texts: Sequence[str], *, background: bool = False) -> Vectors:
        """Batches go one at a time, so a long job never crowds out a query."""
        batches = []
        for start in range(0, len(texts), _BATCH_SIZE):
            async with self.gate.slot(background=background):
                batch = texts[start : start + _BATCH_SIZE]
                batches.append(await self._embed_batch(batch, _INPUT_TOKENS))
        if len({batch.shape[1] for batch in batches}) > 1:
            raise BadOutputError("The embedding endpoint gave vectors of different sizes.")
        return np.concatenate(batches) if batches else no_rows()

    async def _embed_batch(self, texts: Sequence[str], input_tokens: int) -> Vectors:
        inputs = [shorten(clean(text).strip(), input_tokens) or _BLANK for text in texts]
        # Not every server speaks base64.
        body = {"model": self.model, "encoding_format": "float", "input": inputs}
        size = {"dimensions": self.dimensions} if self.dimensions else {}
        try:
            payload = await self.api.post("/embeddings", body | size)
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
