"""The embedding port, on this machine's CPU."""

import asyncio
import hashlib
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache

from app.adapters.ports import Vectors
from app.adapters.vectors import no_rows, unit_rows
from app.kit.errors import SetupError
from app.kit.text import clean

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"

_CHUNK_SIZE = 16
_LONGEST_IN_A_BATCH = 200
_RECENT_QUERIES = 8000
_MOST_THREADS = 4
# The default model reads 512 tokens, but the tokenizer would first work through a whole paste.
_MOST_CHARACTERS = 4000


class LocalEmbedder:
    """Background work has threads of its own, so a query never queues behind it."""

    def __init__(self, model: str, cache_dir: Path) -> None:
        """Blocks, and downloads the model the first time."""
        self.model_id = model
        self._model = _load(model, cache_dir / "embeddings")
        self._threads = min(_MOST_THREADS, os.cpu_count() or 1)
        self._foreground = ThreadPoolExecutor(self._threads, "embed")
        self._background = ThreadPoolExecutor(self._threads, "embed-background", _yield_the_cpu)
        # A message is embedded as a query first, and for the index a minute later.
        self._recent: LRUCache[bytes, Vectors] = LRUCache(_RECENT_QUERIES)

    async def embed(self, texts: Sequence[str], *, background: bool = False) -> Vectors:
        keys = [hashlib.sha256(clean(text).encode()).digest() for text in texts]
        known = {
            key: self._recent.pop(key) for key in set(keys) if background and key in self._recent
        }
        shortest_first = sorted(zip(keys, texts, strict=True), key=lambda pair: len(pair[1]))
        new = {key: text for key, text in shortest_first if key not in known}
        pool = self._background if background else self._foreground
        known.update(zip(new, await self._embed_in(pool, list(new.values())), strict=True))
        if not background:
            self._recent.update(known)
        return np.stack([known[key] for key in keys]) if keys else no_rows()

    async def _embed_in(self, pool: ThreadPoolExecutor, texts: Sequence[str]) -> Vectors:
        loop = asyncio.get_running_loop()
        chunks = [texts[start : start + _CHUNK_SIZE] for start in range(0, len(texts), _CHUNK_SIZE)]
        done: list[Vectors] = []
        # Queueing a round at a time lets other callers in, and makes cancelling prompt.
        for start in range(0, len(chunks), self._threads):
            round_ = chunks[start : start + self._threads]
            done += await asyncio.gather(
                *(loop.run_in_executor(pool, self._embed_chunk, chunk) for chunk in round_)
            )
        return np.concatenate(done) if done else no_rows()

    def _embed_chunk(self, texts: Sequence[str]) -> Vectors:
        # On some CPUs short texts cost half as much in a batch. Long ones only need more memory.
        batch_size = len(texts) if max(map(len, texts)) <= _LONGEST_IN_A_BATCH else 1
        readable = [clean(text[:_MOST_CHARACTERS]) for text in texts]
        return unit_rows(list(self._model.embed(readable, batch_size=batch_size)))


def _yield_the_cpu() -> None:
    """Only on Linux does this apply to the one thread."""
    if sys.platform == "linux":
        os.nice(5)


def _load(name: str, folder: Path) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    known = {model["model"].lower() for model in TextEmbedding.list_supported_models()}
    if DEFAULT_EMBEDDING_MODEL.lower() not in known:
        TextEmbedding.add_custom_model(
            DEFAULT_EMBEDDING_MODEL,
            pooling=PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=DEFAULT_EMBEDDING_MODEL),
            dim=384,
            model_file="onnx/model_quantized.onnx",
        )
    if name.lower() not in known | {DEFAULT_EMBEDDING_MODEL.lower()}:
        raise SetupError(
            f"fastembed has no model named {name}. Set OFFHOURS_EMBEDDING_MODEL to one "
            "that it supports, or set OFFHOURS_EMBEDDING_BASE_URL to use an endpoint."
        )
    try:
        # With one thread a run, ONNX Runtime keeps no pool that spins while it waits for work.
        return TextEmbedding(name, cache_dir=str(folder), threads=1)
    except Exception as error:
        raise SetupError(
            f"Could not load the embedding model {name} ({type(error).__name__}). Check "
            f"that huggingface.co is reachable and {folder} is writable, or set "
            "OFFHOURS_EMBEDDING_BASE_URL to use an endpoint."
        ) from error
