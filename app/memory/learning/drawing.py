"""Drawing lasting facts from messages. The model proposes; the checks here decide."""

import asyncio
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from zoneinfo import ZoneInfo

from app.adapters.ports import Answer, Usage
from app.kit.text import estimate_tokens, sentences
from app.memory.learning import prompts
from app.memory.learning.prompts import Lesson, Lessons, ShortLessons
from app.memory.models import Fact
from app.memory.relationship import Relationship
from app.memory.search.query import FILLER
from app.memory.search.terms import terms_of
from app.runtime import Runtime

_MAX_TOKENS = 1500
# With the summary and the open threads.
_RULES_TOKENS = 950
_SMALLEST_BUDGET = 300
_GROUNDED_SHARE = 0.75
_FIRST_PERSON = {"i", "my", "we", "我", "私"}


@dataclass(frozen=True)
class Material:
    """Messages that have not been learned from, and what the conversation already knows."""

    persona_name: str
    user_name: str
    zone: ZoneInfo
    messages: Sequence[Fact]
    known: Sequence[Fact]
    relationship: Relationship

    def speaker(self, role: str) -> str:
        return self.persona_name if role == "persona" else self.user_name


async def draw_lessons(
    runtime: Runtime, material: Material
) -> tuple[Sequence[Fact], Answer[Lessons]]:
    """As many of the messages as fit one call, and what the model found in them."""
    room = runtime.models.chat.prompt_budget(Lessons, _MAX_TOKENS)
    budget = max(min(runtime.models.profile.prompt_tokens, room) - _RULES_TOKENS, _SMALLEST_BUDGET)
    draw = _draw_simply if runtime.models.chat_is_small else partial(_draw, tokens=budget // 3)
    lines = _lines(material, material.messages)
    if messages := material.messages[: len(_fitting(lines, budget * 2 // 3))]:
        return messages, await draw(runtime, material, messages)

    # One message is too long for a call, so it is read a part at a time.
    first, found, used = material.messages[0], Lessons(facts=[]), Usage()
    letters = len(first.statement) * (budget * 2 // 3) // estimate_tokens(lines[0])
    for part in await asyncio.to_thread(textwrap.wrap, first.statement, letters):
        answer = await draw(runtime, material, [replace(first, statement=part)])
        found.facts += answer.value.facts
        found.upcoming += answer.value.upcoming
        found.settled += answer.value.settled
        found.summary, used = answer.value.summary or found.summary, used + answer.usage
    return [first], Answer(found, used)


def _lines(material: Material, messages: Sequence[Fact]) -> list[str]:
    return [prompts.message_line(m, material.speaker(m.source), material.zone) for m in messages]


async def _draw(
    runtime: Runtime, material: Material, messages: Sequence[Fact], tokens: int
) -> Answer[Lessons]:
    said = {term for message in messages for term in terms_of(message.statement)} - FILLER
    related_first = sorted(
        (fact.statement for fact in material.known),
        key=lambda statement: -len(said.intersection(terms_of(statement))),
    )
    prompt = prompts.learning_prompt(
        material.persona_name,
        material.user_name,
        _fitting(related_first, tokens),
        material.relationship,
        _lines(material, messages),
    )
    model = runtime.models.chat
    return await model.generate(prompt, Lessons, max_tokens=_MAX_TOKENS, background=True)


async def _draw_simply(
    runtime: Runtime, material: Material, messages: Sequence[Fact]
) -> Answer[Lessons]:
    """A small model invents freely, so a fact stands only if its words are in a message."""
    lessons, used = [], Usage()
    for role in ("user", "persona"):
        told = {i: _about_self(m.statement) for i, m in enumerate(messages) if m.source == role}
        said = {i: text for i, text in told.items() if text}
        if not said:
            continue
        speaker = material.speaker(role)
        prompt = prompts.short_learning_prompt(speaker, list(said.values()))
        answer = await runtime.models.chat.generate(
            prompt, ShortLessons, max_tokens=250, background=True
        )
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


def _fitting(lines: Sequence[str], tokens: int) -> list[str]:
    taken = []
    for line in lines:
        tokens -= estimate_tokens(line) + 4
        if tokens < 0:
            break
        taken.append(line)
    return taken
