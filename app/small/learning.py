"""Learning with a small model, which is shown one speaker at a time."""

from typing import Annotated

from pydantic import BaseModel, Field

from app.adapters.ports import Answer, Usage
from app.kit.text import sentences
from app.memory.learning.prompts import Lesson, Lessons, Material
from app.memory.search.query import FILLER
from app.memory.search.terms import terms_of
from app.runtime import Models
from app.small.examples import by_example

_GROUNDED_SHARE = 0.75
_FIRST_PERSON = {"i", "my", "we", "我", "私"}
_SHORT_TASK = "You list the facts that a person tells about their own life, as JSON. Add nothing."
_EXAMPLES: tuple[tuple[str, list[str]], ...] = (
    (
        "hi there\nI moved to Oslo for a job\nmy dog hates the snow",
        ["moved to Oslo for a job", "has a dog"],
    ),
    ("how are you?\nhaha ok\nsee you", []),
    ("what do you do?\nI am learning the violin", ["is learning the violin"]),
)


class ShortLessons(BaseModel):
    facts: Annotated[list[Annotated[str, Field(max_length=120)]], Field(max_length=3)]


async def write_lessons(models: Models, material: Material) -> Answer[Lessons]:
    """A small model invents freely, so a fact stands only if its words are in a message."""
    lessons, used = [], Usage()
    for role in ("user", "persona"):
        told = {
            i: _about_self(m.statement) for i, m in enumerate(material.messages) if m.source == role
        }
        said = {i: text for i, text in told.items() if text}
        if not said:
            continue
        speaker = material.speaker(role)
        examples = {
            f"{speaker} says:\n{text}": {"facts": [f"{speaker} {fact}." for fact in found]}
            for text, found in _EXAMPLES
        }
        prompt = by_example(_SHORT_TASK, examples, "\n".join([f"{speaker} says:", *said.values()]))
        answer = await models.chat.generate(prompt, ShortLessons, max_tokens=250, background=True)
        used += answer.usage
        for statement in answer.value.facts:
            claimed = set(terms_of(statement)) - FILLER - set(terms_of(speaker))
            found = {i: len(claimed.intersection(terms_of(text))) for i, text in said.items()}
            source = max(found, key=found.__getitem__)
            if claimed and found[source] >= _GROUNDED_SHARE * len(claimed):
                lessons.append(Lesson(about=role, statement=statement, messages=[source]))
    return Answer(Lessons(facts=lessons), used)


def _about_self(text: str) -> str:
    """The sentences in the first person that are not questions."""
    return " ".join(
        sentence
        for sentence in sentences(text)
        if not sentence.endswith(("?", "？")) and not _FIRST_PERSON.isdisjoint(terms_of(sentence))
    )
