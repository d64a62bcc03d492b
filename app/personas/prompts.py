"""What the model is asked when a seed grows into a persona, and the shapes of its answers."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from app.adapters.ports import Answer, ChatMessage, prompt_of
from app.memory.learning.prompts import DraftTopic
from app.registry.models import Persona
from app.runtime import Models
from app.text.strings import share_out, shorten

_FEWEST_TOKENS = 150
_LABELLED = re.compile(r"""^[\w ]{1,40}: ["'“](.+)["'”]$""")


class DraftVoice(BaseModel):
    style: str = ""
    samples: list[str] = []


class Biography(BaseModel):
    history: str = Field(min_length=1)
    personality: str = Field(min_length=1)
    daily_life: str = Field(min_length=1)
    voice: DraftVoice = DraftVoice()

    def to_voice(self) -> dict[str, Any] | None:
        typed = (_LABELLED.sub(r"\1", text.strip()) for text in self.voice.samples)
        samples = [shorten(text, 100) for text in typed if text][:8]
        style = shorten(self.voice.style.strip(), 150)
        return {"style": style, "samples": samples} if style or samples else None

    def to_text(self) -> str:
        parts = (self.history, self.personality, self.daily_life)
        return "\n\n".join(shorten(part.strip(), 1000) for part in parts)


class DraftFact(BaseModel):
    statement: str
    topics: list[DraftTopic] = []


class Facts(BaseModel):
    facts: list[DraftFact] = Field(min_length=1)


BIOGRAPHY_TASK = (
    "You write the biography of a fictional person as JSON: their history, personality and"
    " daily_life, in the third person. Keep every detail of the notes exactly, and add"
    " believable, specific details that agree with them. End daily_life with the hours at which"
    " they go to bed and wake."
)
_VOICE_TASK = (
    " Then their voice in a chat with a friend. Its style is one sentence on how they type: length,"
    " capitals, punctuation, emoji, humour. Its samples are five texts of under twelve words that"
    " they might send to any friend, in different moods, with nothing but the words typed."
)
FACTS_TASK = (
    "You list facts about a fictional person as JSON, a dozen at most. Each is one short sentence"
    " that stands by itself and uses their name: history, values, likes, dislikes, and the people"
    " and animals in their life, by name. Give each a topic or two: a named person or pet is under"
    ' their name, with how they are spoken of ("sister") as an alias. Never contradict the notes.'
)


async def write_biography(models: Models, persona: Persona) -> Answer[Biography]:
    tokens = models.chat.prompt_budget(Biography, 1400)
    prompt = persona_prompt(BIOGRAPHY_TASK + _VOICE_TASK, persona, tokens)
    return await models.chat.generate(prompt, Biography, max_tokens=1400, background=True)


async def write_facts(models: Models, persona: Persona) -> Answer[Facts]:
    prompt = persona_prompt(FACTS_TASK, persona, models.chat.prompt_budget(Facts, 1800))
    return await models.chat.generate(prompt, Facts, max_tokens=1800, background=True)


def persona_prompt(task: str, persona: Persona, tokens: int) -> list[ChatMessage]:
    """The task, and then the seed and the biography, where she has them."""
    given = {"Notes": persona.seed, "Biography": persona.biography}
    share = max((tokens - 400) // (2 if persona.biography else 1), _FEWEST_TOKENS)
    about = "".join(f"\n{name}: {shorten(text, share)}" for name, text in given.items() if text)
    language = persona.language or "the language of the notes"
    return prompt_of(f"{task} Write in {language}.", f"Name: {persona.display_name}{about}")


def portrait_prompt(persona: Persona) -> str:
    about = shorten(persona.biography or "", 600)
    return (
        f"A casual profile picture of {persona.display_name}, a fictional character: head and"
        f" shoulders, natural light, no text. About them: {about}"
    )


def photo_prompt(
    persona: Persona, facts: Sequence[str], about: str, now: str, *, has_portrait: bool
) -> str:
    """Her looks may be anywhere in her seed, her biography or her facts."""
    name, known = persona.display_name, [persona.seed, persona.biography, " ".join(facts)]
    likeness = " is the person in the given picture, with the same face, and" * has_portrait
    return (
        f"A casual photo that {name}, a fictional character, takes on a phone to send to a friend."
        f" It has no caption or watermark. It shows: {about}\n{now}\n"
        f"{name} is in it only if that says so. {name}{likeness} looks as this describes:"
        f" {' '.join(share_out([*filter(None, known)], 900))}"
    )
