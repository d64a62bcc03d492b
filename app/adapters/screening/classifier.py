"""The local screening classifier. docs/reference/internals/screening.md says how it is fitted."""

import asyncio
import re
import unicodedata
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from app.adapters.ports import Flag, Vectors
from app.adapters.screening.encoder import ENCODER, MultilingualEncoder
from app.adapters.vectors import unit_rows
from app.kit.errors import SetupError
from app.kit.text import CJK, clean, plain_letters

WEIGHTS = Path(__file__).with_name("weights.npz")
FLAGS: tuple[Flag, ...] = ("crisis", "asked_if_human")
NGRAM_BUCKETS = 2**17
WINDOW_WORDS = 16
PROBE = "is this the encoder that the weights were fitted on?"
# Scripts that are written without spaces are cut into words by length.
WORD = re.compile(rf"(?:[{CJK}]{{1,2}}|[^\s{CJK}]{{1,12}})\s*")

_SENTENCE_END = re.compile(r"(?<=[.!?…؟।])\s|(?<=。)|\n")
_BATCH = 12


class Classifier:
    """A support vector machine for each flag, on the encoder's states and character n-grams."""

    def __init__(self, encoder: MultilingualEncoder) -> None:
        self._encoder = encoder
        with np.load(WEIGHTS) as file:
            self._weights = dict(file)
        self._support = unit_rows(self._weights["support"])
        if not np.allclose(encoder.encode([PROBE]), self._weights["probe"], atol=0.01):
            raise SetupError(f"OFFHOURS_SCREENING_MODEL must be a copy of {ENCODER}.")
        # The rest of a long message is read on a thread of its own, and holds up no short one.
        self._first = ThreadPoolExecutor(2, "screen")
        self._rest = ThreadPoolExecutor(1, "screen-long")

    async def screen(self, text: str) -> set[Flag]:
        """Reads all of the text. Under load it waits its turn, and never gives up."""
        run = asyncio.get_running_loop().run_in_executor
        passages = await run(self._first, split_passages, text)
        found: set[Flag] = set()
        for start in range(0, len(passages), _BATCH):
            pool = self._rest if start else self._first
            found |= await run(pool, self._flags, passages[start : start + _BATCH])
        return found

    def _flags(self, passages: Sequence[str]) -> set[Flag]:
        weights = self._weights
        states = self._encoder.encode(passages)
        vectors = unit_rows((states - weights["mean"]) / weights["deviation"])
        scores = similarity(vectors, self._support) @ weights["support_weights"]
        for row, buckets in zip(scores, map(hash_ngrams, passages), strict=True):
            row += weights["ngram_weights"][buckets].sum(0, np.float32) / len(buckets) ** 0.5
        is_found = scores.max(0) > weights["thresholds"]
        return {flag for flag, found in zip(FLAGS, is_found, strict=True) if found}


def split_passages(text: str) -> list[str]:
    """The whole text, then each sentence, or overlapping windows of one that runs on."""
    text = unicodedata.normalize("NFKC", clean(text)).lower()
    passages = [text[:500]]
    for words in map(WORD.findall, _SENTENCE_END.split(text)):
        step = WINDOW_WORDS // 2
        starts = range(0, max(len(words) - step, 1), step)
        passages += ("".join(words[start : start + WINDOW_WORDS]) for start in starts)
    return list(dict.fromkeys(part.strip() for part in passages if any(map(str.isalpha, part))))


def similarity(vectors: Vectors, others: Vectors) -> Vectors:
    """The Gaussian kernel, for rows of unit length."""
    return np.asarray(np.exp(2 * (vectors @ others.T - 1)))


def hash_ngrams(passage: str) -> list[int]:
    """Spelling catches the slang and rare words that the encoder does not know."""
    plain = f" {plain_letters(passage)} "
    ngrams = {plain[at : at + size] for size in range(2, 6) for at in range(len(plain))}
    return list({zlib.crc32(ngram.encode()) % NGRAM_BUCKETS for ngram in ngrams})
