"""Search terms in any language: stems where words are spaced, else character pairs. Pure."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from py_rust_stemmers import SnowballStemmer

from app.kit.text import CJK

TERM = np.dtype("<u4")

UNSPACED = CJK + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # And Thai, Lao, Burmese and Khmer.
_VOWEL_SIGNS = "\u0900-\u0963\u0966-\u0dff"  # Indic scripts, whose vowels \w leaves out.
_TOKEN = re.compile(rf"([{UNSPACED}]+)|((?:(?![{UNSPACED}_])[\w{_VOWEL_SIGNS}])+)")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_CLITICS = re.compile(r"['’](?:s|m|d|re|ve|ll)\b")
_STEMMER_BY_SCRIPT = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "TAMIL": "tamil"}
_stemmer = cache(SnowballStemmer)


def terms_of(text: str, most: int | None = None) -> list[str]:
    return list(islice(_terms(text), most))


def gist(text: str) -> tuple[str, ...]:
    """Equal for statements that differ only in case, word endings and punctuation."""
    return tuple(_terms(text))


def _terms(text: str) -> Iterator[str]:
    folded = _CLITICS.sub("", unicodedata.normalize("NFKC", text).casefold())
    for unspaced, word in map(re.Match.groups, _TOKEN.finditer(folded)):
        if word:
            yield _stem(word)
        else:
            # Single characters too, since many are whole words.
            yield from unspaced
            yield from (unspaced[start : start + 2] for start in range(len(unspaced) - 1))


def hash_terms(terms: Iterable[str]) -> NDArray[np.uint32]:
    """Terms are stored as 32-bit hashes, so that a whole conversation's can be read at once."""
    return np.array([zlib.crc32(term.encode()) for term in terms], dtype=TERM)


@lru_cache(20_000)
def _stem(word: str) -> str:
    script = unicodedata.name(word[0], "").partition(" ")[0]
    language = _STEMMER_BY_SCRIPT.get(script, "english")
    if language == "english":
        word = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    return str(_stemmer(language).stem_word(word))
