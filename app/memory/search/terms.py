"""Search terms in any language: stems where words are spaced, else character pairs. Pure.

A text is indexed by the stems of the language that it seems to be in. A query asks for each word's
stem in every language, so a wrong guess costs the word's other forms, and never the word itself.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from py_rust_stemmers import SnowballStemmer

from app.text.languages.detection import guess_language
from app.text.strings import CJK

TERM = np.dtype("<u4")

UNSPACED = CJK + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # And Thai, Lao, Burmese and Khmer.
_VOWEL_SIGNS = "\u0900-\u0963\u0966-\u0dff"  # Indic scripts, whose vowels \w leaves out.
_TOKEN = re.compile(rf"([{UNSPACED}]+)|((?:(?![{UNSPACED}_])[\w{_VOWEL_SIGNS}])+)")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_CLITICS = re.compile(r"['’](?:s|m|d|re|ve|ll)\b")
_STEMMER_BY_SCRIPT = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "TAMIL": "tamil"}
_LATIN_STEMMERS = {
    "da": "danish",
    "de": "german",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "sv": "swedish",
    "tr": "turkish",
}
# A stemmer cannot tell that "when did I buy it?" is answered by "I bought it".
_IRREGULAR = (
    "become became, begin began begun, break broke broken, bring brought, build built, buy bought,"
    " catch caught, child children, choose chose chosen, come came, draw drew drawn,"
    " drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,"
    " fight fought, find found, fly flew flown, forget forgot forgotten, get got gotten,"
    " give gave given, go went gone, grow grew grown, hear heard, hide hid hidden, hold held,"
    " keep kept, know knew known, lead led, leave left, lend lent, lose lost, make made, meet met,"
    " pay paid, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent,"
    " sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, steal stole stolen,"
    " swim swam swum, take took taken, teach taught, tell told, think thought, throw threw thrown,"
    " wake woke woken, wear wore worn, win won, write wrote written"
)
# Arabic and Hebrew vowel marks, Arabic's stretching line, and the dot that folding leaves of "İ".
_OPTIONAL_MARKS = re.compile("[\u0307\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670]")
_stemmer = cache(SnowballStemmer)


def terms_of(text: str, most: int | None = None) -> list[str]:
    """The same for a word wherever it stands, for comparing two texts."""
    return list(map(stem, islice(words_of(text), most)))


def gist(text: str) -> tuple[str, ...]:
    """Equal for statements that differ only in case, word endings and punctuation."""
    return tuple(terms_of(text))


def index_terms(text: str, most: int) -> list[str]:
    language = guess_language(text).language
    return [term for word in islice(words_of(text), most) for term in _stems_in(language, word)]


@lru_cache(5000)
def spellings(word: str) -> frozenset[str]:
    """Every term that the word may have been indexed by."""
    stems = (one for language in ("en", *_LATIN_STEMMERS) for one in _stems_in(language, word))
    forms = next((forms for forms in _irregular_stems() if stem(word) in forms), ())
    return frozenset((*stems, *forms))


def words_of(text: str) -> Iterator[str]:
    folded = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKC", text).casefold())
    for unspaced, word in map(re.Match.groups, _TOKEN.finditer(_CLITICS.sub("", folded))):
        if word:
            yield word
        else:
            # Single characters too, since many are whole words.
            yield from unspaced
            yield from (unspaced[start : start + 2] for start in range(len(unspaced) - 1))


def hash_terms(terms: Iterable[str]) -> NDArray[np.uint32]:
    """Terms are stored as 32-bit hashes, so that a whole conversation's can be read at once."""
    return np.array([zlib.crc32(term.encode()) for term in terms], dtype=TERM)


@lru_cache(20_000)
def stem(word: str) -> str:
    """By its script alone. Latin letters are taken as English."""
    if (script := _script(word)) in _STEMMER_BY_SCRIPT:
        return str(_stemmer(_STEMMER_BY_SCRIPT[script]).stem_word(word))
    return word if _UNSPACED.match(word) else str(_stemmer("english").stem_word(_unaccented(word)))


def _stems_in(language: str, word: str) -> list[str]:
    """People leave out accents, and a stemmer may need them, so both spellings are stemmed."""
    if language not in _LATIN_STEMMERS or _script(word) != "LATIN":
        return [stem(word)]
    stems = map(_stemmer(_LATIN_STEMMERS[language]).stem_word, {word, _unaccented(word)})
    return sorted({f"{language}:{_unaccented(one)}" for one in stems})


@cache
def _irregular_stems() -> list[frozenset[str]]:
    return [frozenset(terms_of(forms)) for forms in _IRREGULAR.split(",")]


def _script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def _unaccented(word: str) -> str:
    return word if word.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", word))
