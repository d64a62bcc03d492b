"""Scoring facts against a question. Pure. docs/reference/internals/recall.md has each signal."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntFlag
from functools import partial

import numpy as np
from numpy.typing import NDArray

from app.memory.search.query import Question, Subject
from app.memory.search.terms import hash_terms, spellings

Scores = NDArray[np.float64]
Flags = NDArray[np.bool_]

_SITTING_GAP_SECONDS = 2 * 3600

_LAST_BITS = 0xFFFF

_K1, _B = 1.2, 0.75
_MEANING, _WELL_COVERED, _SHARPENING = 1.7, 0.55, 0.4
_LENT_BY_PREVIOUS, _LENT_BY_OTHERS = 0.5, 0.3
_PREVIOUS, _PREVIOUS_QUESTION, _NEXT, _TWO_AWAY, _SITTING = 0.1, 0.5, 0.15, 0.1, 0.5
# What a message gains from its surroundings, a fact that stands alone is given outright.
_STANDS_ALONE = 1.8
# These are shares of the best score, so that they tip close calls in a chat of any size.
_SUBJECT, _TIME, _NEWS, _LENGTH, _ASKS, _INVENTED = 0.6, 0.45, 0.1, 0.03, -0.2, -0.3
_ON_THE_DAY, _SOON_AFTER, _SAID_ON_THE_DAY = 1.5, 1.2, 4.0
_WEEK_SECONDS = 7 * 86_400
_KEPT_WHATEVER_THE_DAY = 2
_SAME_SITTING = 0.03


class Trait(IntFlag):
    MESSAGE = 1
    OF_USER = 2
    QUESTION = 4
    MENTIONS_TIME = 8
    INVENTED = 16
    DATED = 32


@dataclass(frozen=True)
class Corpus:
    """One entry in each array for each fact, but for `terms`, where they follow one another."""

    seqs: NDArray[np.int64]
    seconds: Scores
    traits: NDArray[np.int64]
    similarities: Scores
    """NaN where a fact has no vector from the present model."""
    term_counts: NDArray[np.int64]
    terms: NDArray[np.uint32]

    def having(self, trait: Trait) -> Flags:
        return np.asarray(self.traits & trait.value != 0)


@dataclass(frozen=True)
class Hit:
    seq: int
    score: float
    neighbour_seqs: list[int]
    """For a message, the ones just before and after it in the same sitting."""


def rank(
    corpus: Corpus, question: Question, limit: int, without_seqs: Collection[int] = ()
) -> list[Hit]:
    """The best facts, best first."""
    messages = np.flatnonzero(corpus.having(Trait.MESSAGE))
    in_order = messages[np.lexsort((corpus.seqs[messages], corpus.seconds[messages]))]
    # A sitting is a run of messages with no long gap.
    continues = np.diff(corpus.seconds[in_order], prepend=-np.inf) < _SITTING_GAP_SECONDS
    gains, most_possible = _bm25(corpus, question)
    has_a_word = gains.any(axis=0)
    gains[:, in_order] = _lend_words(gains[:, in_order], continues)
    relevance = _relevance(gains.sum(axis=0), most_possible, corpus.similarities)
    scores = relevance * _STANDS_ALONE
    if len(messages):
        is_question = corpus.having(Trait.QUESTION)[in_order]
        scores[in_order] = _in_context(relevance[in_order], continues, is_question)
    unit = max(relevance.max(initial=0), 0.1)
    scores += unit * _priors(corpus, question)
    timeliness = _timeliness(corpus, question, scores * has_a_word)
    scores += unit * timeliness
    if len(messages):
        scores[in_order] -= unit * _SAME_SITTING * _places_in_sitting(scores[in_order], ~continues)

    # With no word or day in common and no vector, nothing speaks for a fact.
    has_a_sign = has_a_word | ~np.isnan(corpus.similarities) | (timeliness >= _ON_THE_DAY)
    if without_seqs:
        has_a_sign &= ~np.isin(corpus.seqs, list(without_seqs), kind="sort")
    candidates = np.flatnonzero(has_a_sign)
    if len(candidates) > limit:
        candidates = candidates[np.argpartition(-scores[candidates], limit)[:limit]]
    best = candidates[np.lexsort((-corpus.seqs[candidates], -scores[candidates]))]
    before, after = _neighbours(corpus, in_order, continues[1:])
    columns = (column[best].tolist() for column in (corpus.seqs, scores, before, after))
    return [
        Hit(seq, score, [other for other in beside if other])
        for seq, score, *beside in zip(*columns, strict=True)
    ]


def _neighbours(corpus: Corpus, in_order: NDArray[np.intp], together: Flags) -> NDArray[np.int64]:
    """For each fact, the seq of the message before it and of the one after it, or 0."""
    beside = np.zeros((2, len(corpus.seqs)), np.int64)
    earlier, later = in_order[:-1][together], in_order[1:][together]
    beside[0, later], beside[1, earlier] = corpus.seqs[earlier], corpus.seqs[later]
    return beside


def _relevance(by_words: Scores, most_possible: float, similarities: Scores) -> Scores:
    """A question in another language shares only a stray word with any fact. Then meaning leads."""
    trust = min(1.0, by_words.max() / (_WELL_COVERED * most_possible)) if by_words.any() else 0.0
    meaning = _standardize(similarities)
    sharpened = _standardize(np.exp(_SHARPENING * meaning))
    meaning += (1 - trust) * (sharpened - meaning)
    return trust * _standardize(by_words) + _MEANING * meaning


def _bm25(corpus: Corpus, question: Question) -> tuple[Scores, float]:
    """Each fact's gain from each word, and about what a fact with all the words would score."""
    words = [question.words[term] for term in question.terms]
    numbers = {one: number for number, word in enumerate(words) for one in spellings(word)}
    asked, order = np.unique(hash_terms(numbers), return_index=True)
    count = len(corpus.seqs)
    if not len(corpus.terms) or not len(asked):
        return np.zeros((0, count)), 0
    # A table of the hashes' last bits rules out nearly every term in one pass.
    may_be_asked = np.zeros(_LAST_BITS + 1, np.bool_)
    may_be_asked[asked & _LAST_BITS] = True
    places = np.flatnonzero(may_be_asked.take(corpus.terms & _LAST_BITS))
    slots = np.searchsorted(asked, corpus.terms[places]) % len(asked)
    is_asked = asked[slots] == corpus.terms[places]
    places, slots = places[is_asked], slots[is_asked]
    owners = np.searchsorted(np.cumsum(corpus.term_counts), places, side="right")
    pairs = np.array([*numbers.values()])[order][slots] * count + owners
    pairs, frequency = np.unique(pairs, return_counts=True)
    term, owner = np.divmod(pairs, count)
    having = np.bincount(term, minlength=len(words))
    rarity = np.log(1 + (count - having + 0.5) / (having + 0.5))
    damping = _K1 * (1 - _B + _B * corpus.term_counts[owner] / corpus.term_counts.mean())
    gains = np.zeros((len(words), count))
    gains[term, owner] = rarity[term] * frequency * (_K1 + 1) / (frequency + damping)
    return gains[having > 0], rarity.sum()


