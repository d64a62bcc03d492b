"""The embedding port, on this machine's CPU."""

import asyncio
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from app.adapters.local.encoder import ENCODER, MultilingualEncoder
from app.adapters.ports import Vectors
from app.adapters.vectors import no_rows, unit_rows
from app.kit.errors import SetupError
from app.text.strings import clean

DEFAULT_EMBEDDING_MODEL = ENCODER
# It takes half the CPU, and a twentieth of the download.
ENGLISH_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"

Embed = Callable[[Sequence[str]], Iterable[Vectors]]

_CHUNK_SIZE = 16
_LONGEST_IN_A_BATCH = 200
_RECENT_QUERIES, _RECENTLY_INDEXED = 8000, 1000
_MOST_THREADS = 4
# A model reads a few hundred tokens, but the tokenizer would first work through a whole paste.
_MOST_CHARACTERS = 4000


class LocalEmbedder:
    """Background work has threads of its own, so a query never queues behind it."""

    def __init__(self, model: str, cache_dir: Path) -> None:
        """Blocks, and downloads the model the first time."""
        self.model_id = model
        self._embed = load_model(model, cache_dir)
        self._threads = min(_MOST_THREADS, os.cpu_count() or 1)
        self._foreground = ThreadPoolExecutor(self._threads, "embed")
        self._background = ThreadPoolExecutor(self._threads, "embed-background", _yield_the_cpu)
        # A message is embedded as a query first, and for the index a minute later.
        self._recent: LRUCache[bytes, Vectors] = LRUCache(_RECENT_QUERIES)
        # Each persona in a room indexes the same messages at the same moment. One does the work.
        self._indexed: LRUCache[bytes, Vectors] = LRUCache(_RECENTLY_INDEXED)
        self._indexing: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()

    async def embed(self, texts: Sequence[str], *, background: bool = False) -> Vectors:
        keys = [hashlib.sha256(clean(text).encode()).digest() for text in texts]
        if not keys:
            return no_rows()
        by_key = dict(zip(keys, texts, strict=True))
        if background:
            async with self._indexing.setdefault(keys[0], asyncio.Lock()):
                known = {key: self._indexed[key] for key in by_key if key in self._indexed}
                known |= {key: self._recent.pop(key) for key in by_key if key in self._recent}
                known = await self._complete(known, by_key, self._background)
                self._indexed.update(known)
        else:
            known = await self._complete({}, by_key, self._foreground)
            self._recent.update(known)
        return np.stack([known[key] for key in keys])

    async def _complete(
        self, known: dict[bytes, Vectors], texts: dict[bytes, str], pool: ThreadPoolExecutor
    ) -> dict[bytes, Vectors]:
        new = sorted((key for key in texts if key not in known), key=lambda key: len(texts[key]))
        vectors = await self._embed_in(pool, [texts[key] for key in new])
        return known | dict(zip(new, vectors, strict=True))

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
        return unit_rows(list(self._embed([clean(text[:_MOST_CHARACTERS]) for text in texts])))


def _yield_the_cpu() -> None:
    """Only on Linux does this apply to the one thread."""
    if sys.platform == "linux":
        os.nice(5)


def load_model(name: str, cache_dir: Path) -> Embed:
    try:
        if name.lower() == ENCODER.lower():
            return MultilingualEncoder(None, cache_dir, is_quantized=True).embed
        return _load_with_fastembed(name, cache_dir / "embeddings")
    except SetupError:
        raise
    except Exception as error:  # These libraries' errors share no base class.
        raise SetupError(
            f"Could not load the embedding model {name} ({type(error).__name__}). Check "
            f"that huggingface.co is reachable and {cache_dir} is writable, or set "
            "OFFHOURS_EMBEDDING_BASE_URL to use an endpoint."
        ) from error


def _load_with_fastembed(name: str, folder: Path) -> Embed:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    known = {model["model"].lower() for model in TextEmbedding.list_supported_models()}
    if ENGLISH_EMBEDDING_MODEL.lower() not in known:
        TextEmbedding.add_custom_model(
            ENGLISH_EMBEDDING_MODEL,
            pooling=PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=ENGLISH_EMBEDDING_MODEL),
            dim=384,
            model_file="onnx/model_quantized.onnx",
        )
    if name.lower() not in known | {ENGLISH_EMBEDDING_MODEL.lower()}:
        raise SetupError(
            f"fastembed has no model named {name}. Set OFFHOURS_EMBEDDING_MODEL to one "
            "that it supports, or set OFFHOURS_EMBEDDING_BASE_URL to use an endpoint."
        )
    # With one thread a run, ONNX Runtime keeps no pool that spins while it waits for work.
    model = TextEmbedding(name, cache_dir=str(folder), threads=1)

    def embed(texts: Sequence[str]) -> Iterable[Vectors]:
        # On some CPUs short texts cost half as much in a batch. Long ones only need more memory.
        batch_size = len(texts) if max(map(len, texts)) <= _LONGEST_IN_A_BATCH else 1
        return (row.astype(np.float32) for row in model.embed(texts, batch_size=batch_size))

    return embed
