"""Guessing a text's language. Chat messages are short, so a guess says whether it is clear."""

from collections.abc import Collection
from functools import cache, lru_cache
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

# How likely each language is before the text is read. Without this, "lol" is Hungarian.
_PRIORS = {
    language: likelihood
    for likelihood, languages in (
        (5.0, "en"),
        (1.0, "de es fr it ja ko pt ru zh"),
        (0.1, "ar cs da el fa fi he hi hu id nl no pl ro sv th tl tr uk vi"),
    )
    for language in languages.split()
}
_RARE = 0.01
_CLEAR = 0.8
_MOST_READ = 300


class Guess(NamedTuple):
    language: str
    is_clear: bool


@cache
def load_detector() -> LanguageIdentifier:
    """It takes over half a second, so a server calls this as it starts."""
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def guess_language(text: str, among: Collection[str] = ()) -> Guess:
    """A text with no letters is English, and not clearly so."""
    return _guess(text[:_MOST_READ].lower(), frozenset(among))


# A message is asked about when it comes, when it is indexed and when it is a query.
@lru_cache(256)
def _guess(text: str, among: frozenset[str]) -> Guess:
    odds = {
        language: likelihood * _PRIORS.get(language, _RARE)
        for language, likelihood in load_detector().rank(text)
        if not among or language in among
    }
    best = max(odds, key=odds.__getitem__)
    return Guess(best, odds[best] > _CLEAR * sum(odds.values()))
