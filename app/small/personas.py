"""A short biography and a few facts, each asked for with an example."""

from typing import Literal

from pydantic import BaseModel, Field

from app.adapters.ports import Answer, Shape
from app.personas import prompts
from app.registry.models import Persona
from app.runtime import Models
from app.small.examples import by_example
from app.text.strings import whole_sentences

_NOTES = "Name: Tom\nNotes: Tom is a baker in Leeds. His brother is called Sam."
_BIOGRAPHY = {
    "history": "Tom grew up in Leeds with his brother Sam, and learned to bake at sixteen.",
    "personality": "Tom is patient and has a dry sense of humour.",
    "daily_life": "Tom bakes and walks by the canal. He goes to bed at 23:00 and wakes at 7:00.",
}
_FACTS = [
    {"statement": "Tom works as a baker.", "topics": [{"name": "baking", "category": "work"}]},
    {
        "statement": "Tom has a brother called Sam.",
        "topics": [{"name": "Sam", "category": "person"}],
    },
    {"statement": "Tom grew up in Leeds.", "topics": [{"name": "Leeds", "category": "place"}]},
]


# It has no voice: a small model's samples sound like an assistant, which is worse than none.
class ShortBiography(BaseModel):
    history: str = Field(min_length=20, max_length=240)
    personality: str = Field(min_length=20, max_length=160)
    daily_life: str = Field(min_length=20, max_length=200)


class ShortTopic(BaseModel):
    name: str = Field(min_length=1, max_length=40)
    category: Literal["person", "pet", "place", "work", "interest", "trait", "other"]


class ShortFact(BaseModel):
    statement: str = Field(min_length=10, max_length=120)
    topics: list[ShortTopic] = Field(min_length=1, max_length=1)


class ShortFacts(BaseModel):
    facts: list[ShortFact] = Field(min_length=3, max_length=5)


async def write_biography(models: Models, persona: Persona) -> Answer[prompts.Biography]:
    answer = await _ask(models, persona, prompts.BIOGRAPHY_TASK, _BIOGRAPHY, ShortBiography, 300)
    # The limits on their length can cut a sentence short.
    parts = {name: whole_sentences(text) or text for name, text in answer.value}
    return Answer(prompts.Biography.model_validate(parts), answer.usage)


async def write_facts(models: Models, persona: Persona) -> Answer[prompts.Facts]:
    answer = await _ask(models, persona, prompts.FACTS_TASK, {"facts": _FACTS}, ShortFacts, 500)
    return Answer(prompts.Facts(**answer.value.model_dump()), answer.usage)


async def _ask(
    models: Models, persona: Persona, task: str, example: object, shape: type[Shape], tokens: int
) -> Answer[Shape]:
    system, request = prompts.persona_prompt(
        task, persona, models.chat.prompt_budget(shape, tokens)
    )
    prompt = by_example(system["content"], {_NOTES: example}, request["content"])
    return await models.chat.generate(prompt, shape, max_tokens=tokens, background=True)
