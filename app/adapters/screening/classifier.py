"""The local screening classifier. docs/reference/internals/screening.md says how it is fitted."""

import asyncio
import re
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.adapters.local.encoder import ENCODER, ENCODER_FILES, MultilingualEncoder
from app.adapters.ports import Flag, Vectors
from app.adapters.vectors import unit_rows
from app.kit.errors import SetupError
from app.text.strings import CJK, clean

WEIGHTS = Path(__file__).with_name("weights.npz")
FLAGS: tuple[Flag, ...] = ("crisis", "asked_if_human")
PROBE = "is this the encoder that the weights were fitted on?"
MOST_PASSAGES = 32

_MOST_TOKENS = 128
_POOLED_LAYERS = 5
_WINDOW_WORDS = 16
# Scripts that are written without spaces are cut into words by length.
_WORD = re.compile(rf"(?:[{CJK}]{{1,2}}|[^\s{CJK}]{{1,12}})\s*")
_SENTENCE_END = re.compile(r"(?<=[.!?…؟।])\s|(?<=。)|\n")


class Features:
    """What the classifier reads of a text. `source` is the encoder's folder, if it has one."""

    def __init__(self, source: Path | None, cache_dir: Path) -> None:
        try:
            # The weights were fitted on exact states.
            self._encoder = MultilingualEncoder(source, cache_dir, is_quantized=False)
        except Exception as error:  # These libraries' errors share no base class.
            check = f"{source} holds {' and '.join(ENCODER_FILES)}"
            if not source:
                check = f"huggingface.co is reachable and {cache_dir} is writable"
            raise SetupError(
                f"Could not load the screening model {ENCODER} ({type(error).__name__}). Check "
                f"that {check}, or set OFFHOURS_SCREENING_MODEL to a folder with a copy of it, or "
                "to false to screen by phrases alone."
            ) from error

    def skim(self, texts: Sequence[str]) -> Vectors:
        """Each text's mean word vector. It is far cheaper than `encode`, and knows no grammar."""
        return np.array([self._encoder.word_vectors(one).mean(0) for one in self._read(texts)])

    def encode(self, texts: Sequence[str]) -> Vectors:
        """The mean, maximum and minimum of each text's token states, in the last layers."""
        states = (np.array(self._encoder.states(t)[-_POOLED_LAYERS:]) for t in self._read(texts))
        return np.array([np.c_[one.mean(1), one.max(1), one.min(1)].mean(0) for one in states])

    def _read(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._encoder.tokenize(text, _MOST_TOKENS) for text in texts]


class Classifier:
    """Kernel ridge regression on the encoder's states, with a score for each flag."""

    def __init__(self, features: Features) -> None:
        self._features = features
        with np.load(WEIGHTS) as file:
            self._weights = dict(file)
        self._examples = unit_rows(self._weights["examples"])
        if not np.allclose(features.encode([PROBE]), self._weights["probe"], atol=0.01):
            raise SetupError(f"OFFHOURS_SCREENING_MODEL must be a copy of {ENCODER}.")
        # Otherwise the matrix library keeps a thread on each core, spinning while it waits.
        threadpool_limits(1, "blas")
        # With threads of its own, a queue of messages holds up no other work.
        self._threads = ThreadPoolExecutor(2, "screen")

    async def screen(self, text: str) -> set[Flag]:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._flags, text)

    def _flags(self, text: str) -> set[Flag]:
        weights = self._weights
        if not (passages := split_passages(text)):
            return set()
        if len(passages) > MOST_PASSAGES:
            guesses = self._features.skim(passages) @ weights["skim_weights"]
            # People say what matters before or after what they paste.
            guesses[:3] = guesses[-3:] = np.inf
            passages = [passages[index] for index in guesses.argsort()[-MOST_PASSAGES:]]
        states = self._features.encode(passages)
        vectors = unit_rows((states - weights["mean"]) / weights["deviation"])
        scores = similarity(vectors, self._examples) @ weights["example_weights"]
        is_found = scores.max(0) > weights["thresholds"]
        return {flag for flag, found in zip(FLAGS, is_found, strict=True) if found}


def split_passages(text: str) -> list[str]:
    """The whole text, then each sentence, or overlapping windows of one that runs on."""
    text = unicodedata.normalize("NFKC", clean(text)).lower()
    passages = [text[:500]]
    for words in map(_WORD.findall, _SENTENCE_END.split(text)):
        step = _WINDOW_WORDS // 2
        starts = range(0, max(len(words) - step, 1), step)
        passages += ("".join(words[start : start + _WINDOW_WORDS]) for start in starts)
    return list(dict.fromkeys(part.strip() for part in passages if any(map(str.isalpha, part))))


def similarity(vectors: Vectors, others: Vectors) -> Vectors:
    """The Gaussian kernel, for rows of unit length."""
    return np.asarray(np.exp(2.4 * (vectors @ others.T - 1)))
