"""From a model's dialogue to what the NPC says aloud. Pure."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from app.npcs.judging.output import UnusableOutputError
from app.npcs.prompting import prompts, retries
from app.npcs.prompting.answer_schema import LONGEST_DIALOGUE
from app.npcs.prompting.character import Character
from app.npcs.prompting.game_data import describe
from app.npcs.schemas import Moment
from app.small import cleaning
from app.text.strings import Words, split_sentences, whole_sentences, words_of

_RUN = 6
_OF_THE_PROMPT = re.compile(
    r"(?i)\b(?:your state|around you|you remember|you did this|this happens):"
    r"|\byou (?:know for sure|answered at the time):"
    r"|\(now:|\b(?:the player|a stranger) (?:said|says|told you):|\bwhat you are doing right now:"
    r"|\b(?:answer|reply) as json\b|\b(?:reply|respond)(?: to the player)? in character\b"
    r"|\byou are a character in a game|\bit is \w+, day \d+, \d"
    r'|"(?:action|dialogue)" is\b|(?m-i:^- [A-Z_]{3,}: )'
)
# Most lines have nothing that cleaning could remove.
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9 ,.!?'’]*[.!?]")
_LOOKS_LIKE_DATA = re.compile(r"\w: (?:\d|yes\b|no\b|none\b)|\((?:none\)|\w+ \d+[,)])")
_SPEAKS_OF_ITSELF = {"you", "your", "youre", "he", "she"}


def _runs(words: Words, length: int = _RUN) -> Iterator[Words]:
    return (words[start : start + length] for start in range(len(words) - length + 1))


_INSTRUCTIONS = frozenset(
    _runs(words_of(" ".join([prompts.HOW_TO_REPLY, prompts.ON_ACTIONS, *retries.NOTES.values()])))
)


def to_speech(dialogue: str, character: Character, moment: Moment, offered: Iterable[str]) -> str:
    """`offered` describes the actions. Raises if the words are the prompt's."""
    if len(dialogue) >= LONGEST_DIALOGUE - 1:  # The grammar may have ended it in mid-word.
        dialogue = whole_sentences(dialogue) or dialogue
    if _OF_THE_PROMPT.search(dialogue) or _reads_out(moment.npc_state, dialogue):
        raise UnusableOutputError("The model's output recites the prompt.")
    speech = dialogue if _PLAIN.fullmatch(dialogue) else _cleaned(dialogue, character, moment)
    if _recites([words_of(text) for text in split_sentences(speech)], character, offered):
        raise UnusableOutputError("The model's output recites the prompt.")
    return speech.strip()


def _cleaned(dialogue: str, character: Character, moment: Moment) -> str:
    others = {
        "Player",
        "The player",
        moment.speaker.name,
        *(x.speaker for x in moment.history[-8:]),
    }
    speakers = cleaning.Speakers(
        character.name,
        moment.speaker.name and moment.speaker.name.strip(),
        others=tuple(n for n in others if n and n.strip() and n.casefold() not in character.names),
    )
    return " ".join(cleaning.clean([dialogue], speakers))


def _recites(sentences: list[Words], character: Character, offered: Iterable[str]) -> bool:
    """An NPC may well state a fact in its persona's words, but not one about "you" or itself."""
    said = tuple(word for words in sentences for word in words)
    if not _INSTRUCTIONS.isdisjoint(_runs(said)):
        return True
    about = _sentences_of(character.about[:6000])
    opening = about[0][2 if about[0][:2] == ("you", "are") else 0 :][:4] if about else ()
    if len(opening) > 1 and any(
        w[: len(opening) + 2] == ("you", "are", *opening) for w in sentences
    ):
        return True
    itself = _SPEAKS_OF_ITSELF | character.names
    copied = {words for words in about[1:] if len(words) > 4 and words[0] in itself}
    copied |= {words for text in offered for words in _sentences_of(text) if len(words) > 4}
    is_whole_persona = len(said) > 4 and said == tuple(word for words in about for word in words)
    return is_whole_persona or said in copied or not copied.isdisjoint(sentences)


@lru_cache(512)
def _sentences_of(about: str) -> list[Words]:
    return [words_of(text) for text in split_sentences(about)]


def _reads_out(state: dict[str, Any], dialogue: str) -> bool:
    if not _LOOKS_LIKE_DATA.search(dialogue):
        return False
    written = set(_runs(words_of(" ".join(describe(state, 10**6).lines)), 4))
    return not written.isdisjoint(_runs(words_of(dialogue), 4))
