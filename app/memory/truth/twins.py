"""Finding a withdrawn statement where it is said again in other words. Pure.

It goes by shared words. An author's text is changed only where it plainly repeats the statement.
A model's text is cheap, so it is cut wherever it touches what was withdrawn.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from app.kit.text import count_cjk, split_sentences
from app.memory import naming
from app.memory.search.query import FILLER
from app.memory.search.terms import gist, terms_of

MOST_SHARING_A_WORD = 30
"""A word that more statements than this have in common does not tell them apart."""

_STANCES = frozenset(
    terms_of(
        "like love adore enjoy prefer favourite favorite fond fan hate dislike loathe detest"
        " despise stand avoid not no never cannot t"
    )
)
_EMPTY_WORDS = _STANCES | FILLER
_EMPTY_WORDS |= frozenset(
    terms_of(
        "name named called also very really always often now still but as by from so too its him"
        " them can will there these those some any all one who year years old get make thing"
        " una uno los las del que con por para une les des est der die das ein eine und ist"
    )
)
_NAMED = re.compile(r"\b(?:named|called|name is) ([A-ZÀ-Þ]\w+)")
_TOKEN = re.compile(r"\w+")
_CLAUSE_START = re.compile(r"(?=,? (?:and|but) |[,;] |[，、；])")


def substance(text: str, persona_name: str = "") -> frozenset[str]:
    """The terms that say what a text is about."""
    return frozenset(
        term
        for term in set(terms_of(text)) - _EMPTY_WORDS - set(terms_of(persona_name))
        if len(term) > 2 or term.isdigit() or count_cjk(term) == 2
    )


@dataclass(frozen=True)
class Withdrawal:
    wording: tuple[str, ...]
    persona_name: str
    said: frozenset[str]
    gone: frozenset[str]
    """What was said and no longer holds."""
    swap: tuple[str, str] | None
    """The words that a correction replaced, and with what, if that was all that it did."""
    is_renaming: bool

    @classmethod
    def of(cls, statement: str, successor: str, persona_name: str) -> "Withdrawal":
        """`successor` is empty if nothing takes the statement's place."""
        said = substance(statement, persona_name)
        gone = said - substance(successor)
        changed = set(terms_of(statement)) ^ set(terms_of(successor))
        if not gone and changed & _STANCES:
            gone = said  # "likes coriander" became "hates coriander".
        renamed = [name for name in set(_names_in(statement)) if gone.intersection(terms_of(name))]
        new_names = [name for name in _names_in(successor) if name not in statement]
        is_renaming = len(renamed) == 1 and bool(new_names)
        swap = (renamed[0], new_names[0]) if is_renaming else _only_change(statement, successor)
        return cls(gist(statement), persona_name, said, gone, swap, is_renaming)

    def sparing(self, standing: frozenset[str]) -> "Withdrawal":
        """Less the terms that the author still uses elsewhere, unless a stance was reversed."""
        is_reversal = self.swap and _STANCES.intersection(terms_of(" ".join(self.swap)))
        return self if is_reversal else replace(self, gone=self.gone - standing)

    def mend(self, sentence: str, *, is_invented: bool) -> str:
        if self.is_renaming:
            sentence = self._swapped(sentence)
        terms = substance(sentence, self.persona_name)
        if self._is_repeated_in(sentence, terms):
            swapped = sentence if self.is_renaming else self._swapped(sentence)
            return swapped if swapped != sentence else self._cut(sentence)
        return self._cut(sentence) if is_invented and terms & self.gone else sentence

    def _is_repeated_in(self, sentence: str, terms: frozenset[str]) -> bool:
        if not self.said:
            return gist(sentence) == self.wording
        if not terms & self.gone:
            return False
        # One word is too little to go by, unless the sentence takes a side on it.
        if self.said <= terms and (len(self.said) > 1 or _STANCES.intersection(terms_of(sentence))):
            return True
        clauses = (substance(part, self.persona_name) for part in _CLAUSE_START.split(sentence))
        return any(clause & self.gone and clause <= self.said for clause in clauses)

    def _swapped(self, sentence: str) -> str:
        if not self.swap:
            return sentence
        old, new = self.swap
        return re.sub(rf"\b{re.escape(old)}\b", lambda _: new, sentence)

    def _cut(self, sentence: str) -> str:
        """Keep the clauses that still make a sentence without it."""
        clauses = _CLAUSE_START.split(sentence.rstrip())
        spoiled = [bool(substance(clause) & self.gone) for clause in clauses]
        if not any(spoiled):
            return ""
        ending = sentence[len(sentence.rstrip(" \n.。!?！？")) :]
        if not spoiled[0]:
            kept = "".join(clauses[: spoiled.index(True)]).rstrip(",")
            return kept + ending if substance(kept, self.persona_name) else ""
        subject = re.match(rf"(?:She|He|{re.escape(self.persona_name)})(?= )", sentence)
        rest = re.match(r",? (?:and|but) ([a-z]+s \w.*)", "".join(clauses[1:]), re.DOTALL)
        if subject and rest and not any(spoiled[1:]):
            return f"{subject[0]} {rest[1]}{sentence[len(sentence.rstrip()) :]}"
        return ""


class Withdrawals:
    """Each sentence meets only those that share a word with it, so a long edit stays quick."""

    def __init__(self, withdrawals: Iterable[Withdrawal]) -> None:
        self._all = list(withdrawals)
        self._places: dict[object, list[int]] = {}
        for place, one in enumerate(self._all):
            renamed = terms_of(one.swap[0]) if one.swap and one.is_renaming else ()
            for key in {one.wording, *one.gone, *renamed}:
                self._places.setdefault(key, []).append(place)

    def without(self, text: str, *, is_invented: bool = False) -> str:
        """The text with each one corrected or cut out. One that has none comes back as it was."""
        before = split_sentences(text) if self._all else []
        after = [self._mend(sentence, is_invented) for sentence in before]
        return text if after == before else "".join(after).strip()

    def _mend(self, sentence: str, is_invented: bool) -> str:
        done = -1
        while True:
            wording = gist(sentence)
            found = (self._places.get(key, [])[:MOST_SHARING_A_WORD] for key in {wording, *wording})
            for place in sorted({place for places in found for place in places if place > done}):
                if (mended := self._all[place].mend(sentence, is_invented=is_invented)) != sentence:
                    # Its new words may be ones that a later correction changes again.
                    sentence, done = mended, place
                    break
            else:
                return sentence


def _names_in(text: str) -> list[str]:
    return [*_NAMED.findall(text), *(topic.name for topic in naming.introduced_in(text))]


def _only_change(old: str, new: str) -> tuple[str, str] | None:
    before, after = (list(_TOKEN.finditer(text[:2000])) for text in (old, new))
    matcher = SequenceMatcher(None, [word[0] for word in before], [word[0] for word in after])
    match [change for change in matcher.get_opcodes() if change[0] != "equal"]:
        case [("replace", start, end, new_start, new_end)] if end - start < len(before):
            return (
                old[before[start].start() : before[end - 1].end()],
                new[after[new_start].start() : after[new_end - 1].end()],
            )
    return None
