"""Echoes of the speaker, and loops of the NPC's own. Pure, and the same in every language."""

import re
from itertools import pairwise

from app.memory.search.terms import UNSPACED
from app.npcs.prompting.character import Character
from app.npcs.schemas import Action, Moment
from app.text.strings import split_sentences, words_of

# In words. A greeting is short and is given back as it came, and "Yes." answers many questions.
_SHORTEST_ECHO = 5
_SHORTEST_LOOP = 2

_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
# Korean has spaces between its words.
_UNSPACED = re.compile(rf"(?![\u1100-\u11ff\u3130-\u318f\uac00-\ud7af])[{UNSPACED}]")


def without_echo(speech: str, observation: str) -> str | None:
    """The speech less any sentence that it only says back, or None if it has nothing of its own."""
    heard = {words_of(observation), *map(words_of, split_sentences(observation))} - {()}
    parts = [(text, words_of(text) in heard) for text in split_sentences(speech)]
    if words_of(speech) in heard or all(is_heard for _, is_heard in parts):
        return None if _length(speech) >= _SHORTEST_ECHO else speech.strip()
    own = (text for text, is_heard in parts if not is_heard or _length(text) < _SHORTEST_ECHO)
    return "".join(own).strip()


def is_loop(speech: str, action: Action | None, character: Character, moment: Moment) -> bool:
    """Whether it has said this twice before, to other questions. A deed may keep its stock line."""
    own, words = character.speakers_in(moment), words_of(speech)
    questions = [
        words_of(before.text)
        for before, line in pairwise(moment.history)
        if line.speaker.strip().casefold() in own
        and words_of(line.text) == words
        and not (action and line.action)
    ]
    return (
        len(questions) >= 2
        and words_of(moment.observation) not in questions
        and _length(speech) >= _SHORTEST_LOOP
    )


def repeats(speech: str, earlier: str) -> bool:
    """Whether the earlier line has one of its sentences, whatever markup is around it there."""
    said = f" {' '.join(words_of(earlier))} "
    sentences = filter(None, map(words_of, split_sentences(speech)))
    return any(f" {' '.join(words)} " in said for words in sentences)


def _length(text: str) -> float:
    """In words. With no spaces, one is about 1.5 Han characters, or four of any other."""
    spaced, unspaced = _UNSPACED.subn(" ", text)
    han = len(_HAN.findall(text))
    return sum(bool(words_of(word)) for word in spaced.split()) + han / 1.5 + (unspaced - han) / 4
