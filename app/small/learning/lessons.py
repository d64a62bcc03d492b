"""A small model loses track of who said what, so it is shown one speaker at a time."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from heapq import nlargest
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.memory import importance
from app.memory.learning.prompts import Lesson, Lessons, Material
from app.memory.models import Fact, speaker_of
from app.memory.search.query import FILLER
from app.memory.search.terms import terms_of
from app.runtime import Models
from app.small.examples import by_example
from app.small.learning.replacing import mark_replaced
from app.small.learning.upcoming import read_upcoming
from app.text.strings import join_sentences, one_line, sentences

_GROUNDED_SHARE = 0.75
_FACTS_IN_A_SUMMARY = 6
_FIRST_PERSON = {"i", "my", "we", "我", "私"}
_SECOND_PERSON = {"you", "your", "你"}
_TASK = "You list the facts that a person tells about their own life, as JSON. Add nothing."
_EXAMPLES: tuple[tuple[str, list[str]], ...] = (
    (
        "hi there\nI moved to Oslo for a job\nmy dog hates the snow",
        ["moved to Oslo for a job", "has a dog"],
    ),
    ("how are you?\nhaha ok\nsee you", []),
    ("what do you do?\nI am learning the violin", ["is learning the violin"]),
    ("we bought a boat last year", ["bought a boat last year"]),
)


class ShortLessons(BaseModel):
    facts: Annotated[list[Annotated[str, Field(max_length=120)]], Field(max_length=3)]


async def write_lessons(models: Models, material: Material) -> Lessons:
    of_user = []
    for speaker in dict.fromkeys(speaker_of(m) for m in material.messages if m.source == "user"):
        of_user += await _facts_of(models, material, "user", speaker or material.user_name)
    of_persona = await _facts_of(models, material, "persona", material.persona_name)
    found = await asyncio.to_thread(read_upcoming, material)
    found.facts = of_user + of_persona
    found.summary = _summary(material.known.facts, of_user)
    return found


async def write_summary(_models: Models, material: Material) -> str | None:
    return _summary(material.known.facts, [])


async def _facts_of(
    models: Models, material: Material, role: Literal["user", "persona"], name: str
) -> list[Lesson]:
    """A small model invents freely, so a fact stands only if its words are in a message."""

    def is_theirs(fact: Fact) -> bool:
        return speaker_of(fact) in (None, name)

    theirs = ((i, m) for i, m in enumerate(material.messages) if m.source == role and is_theirs(m))
    told = {i: _about_self(message) for i, message in theirs}
    known = replace(material.known, facts=[*filter(is_theirs, material.known.facts)])
    if not (said := {i: text for i, text in told.items() if text}):
        return []
    name = one_line(name, 20)
    examples = {
        f"{name} says:\n{text}": {"facts": [f"{name} {fact}." for fact in found]}
        for text, found in _EXAMPLES
    }
    prompt = by_example(_TASK, examples, "\n".join([f"{name} says:", *said.values()]))
    answer = await models.chat.generate(prompt, ShortLessons, max_tokens=250, background=True)
    lessons = []
    for statement in answer.value.facts:
        claimed = set(terms_of(statement)) - FILLER - set(terms_of(name))
        found = {i: len(claimed.intersection(terms_of(text))) for i, text in said.items()}
        source = max(found, key=found.__getitem__)
        if claimed and found[source] >= _GROUNDED_SHARE * len(claimed):
            lessons.append(Lesson(about=role, statement=statement, messages=[source]))
    lessons.sort(key=lambda lesson: lesson.messages)
    await mark_replaced(models, replace(material, known=known), name, lessons)
    return lessons


def _summary(known: Sequence[Fact], new: Sequence[Lesson]) -> str:
    """It would make things up, so the facts that matter most stand for its summary."""
    weights = {lesson.statement: importance.judge(lesson.statement) for lesson in new[::-1]}
    weights |= {f.statement: f.importance for f in known if f.metadata.get("about") != "persona"}
    replaced = {lesson.replaces for lesson in new}
    current = [statement for statement in weights if statement not in replaced]
    return join_sentences(nlargest(_FACTS_IN_A_SUMMARY, current, key=weights.__getitem__))


def _about_self(message: Fact) -> str:
    """Its statements in the first person, less her "I bet you are", which is about the user."""
    return " ".join(
        sentence
        for sentence in sentences(message.statement)
        if not sentence.endswith(("?", "？"))
        and not _FIRST_PERSON.isdisjoint(terms := terms_of(sentence))
        and (message.source == "user" or _SECOND_PERSON.isdisjoint(terms))
    )
