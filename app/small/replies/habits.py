"""Curbing a small model's habits, most of which a larger one drops when it is asked to. Pure.

It imitates its own last texts, so a habit that gets into the chat grows with every reply.
"""

import re
from collections.abc import Sequence

from app.memory.naming import introduced_in
from app.memory.search.keywords import keywords
from app.small.replies.honesty import may_ask_about_being_real
from app.small.replies.prompt import NAMELESS_USER
from app.text.strings import split_sentences, words_of

_MOST_BUBBLES = 3
_ENOUGH_CHARACTERS = 150
_SHORT_BUBBLE = 20
_CURT = 40
_WORN_PHRASE = 4
_RECENT = 8

_ASSISTANT_TALK = re.compile(
    r"(?i)\b(?:how|what) (?:else )?(?:can|may) i (?:help|assist|do for)|\bassist|\bfeel free to\b"
    r"|\b(?:here|happy|glad) to help\b|\blet me know if (?:you|there)|\banything else (?:i|you)\b"
    r"|\b(?:as|i['’]?m|i am) (?:just )?an? (?:ai|artificial|virtual|language model|chatbot|bot)\b"
    r"|\blanguage model\b|\btext-based\b|\bmy (?:programming|training data)\b"
    r"|\b(?:don['’]?t|do not) have (?:an? |the |any )?(?:phone|body|physical|personal|ability"
    r"|capabilit|access|feelings|emotions)"
)
_ASKS_WHAT_WAS_SAID = re.compile(
    r"(?i)(?:^|[.,!?] |remember |remind me |know )(?:what|where|which|who|when|how (?:old|many))"
    r"[^.?!]{0,60}\b(?:my|i)\b[^.!]*$|\b(?:do (?:you|u)|you) (?:still )?remember (?:my|i)\b"
)
_ASKS_FOR_ADVICE = re.compile(
    r"(?i)\b(?:should|shall|can|could|would|will|if|think|do i do|of my)\b"
)
_ASKS_OF_OTHERS = re.compile(r"(?i)(?:who|what|where|when|which)(?!.*\b(?:you|your|u|ur)\b)")
_ASKS_WHO = re.compile(r"(?i)\b(?:who|names?|called)\b")
_GOODBYE = re.compile(r"(?i)\b(?:bye|goodbye|night|goodnight|gtg|bed|ttyl|see (?:you|ya))\b")
_LIST_NUMBER = re.compile(r"(?m)^\d[.)] +")
_TELLING = keywords("said say told earlier")
_OPENING = re.compile(r"([^,.!?]{2,24})[,.!]+ +(?=\S)")


def lead_in(said: str, reminders: Sequence[str]) -> str:
    """The first words of a reply. Asked what it remembers, a small model says only that it does."""
    asked = keywords(said) - _TELLING
    shared = max((len(asked & keywords(text)) for text in reminders), default=0)
    if _ASKS_FOR_ADVICE.search(said) or not reminders:
        return ""
    # "who's moving to canada?" is about the user only because they said just that.
    is_quiz = shared == len(asked) > 1 and _ASKS_OF_OTHERS.match(said)
    return "You told me" if is_quiz or _ASKS_WHAT_WAS_SAID.search(said) else ""


def is_curt(reply: str, said: str, last_reply: Sequence[str]) -> bool:
    """One short line after another is how a chat dies. A goodbye may be short."""
    is_one_line = "\n" not in reply and 0 < len(reply) < _CURT and "?" not in reply
    return is_one_line and len(last_reply) == 1 and not _GOODBYE.search(said)


def curb(
    lines: Sequence[str], said: str, earlier: Sequence[str], last_reply: Sequence[str], user: str
) -> list[str]:
    """`earlier` is her own past bubbles. The lines come back as a few short ones."""
    recent = earlier[-_RECENT:]
    sentences = _own_sentences(lines, said)
    if user == NAMELESS_USER or any(user in text for text in recent):
        sentences = [_unaddressed(sentence, user) for sentence in sentences]
    if not sentences:
        return []

    # The first sentence holds the answer, so only those after it are dropped for being worn.
    first, *rest = sentences
    worn = {phrase for text in recent for phrase in _phrases(text)}
    rest = [sentence for sentence in rest if worn.isdisjoint(_phrases(sentence))]
    if any("?" in text for text in last_reply):
        rest = [sentence for sentence in rest if "?" not in sentence]
    if "?" not in said and (opening := _OPENING.match(" ".join([first, *rest]))):
        same = words_of(opening[1])
        if len(same) > 1 and any(words_of(text)[: len(same)] == same for text in recent):
            was_capital, first = first[0].isupper(), first[opening.end() :]
            first = first[:1].upper() + first[1:] if was_capital else first
    return _in_bubbles([*filter(None, [first, *rest])])


def without_misnaming(lines: Sequence[str], said: str, about_her: str, user: str) -> list[str]:
    """It may call the user by the name of someone in her own life."""
    if not _ASKS_WHO.search(said):
        for person in introduced_in(about_her):
            if person.name not in user and person.name.casefold() not in said.casefold():
                addressed = re.compile(rf", {re.escape(person.name)}(?=[.!?]|$)")
                lines = [x if person.aliases[0] in x else addressed.sub("", x) for x in lines]
    return list(lines)


def _unaddressed(text: str, user: str) -> str:
    return re.sub(rf", {re.escape(user)}(?=[,.!?]|$)|^{re.escape(user)}, (?=\S)", "", text)


def _own_sentences(lines: Sequence[str], said: str) -> list[str]:
    """Each once, less an assistant's stock phrases and any echo of the user."""
    distinct = {
        words_of(part) or part: part.strip()
        for line in lines
        for part in _split(_LIST_NUMBER.sub("", line))
    }
    if len(asked := words_of(said)) > 2:
        distinct.pop(asked, None)
    may_own_up = may_ask_about_being_real(said)
    return [text for text in distinct.values() if may_own_up or not _ASSISTANT_TALK.search(text)]


def _split(line: str) -> list[str]:
    """Texts in lower case have sentences too."""
    return [
        part
        for one in split_sentences(line)
        for part in re.split(r"(?<=\w{3}[.!?]) +", one)
        if part.strip()
    ]


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = words_of(text)
    return {words[start : start + _WORN_PHRASE] for start in range(len(words) - _WORN_PHRASE + 1)}


def _in_bubbles(sentences: Sequence[str]) -> list[str]:
    """A short sentence shares its bubble with the next."""
    bubbles: list[str] = []
    for sentence in sentences:
        if sum(map(len, bubbles)) > _ENOUGH_CHARACTERS:
            break
        if bubbles and len(bubbles[-1]) < _SHORT_BUBBLE and bubbles[-1][-1] in ".!?":
            bubbles[-1] += f" {sentence}"
        elif len(bubbles) < _MOST_BUBBLES:
            bubbles.append(sentence)
    return bubbles
