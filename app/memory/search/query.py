"""What a query asks for: its words, whom it is about, and whether it asks when. Pure."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from app.memory.search.terms import terms_of

_MOST_TERMS = 96
# Rarity already discounts common words, in any language. These are rare in statements only
# because they belong to questions.
_QUESTION_WORDS = (
    "what when where which who whom why how did do does is are was were has have had would"
    " the a an of to in on at for with and or about that this it be been"
    " i my me you your she her he his they their"
)
FILLER = frozenset(terms_of(_QUESTION_WORDS))

_ASKS_WHEN = re.compile(r"(?i)\b(when|how long|(what|which) (day|date|month|year))\b")
_ASKING_TO_RECALL = re.compile(r"(?i)\byou (still )?(remember|recall|know)\b|\b(tell|remind) me\b")
_FIRST_PERSON = re.compile(r"(?i)\b(i|my|mine|me)\b|我|私|僕")
_SECOND_PERSON = re.compile(r"(?i)\b(you|your|yours|u|ur)\b|你|您|あなた")


class Subject(IntEnum):
    NOBODY = 0
    USER = 1
    PERSONA = 2


@dataclass(frozen=True)
class Question:
    terms: list[str]
    subject: Subject
    asks_when: bool


def read_question(
    text: str, user_name: str | None, persona_name: str, synonyms: Iterable[Sequence[str]]
) -> Question:
    """`synonyms` are the names that each topic goes by: one in the text brings in the others."""
    said = terms_of(text)
    terms = [term for term in said if term not in FILLER] or list(said)
    spaced = f" {' '.join(said)} "
    distinct = set(said)
    for names in synonyms:
        spelled = [terms_of(name) for name in names]
        if any(
            name and name[0] in distinct and f" {' '.join(name)} " in spaced for name in spelled
        ):
            terms += [term for name in spelled for term in name if term not in FILLER]
    unique = list(dict.fromkeys(reversed(terms)))[:_MOST_TERMS]
    subject = _subject(text, distinct, user_name or "", persona_name)
    return Question(unique, subject, bool(_ASKS_WHEN.search(text)))


def _subject(text: str, said: set[str], user_name: str, persona_name: str) -> Subject:
    """Pronouns decide, since a name beside one is a greeting. The user is taken to be asking."""
    asked = _ASKING_TO_RECALL.sub("", text)
    user, persona = bool(_FIRST_PERSON.search(asked)), bool(_SECOND_PERSON.search(asked))
    if not user and not persona:
        user, persona = (_is_named(name, said) for name in (user_name, persona_name))
    return Subject.NOBODY if user == persona else Subject.USER if user else Subject.PERSONA


def _is_named(name: str, said: set[str]) -> bool:
    return not said.isdisjoint(set(terms_of(name)) - FILLER)
