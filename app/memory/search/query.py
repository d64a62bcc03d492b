"""What a query asks for: its words, whom it is about, and which days. Pure."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import IntEnum
from itertools import dropwhile, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

from app.memory.search.terms import stem, terms_of, words_of
from app.text.dates.days import days_named
from app.text.dates.phrases import Phrase, looks_ahead, looks_back, phrases_in
from app.text.dates.wall_time import DAY_MINUTES, instant_at
from app.text.languages.detection import guess_language

_MOST_TERMS = 96
# Rarity already discounts common words, in any language. These are rare in statements only
# because they belong to questions.
_QUESTION_WORDS = (
    "what when where which who whom why how did do does is are was were has have had would"
    " the a an of to in on at for with and or about that this it be been"
    " i my me you your she her he his they their"
)
FILLER = frozenset(terms_of(_QUESTION_WORDS))

# In Japanese, hiragana mostly spells grammar.
_GRAMMAR = re.compile(r"[\u3040-\u309f]|^[私僕何我你的吗]$")
_ASKS = re.compile(
    r"(?im)[?？؟]|^[^\w\n]*(whats?|whos?|wheres?|when|which|how|do (you|u)|did i"
    r"|(remind|tell) me)\b"
)
_SURELY_ASKS = re.compile(
    r"(?i)[?？؟]|^\W*(?:(?:wh\w+|how)(?: \w+)? (?:did|do|does|was|were|is|are|have|has) "
    r"|(?:what|who|where)['’]?s |did i |do (?:you|u) |remind me (?:wh|how))"
)
_ASKS_WHEN = re.compile(r"(?i)\b(when|how long|(what|which) (day|date|month|year))\b")
_ASKS_WHAT_WAS_SAID = re.compile(
    r"(?i)\b(?:tell|told|sa(?:y|id)\b|talk|chat|wr[io]te|text|discuss|dij[ei]|disse|dit\b|detto|gesagt"
    r"|сказал|говорил)|話した|言った|说了|했지"
)
_ASKING_TO_RECALL = re.compile(
    r"(?i)\b(?:do )?you (?:still )?(?:remember|recall|know)\b|\b(?:tell|remind) me\b"
    r"|覚えて(?:い?る|います)|还记得|還記得"
)
_FIRST_PERSON = re.compile(r"(?i)\b(i|my|mine|me)\b|我|私|僕")
_SECOND_PERSON = re.compile(r"(?i)\b(you|your|yours|u|ur)\b|你|您|あなた")
# "I" and "you" in languages whose pronouns are other words in English, as "ton" and "yo" are.
_PRONOUNS = {
    "de": ("ich mich mein meine meinen meinem meiner", "du dich dein deine deinen deinem deiner"),
    "es": ("yo mi mis mío mía tengo soy", "tú tu tus tuyo tuya tienes eres"),
    "fr": ("je j mon ma mes", "tu toi ton ta tes vous votre vos"),
    "it": ("io mio mia miei mie ho", "tu tuo tua tuoi tue hai"),
    "pt": ("eu meu minha meus minhas tenho", "você vc tu teu tua seu sua"),
    "ru": (
        "я меня мой моя моё мои мою моего моей",
        "ты тебя твой твоя твоё твои твою твоего твоей",
    ),
}
_SEEKS_ADVICE = re.compile(r"(?i)\b(?:should|shall|can|could) (?:i|we)\b")
_POINTS_BACK = re.compile(
    r"(?i)^\W*(?:and|(?:what|how) about)\b|\b(?:s?he|her|him|his|they|them|their|that|it)\b"
)
_OF_TELLING = frozenset(terms_of("tell told say said talk chat write wrote text discuss last we"))
_SHORT = 40
_EMPTY = frozenset(terms_of("really so then there ok okay yeah oh huh eh again"))
_TELLING_YOU = re.compile(r"(?i)(?<=\btell )you\b|(?<=\btold )you\b")


class Subject(IntEnum):
    NOBODY = 0
    USER = 1
    PERSONA = 2


class Asker(NamedTuple):
    user_name: str | None
    persona_name: str
    zone: ZoneInfo
    now: datetime


@dataclass(frozen=True)
class Question:
    as_told: str
    """Worded more like its answer, which has "my" for the speaker's name, and no date."""
    said: list[str]
    terms: list[str]
    words: Mapping[str, str]
    """For each term, a word that it is the stem of."""
    subject: Subject
    asks_when: bool
    periods: list[tuple[float, float]]
    """The days that it names, in seconds."""
    may_be_told_later: bool
    """It asks what happened then, and not what was said then."""

    def covers(self, at: datetime) -> bool:
        return any(start <= at.timestamp() < end for start, end in self.periods)


def asks(text: str) -> bool:
    return bool(_ASKS.search(text))


def needs_earlier_messages(text: str) -> bool:
    """Whether the text names nothing to search for, as in "and her?" or "what about him?"."""
    if len(text) > _SHORT or not asks(text):
        return False
    words = set(terms_of(text)) - FILLER - _EMPTY
    if _POINTS_BACK.search(text):
        return len(words) <= 2
    return not words and not _SECOND_PERSON.search(text)


