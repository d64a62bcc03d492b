"""The multilingual sentence encoder that recall and screening share."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from app.adapters.local.weights import downloaded
from app.adapters.ports import Vectors
from app.adapters.vectors import unit_rows

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENCODER_FILES = ("sentencepiece.bpe.model", "model.safetensors")

_LAYERS = _HEADS = 12
# The model's ids are one above the tokenizer's, to make room for these.
_START, _END, _UNKNOWN = 0, 2, 3
_MOST_EMBEDDED = 256
# Short texts take half as long when they are run together. Long ones would only need more memory.
_LONGEST_IN_A_BATCH = 48
# A token that is this frequent counts half. The two end marks are given a log frequency.
_COMMON, _OF_AN_END = 1e-3, -3.0
# A question mark draws a question to other questions. Arabic's vowel marks break up its words.
_MISLEADING = re.compile("[?¿？؟\u064b-\u065f]")
# To this model all short texts are alike, so "do you have a pet?" is nearer to "how was your day"
# than to her cat. What these have in common is taken out of a text of up to so many tokens.
_SHORT = 7
_SMALL_TALK = (
    *("ok", "what about you", "do you have one", "how is it going", "I did that"),
    *("tell me", "haha yes", "what is my", "is it", "so then"),
)


class MultilingualEncoder:
    """`source` is a folder with its files, or None to download them."""

    def __init__(self, source: Path | None, cache_dir: Path, *, is_quantized: bool) -> None:
        from gguf.utility import SafetensorsLocal
        from onnxruntime import InferenceSession, SessionOptions

        from app.adapters.local.bert import to_onnx

        vocabulary, checkpoint = (
            source / name if source else downloaded(ENCODER, name, cache_dir / "embeddings")
            for name in ENCODER_FILES
        )
        self._tokenizer = _load_tokenizer(vocabulary)
        # Four fifths of the file is the words' vectors. They stay on disk, and are read by the row.
        weights = {
            name: np.asarray(stored.mmap_bytes()).view(np.float32).reshape(stored.shape)
            for name, stored in SafetensorsLocal(checkpoint).tensors.items()
            if stored.dtype == "F32"
        }
        self._words = weights["embeddings.word_embeddings.weight"]
        self._positions = (
            weights["embeddings.position_embeddings.weight"]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        options = SessionOptions()
        # With one thread a run, ONNX Runtime keeps no pool that spins while it waits for work.
        options.intra_op_num_threads = 1
        model = to_onnx(weights, _LAYERS, _HEADS, is_quantized=is_quantized)
        self._session = InferenceSession(
            model, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
        self._last_layer = self._session.get_outputs()[-1].name

    def tokenize(self, text: str, most_tokens: int) -> list[int]:
        return list(self._tokenizer.encode(text)[: most_tokens - 2])

    def word_vectors(self, pieces: Sequence[int]) -> Vectors:
        return self._words[[_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]]

    def states(self, pieces: Sequence[int]) -> list[Vectors]:
        """For each layer, a row for each token."""
        return [layer[0] for layer in self._run([pieces], None)]

    def embed(self, texts: Sequence[str]) -> Iterator[Vectors]:
        """Each is padded to the longest beside it, so give them in order of length."""
        read = (self.tokenize(_MISLEADING.sub("", text), _MOST_EMBEDDED) for text in texts)
        for is_short, alike in groupby(read, lambda pieces: len(pieces) <= _LONGEST_IN_A_BATCH):
            for batch in [[*alike]] if is_short else ([pieces] for pieces in alike):
                for pieces, vector in zip(batch, self._pool(batch), strict=True):
                    yield self._less_small_talk(vector) if len(pieces) <= _SHORT else vector

    def _run(self, batch: Sequence[Sequence[int]], layers: list[str] | None) -> list[Vectors]:
        lengths = np.array([len(pieces) + 2 for pieces in batch], np.int32)
        tokens = np.tile(self._positions[: lengths.max()], (len(batch), 1, 1))
        for padded, words in zip(tokens, map(self.word_vectors, batch), strict=True):
            padded[: len(words)] += words
        return list(self._session.run(layers, {"tokens": tokens, "lengths": lengths}))

    def _pool(self, batch: Sequence[Sequence[int]]) -> Iterator[Vectors]:
        """A sum of the last layer's states, in which the commonest tokens count for less."""
        for pieces, states in zip(batch, self._run(batch, [self._last_layer])[0], strict=True):
            frequencies = np.exp([_OF_AN_END, *map(self._tokenizer.get_score, pieces), _OF_AN_END])
            weights = (_COMMON / (_COMMON + frequencies)).astype(np.float32)
            yield weights @ states[: len(weights)]

    def _less_small_talk(self, vector: Vectors) -> Vectors:
        return np.asarray(vector - (vector @ self._small_talk) * self._small_talk)

    @cached_property
    def _small_talk(self) -> Vectors:
        each = unit_rows(
            [*self._pool([self.tokenize(text, _MOST_EMBEDDED) for text in _SMALL_TALK])]
        )
        return np.asarray(unit_rows([each.mean(0)])[0])


@cache
def _load_tokenizer(path: Path) -> SentencePieceProcessor:
    return SentencePieceProcessor(str(path))