def _before(values: Scores, continues: Flags) -> Scores:
    """For each message, the value of the one before it in its sitting."""
    return np.roll(values, 1, axis=-1) * continues


def _after(values: Scores, continues: Flags) -> Scores:
    return np.roll(values * continues, -1, axis=-1)


def _lend_words(gains: Scores, continues: Flags) -> Scores:
    """A word that a message lacks counts for a little if one of its neighbours has it."""
    before, after = _before(gains, continues), _after(gains, continues)
    others = np.maximum(after, np.maximum(_before(before, continues), _after(after, continues)))
    return np.maximum(gains, np.maximum(_LENT_BY_PREVIOUS * before, _LENT_BY_OTHERS * others))


def _in_context(own: Scores, continues: Flags, is_question: Flags) -> Scores:
    """An answer often lacks the words of its question, which are in the message before."""
    before, after = partial(_before, continues=continues), partial(_after, continues=continues)
    best_of_sitting = np.maximum.reduceat(own, np.flatnonzero(~continues))
    scores: Scores = (
        own
        + _PREVIOUS * before(own)
        + _PREVIOUS_QUESTION * before(own * is_question)
        + _NEXT * after(own)
        + _TWO_AWAY * (before(before(own)) + after(after(own)))
        + _SITTING * best_of_sitting[np.cumsum(~continues) - 1]
    )
    return scores


def _priors(corpus: Corpus, question: Question) -> Scores:
    lengths = np.where(corpus.having(Trait.MESSAGE), np.log1p(corpus.term_counts), np.nan)
    priors: Scores = _LENGTH * _standardize(lengths).clip(-2, 2)
    priors += _INVENTED * corpus.having(Trait.INVENTED) + _ASKS * corpus.having(Trait.QUESTION)
    if question.subject:
        priors += _SUBJECT * (corpus.having(Trait.OF_USER) == (question.subject == Subject.USER))
    priors += (_NEWS + _TIME * question.asks_when) * corpus.having(Trait.MENTIONS_TIME)
    return priors


def _timeliness(corpus: Corpus, question: Question, matches: Scores) -> Scores:
    """For what is from the days asked about, or from the days after, when people tell of them."""
    gains = np.zeros(len(matches))
    if not question.periods:
        return gains
    on_the_day = _ON_THE_DAY if question.may_be_told_later else _SAID_ON_THE_DAY
    for start, end in question.periods:
        if question.may_be_told_later:
            weeks_later = (corpus.seconds - end).clip(min=0) / _WEEK_SECONDS
            gains = np.maximum(gains, (corpus.seconds >= end) * _SOON_AFTER * np.exp(-weeks_later))
        gains[(start <= corpus.seconds) & (corpus.seconds < end)] = on_the_day
    gains *= corpus.having(Trait.MESSAGE | Trait.OF_USER | Trait.DATED)
    # People misremember days, and "the party on Saturday" was spoken of before Saturday.
    best = np.argsort(-matches)[:_KEPT_WHATEVER_THE_DAY]
    best = best[matches[best] > 0]
    gains[best] = np.maximum(gains[best], gains.max() - (_ON_THE_DAY - _SOON_AFTER))
    return gains


def _places_in_sitting(own: Scores, begins: Flags) -> Scores:
    """How many of its sitting score higher. An answer may be spread over many days."""
    sitting = np.cumsum(begins) - 1
    # One key sorts by sitting and then by score, in half the time of two.
    order, places = np.argsort(sitting * (np.ptp(own) + 1) - own), np.empty(len(own))
    places[order] = np.arange(len(own)) - np.flatnonzero(begins)[sitting]
    return np.minimum(places, 10)


def _standardize(values: Scores) -> Scores:
    """Z-scores. A missing value counts as average."""
    is_known = ~np.isnan(values)
    count = max(np.count_nonzero(is_known), 1)
    centred = np.where(is_known, values - values[is_known].sum() / count, 0)
    spread = math.sqrt(centred @ centred / count)
    return centred / spread if spread > 1e-9 else np.zeros(len(values))