def is_about_the_past(text: str) -> bool:
    """A question that only memory can answer, unlike "how are you?" or "should I go?"."""
    is_of_the_moment = _SECOND_PERSON.search(text) or _SEEKS_ADVICE.search(text)
    has_words = bool(set(terms_of(text, 50)) - FILLER - _EMPTY)
    is_question = bool(_SURELY_ASKS.search(text))
    return is_question and has_words and (looks_back(text) or not is_of_the_moment)


def read_question(text: str, asker: Asker) -> Question:
    """If the text names a day, call it in a thread."""
    names = [name for name in (asker.user_name, asker.persona_name) if name]
    dates = phrases_in(text)
    as_told = _in_first_person(_without(dates, text), names)
    words = list(words_of(text))
    said = [stem(word) for word in words]
    # Each speaker is addressed by name in the other's messages, so names mislead.
    wanted = set(terms_of(_ASKING_TO_RECALL.sub(" ", as_told))) - FILLER
    asks_what_was_said = bool(_ASKS_WHAT_WAS_SAID.search(_ASKING_TO_RECALL.sub(" ", text)))
    if asks_what_was_said and dates:
        wanted -= _OF_TELLING
    terms = [term for term in said if term in wanted]
    terms = [term for term in terms if not _GRAMMAR.search(term)] or terms
    today = asker.now.astimezone(asker.zone).date()
    spans = days_named(text, today, is_past=not looks_ahead(text)) if dates else []
    return Question(
        as_told=as_told if as_told.strip() else text,
        said=said,
        terms=_distinct(terms or ([] if dates else [*set(said) - FILLER] or said)),
        words=dict(zip(said, words, strict=True)),
        subject=subject_of(text, asker.user_name, asker.persona_name),
        asks_when=bool(_ASKS_WHEN.search(text)),
        periods=[
            (
                instant_at(span.first, 0, asker.zone).timestamp(),
                instant_at(span.last, DAY_MINUTES, asker.zone).timestamp(),
            )
            for span in spans
        ],
        may_be_told_later=not asks_what_was_said,
    )


def with_synonyms(question: Question, synonyms: Iterable[Sequence[str]]) -> Question:
    """`synonyms` are the names that each topic goes by: one in the text brings in the others."""
    spaced, distinct, terms = f" {' '.join(question.said)} ", set(question.said), []
    words = dict(question.words)
    for names in synonyms:
        spelled = [terms_of(name) for name in names]
        if any(
            name and name[0] in distinct and f" {' '.join(name)} " in spaced for name in spelled
        ):
            terms += [term for name in spelled for term in name if term not in FILLER]
            words |= {stem(word): word for name in names for word in words_of(name)}
    return replace(question, terms=_distinct([*question.terms, *terms]), words=words)


def subject_of(text: str, user_name: str | None, persona_name: str) -> Subject:
    """Pronouns decide, since a name beside one is a greeting. The user is taken to be asking."""
    asked = _TELLING_YOU.sub("", _ASKING_TO_RECALL.sub("", text))
    user, persona = bool(_FIRST_PERSON.search(asked)), bool(_SECOND_PERSON.search(asked))
    if pronouns := _PRONOUNS.get(guess_language(text).language):
        words = set(words_of(asked))
        user, persona = (not words.isdisjoint(side.split()) for side in pronouns)
    if not user and not persona:
        user, persona = _named_first(text, [user_name or "", persona_name])
    return Subject.NOBODY if user == persona else Subject.USER if user else Subject.PERSONA


def _named_first(text: str, names: Sequence[str]) -> list[bool]:
    """ "What did Sam tell Mira?" is about Sam, and "where did Sam and Mira go?" about both."""
    said, spelled = terms_of(text), [set(terms_of(name)) - FILLER for name in names]
    either = set[str]().union(*spelled)
    from_first = dropwhile(lambda term: term not in either, said)
    together = set(takewhile(lambda term: term in either or term == "and", from_first))
    return [not together.isdisjoint(name) for name in spelled]


def _distinct(terms: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(reversed(terms)))[:_MOST_TERMS][::-1]


def _without(dates: Sequence[Phrase], text: str) -> str:
    """A weekday stays, since the answer may name it too."""
    for phrase in dates:
        if not phrase.words.endswith("day"):
            text = re.sub(rf"(?i)(?:\b(?:on|in|during) )?{re.escape(phrase.words)}", "", text)
    return text


def _in_first_person(text: str, names: Sequence[str]) -> str:
    for name in dict.fromkeys([*names, *(name.split()[0] for name in names)]):
        if name in text:
            spelled = re.escape(name)
            text = re.sub(rf"^{spelled},|, {spelled}\b", "", text)
            text = re.sub(rf"\b{spelled}\b(['’]s)?", lambda found: "my" if found[1] else "I", text)
    return text
