"""Choosing the language of what the service says to a user in its own voice."""

from collections.abc import Iterator
from dataclasses import dataclass

from app.adapters.screening.crisis_phrases import languages_of_crisis
from app.adapters.screening.question_phrases import find_question
from app.config import Config
from app.text.languages.detection import guess_language
from app.text.languages.translations import BUILT_IN, Sentence, find_sentence, language_of_greeting

_SHORT = 300


@dataclass(frozen=True)
class Reader:
    """What is known of the language that a user reads."""

    setting: str | None = None
    written_in: str | None = None
    """The last language that they clearly wrote in."""
    text: str = ""
    """The message at hand."""

    def languages(self) -> Iterator[str]:
        """The likeliest first."""
        if self.setting:
            yield self.setting
        guess, text = guess_language(self.text), self.text[:_SHORT]
        if guess.is_clear:
            yield guess.language
        elif question := find_question(text):
            yield question[0]
        elif among := languages_of_crisis(text):
            yield guess_language(text, among).language
        yield from filter(None, [self.written_in, language_of_greeting(text), guess.language])


def choose_language(config: Config, reader: Reader, sentence: Sentence) -> str:
    """The first that the sentence has been put into."""
    for language in reader.languages():
        if any(find_sentence(one, sentence, language) for one in (config.notices, BUILT_IN)):
            return language
    return "en"


def say(config: Config, reader: Reader, sentence: Sentence) -> str:
    """The operator's words for the language, else theirs for every language, else ours."""
    language = choose_language(config, reader, sentence)
    for_everyone = {"crisis": config.crisis_text, "ai_disclosure": config.ai_disclosure_text}
    text = (
        find_sentence(config.notices, sentence, language)
        or for_everyone.get(sentence)
        or find_sentence(BUILT_IN, sentence, language)
    )
    assert text
    return text
