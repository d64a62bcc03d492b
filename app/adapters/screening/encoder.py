"""A multilingual sentence encoder, run with numpy: its weights come only as safetensors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from app.adapters.local.weights import downloaded
from app.adapters.ports import Vectors
from app.kit.errors import SetupError

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_FILES = ("tokenizer.json", "model.safetensors")
_WORDS = "embeddings.word_embeddings.weight"
_LAYERS = _HEADS = 12
_POOLED_LAYERS = 5
_MOST_TOKENS = 128


class MultilingualEncoder:
    """BERT. `source` is a folder with its files, or None to download them."""

    def __init__(self, source: Path | None, cache_dir: Path) -> None:
        from safetensors import safe_open
        from threadpoolctl import threadpool_limits
        from tokenizers import Tokenizer

        folder = cache_dir / "embeddings"
        try:
            tokenizer, weights = (
                source / name if source else downloaded(ENCODER, name, folder) for name in _FILES
            )
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            file = cast(Any, safe_open(weights, "numpy"))
            # Four fifths of the file is the vocabulary. It stays on disk, and is read by the row.
            self._words = file.get_slice(_WORDS)
            names = set(file.keys()) - {_WORDS}
            # Stored this way round, a matrix is multiplied in half the time.
            self._weights: dict[str, Vectors] = {n: file.get_tensor(n).T.copy() for n in names}
        except Exception as error:  # These libraries' errors share no base class.
            check = f"{source} holds {' and '.join(_FILES)}"
            if not source:
                check = f"huggingface.co is reachable and {folder} is writable"
            raise SetupError(
                f"Could not load the screening model {ENCODER} ({type(error).__name__}). Check "
                f"that {check}, or set OFFHOURS_SCREENING_MODEL to a folder with a copy of it, or "
                "to false to screen by phrases alone."
            ) from error
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        # Otherwise the matrix library keeps a thread on each core, spinning while it waits.
        threadpool_limits(1, "blas")

    def skim(self, texts: Sequence[str]) -> Vectors:
        """Each text's mean word vector. It is far cheaper than `encode`, and knows no grammar."""
        return np.array([self._look_up(self._tokenizer.encode(one).ids).mean(0) for one in texts])

    def encode(self, texts: Sequence[str]) -> Vectors:
        """The mean, maximum and minimum of each text's token states, in the last layers."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        # The texts' tokens are rows of one matrix, so none needs padding.
        edges = np.cumsum([len(ids) for ids in tokens])[:-1]
        positions = np.concatenate([np.arange(len(ids)) for ids in tokens])
        rows = np.concatenate([self._look_up(ids) for ids in tokens])
        rows += self._weights["embeddings.position_embeddings.weight"].T[positions]
        rows += self._weights["embeddings.token_type_embeddings.weight"].T[0]
        rows = self._normalize("embeddings", rows)
        states = []
        for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
            parts = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
            projected = np.stack([self._dense(part, rows) for part in parts])
            attended = np.concatenate([_attend(text) for text in np.split(projected, edges, 1)])
            rows += self._dense(f"{layer}.attention.output.dense", attended)
            rows = self._normalize(f"{layer}.attention.output", rows)
            wide = _gelu(self._dense(f"{layer}.intermediate.dense", rows))
            rows += self._dense(f"{layer}.output.dense", wide)
            rows = self._normalize(f"{layer}.output", rows)
            states.append([np.r_[t.mean(0), t.max(0), t.min(0)] for t in np.split(rows, edges)])
        return np.asarray(np.mean(states[-_POOLED_LAYERS:], 0))

    def _look_up(self, ids: Sequence[int]) -> Vectors:
        return np.concatenate([self._words[id_ : id_ + 1] for id_ in ids])

    def _dense(self, name: str, rows: Vectors) -> Vectors:
        return rows @ self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]

    def _normalize(self, name: str, rows: Vectors) -> Vectors:
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        rows = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-12)
        return np.asarray(rows * scale + shift)


def _attend(projected: Vectors) -> Vectors:
    """Self-attention within one text, given its queries, keys and values."""
    length = projected.shape[1]
    query, key, value = projected.reshape(3, length, _HEADS, -1).swapaxes(1, 2)
    scores = query @ key.swapaxes(1, 2) / query.shape[2] ** 0.5
    shares = np.exp(scores - scores.max(2, keepdims=True))
    mixed: Vectors = shares @ value / shares.sum(2, keepdims=True)
    return mixed.swapaxes(0, 1).reshape(length, -1)


def _gelu(rows: Vectors) -> Vectors:
    """The usual approximation, since numpy has no error function."""
    return np.asarray(0.5 * rows * (1 + np.tanh(0.7978846 * rows * (1 + 0.044715 * rows * rows))))
