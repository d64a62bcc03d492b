"""What the model is asked when a seed grows into a persona, and the shapes of its answers."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from app.adapters.ports import ChatMessage
from app.kit.text import shorten
from app.registry.models import Persona

Category = Literal["person", "pet", "place", "work", "interest", "trait", "other"]

_FEWEST_TOKENS = 150
_LABELLED = re.compile(r"""^[\w ]{1,40}: ["'“](.+)["'”]$""")


class DraftVoice(BaseModel):
    style: str = ""
    samples: list[str] = []


class Biography(BaseModel):
    history: str = Field(min_length=1, max_length=1500)
    personality: str = Field(min_length=1, max_length=800)
    daily_life: str = Field(min_length=1, max_length=800)
    voice: DraftVoice = DraftVoice()

    def to_voice(self) -> dict[str, Any] | None:
        typed = (_LABELLED.sub(r"\1", text.strip()) for text in self.voice.samples)
        samples = [shorten(text, 100) for text in typed if text][:8]
        style = shorten(self.voice.style.strip(), 150)
        return {"style": style, "samples": samples} if style or samples else None

    def paragraphs(self) -> list[str]:
        return [self.history.strip(), self.personality.strip(), self.daily_life.strip()]


class ShortBiography(Biography):
    history: str = Field(min_length=20, max_length=240)
    personality: str = Field(min_length=20, max_length=160)
    daily_life: str = Field(min_length=20, max_length=200)
    # A small model's samples are its own assistant's voice, which is worse than a plain one.
    voice: SkipJsonSchema[DraftVoice] = DraftVoice()


class DraftTopic(BaseModel):
    name: str = Field(min_length=1, max_length=40)
    category: Category
    aliases: Annotated[list[Annotated[str, Field(max_length=40)]], Field(max_length=3)] = []
    parent: str | None = Field(None, max_length=40)


class ShortDraftTopic(DraftTopic):
    aliases: SkipJsonSchema[list[str]] = []
    parent: SkipJsonSchema[str | None] = None


class DraftFact(BaseModel):
    statement: str = Field(min_length=1, max_length=300)
    topics: Annotated[list[DraftTopic], Field(max_length=4)]


class Facts(BaseModel):
    facts: Annotated[list[DraftFact], Field(min_length=1, max_length=30)]


class ShortDraftFact(DraftFact):
    statement: str = Field(min_length=10, max_length=120)
    topics: Annotated[list[ShortDraftTopic], Field(min_length=1, max_length=1)]  # type: ignore[assignment]


class ShortFacts(Facts):
    facts: Annotated[list[ShortDraftFact], Field(min_length=3, max_length=5)]  # type: ignore[assignment]


_BIOGRAPHY_TASK = (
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
_FACTS_TASK = (
    "You list facts about a fictional person as JSON, a dozen at most. Each is one short sentence"
    " that stands by itself and uses their name: history, values, likes, dislikes, and the people"
    " and animals in their life, by name. Give each a topic or two: a named person or pet is under"
    ' their name, with how they are spoken of ("sister") as an alias. Never contradict the notes.'
)

_EXAMPLE_NOTES = "Name: Tom\nNotes: Tom is a baker in Leeds. His brother is called Sam."
_EXAMPLE_BIOGRAPHY = Biography(
    history="Tom grew up in Leeds with his brother Sam, and learned to bake at sixteen.",
    personality="Tom is patient and has a dry sense of humour.",
    daily_life="Tom bakes and walks by the canal. He goes to bed at 23:00 and wakes at 7:00.",
)
_EXAMPLE_FACTS = Facts(
    facts=[
        DraftFact(statement=statement, topics=[DraftTopic(name=name, category=category)])
        for statement, name, category in (
            ("Tom works as a baker.", "baking", "work"),
            ("Tom has a brother called Sam.", "Sam", "person"),
            ("Tom grew up in Leeds.", "Leeds", "place"),
        )
    ]
)


def biography_prompt(persona: Persona, tokens: int, *, small: bool) -> list[ChatMessage]:
    notes = _notes(persona, max(tokens - 400, _FEWEST_TOKENS))
    if small:
        return _prompt(_BIOGRAPHY_TASK, persona, _EXAMPLE_BIOGRAPHY, notes)
    return _prompt(_BIOGRAPHY_TASK + _VOICE_TASK, persona, None, notes)


def facts_prompt(persona: Persona, tokens: int, *, small: bool) -> list[ChatMessage]:
    share = max((tokens - 400) // 2, _FEWEST_TOKENS)
    request = f"{_notes(persona, share)}\nBiography: {shorten(persona.biography or '', share)}"
    return _prompt(_FACTS_TASK, persona, _EXAMPLE_FACTS if small else None, request)


def portrait_prompt(persona: Persona) -> str:
    about = shorten(persona.biography or "", 600)
    return (
        f"A casual profile picture of {persona.display_name}, a fictional character: head and"
        f" shoulders, natural light, no text. About them: {about}"
    )


def _notes(persona: Persona, tokens: int) -> str:
    notes = shorten(persona.seed or "", tokens)
    return f"Name: {persona.display_name}\nNotes: {notes}"


def _prompt(
    task: str, persona: Persona, example: BaseModel | None, request: str
) -> list[ChatMessage]:
    language = persona.language or "the language of the notes"
    messages: list[ChatMessage] = [{"role": "system", "content": f"{task} Write in {language}."}]
    if example:
        messages.append({"role": "user", "content": _EXAMPLE_NOTES})
        messages.append(
            {"role": "assistant", "content": example.model_dump_json(exclude_defaults=True)}
        )
    return [*messages, {"role": "user", "content": request}]
