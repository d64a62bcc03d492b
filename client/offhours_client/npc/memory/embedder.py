"""Text to vectors, on this machine's CPU."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from offhours_client.errors import NpcError
from offhours_client.npc.cortex.weights import cache_dir
from offhours_client.npc.extras import import_extra
from offhours_client.npc.waiting import in_thread

DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"

Embedder = Callable[[str], Sequence[float]]
"""It may block: the engines call it from a thread."""

_MOST_CHARACTERS = 4000


async def vector_of(text: str, embed: Embedder) -> list[float]:
    try:
        return list(await in_thread(partial(embed, text)))
    except NpcError:
        raise
    except Exception as error:
        raise NpcError(f"The embedder failed: {error}") from error


class LocalEmbedder:
    """Any model that fastembed knows. It is downloaded on first use."""

    def __init__(self, model: str = DEFAULT_EMBEDDING_MODEL) -> None:
        self._name = model
        self._model: Any = None
        self._lock = threading.Lock()

    def __call__(self, text: str) -> list[float]:
        with self._lock:
            self._model = self._model or self._load()
            (vector,) = self._model.embed([text[:_MOST_CHARACTERS]])
        return list(map(float, vector))

    def _load(self) -> Any:
        models = import_extra("fastembed", "local").TextEmbedding
        _register_default(models)
        try:
            return models(self._name, cache_dir=str(cache_dir() / "embeddings"), threads=1)
        except Exception as error:
            raise NpcError(f"Could not load the embedding model {self._name}: {error}") from error


def _register_default(models: Any) -> None:
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(known["model"] != DEFAULT_EMBEDDING_MODEL for known in models.list_supported_models()):
        models.add_custom_model(
            DEFAULT_EMBEDDING_MODEL,
            pooling=PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=DEFAULT_EMBEDDING_MODEL),
            dim=384,
            model_file="onnx/model_quantized.onnx",
        )
