"""Choosing how much of a conversation one call learns from."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from textwrap import wrap

import structlog

from app.adapters.ports import ContentRefusedError
from app.memory.learning.prompts import MAX_TOKENS, Lessons, Material, fitting, message_line
from app.memory.models import Fact
from app.runtime import Models
from app.text.strings import estimate_tokens

log = structlog.get_logger()

_FEWEST_TOKENS = 200


async def draw_lessons(models: Models, material: Material) -> tuple[Sequence[Fact], Lessons]:
    """As many of the messages as fit one call, and what the model found in them."""
    tokens = max(models.prompt_tokens(Lessons, MAX_TOKENS) * 2 // 5, _FEWEST_TOKENS)
    lines = [message_line(message, material.zone) for message in material.messages]
    count = len(fitting(lines, tokens))
    while count > 1:
        batch = replace(material, messages=material.messages[:count])
        # A refused batch loses its context, and is then halved until the cause stands alone.
        with suppress(ContentRefusedError):
            return batch.messages, await models.writers.lessons(models, batch)
        if material.earlier:
            material = replace(material, earlier=())
        else:
            count //= 2

    # A message that is too long for one call is read a part at a time.
    first, found = material.messages[0], Lessons(facts=[])
    letters = max(1, len(first.statement) * tokens // estimate_tokens(lines[0]))
    for part in await asyncio.to_thread(wrap, first.statement, letters, replace_whitespace=False):
        drawn = await _draw_one(models, material, replace(first, statement=part))
        found.facts += drawn.facts
        found.upcoming += drawn.upcoming
        found.settled += drawn.settled
        found.summary = drawn.summary or found.summary
    return [first], found


async def _draw_one(models: Models, material: Material, message: Fact) -> Lessons:
    """Learn from one message. If the provider refuses it, try again without the earlier context."""
    alone = replace(material, messages=[message])
    with suppress(ContentRefusedError):
        return await models.writers.lessons(models, alone)
    with suppress(ContentRefusedError):
        bare = replace(alone, earlier=(), known=replace(material.known, facts=[], summary=None))
        drawn = await models.writers.lessons(models, bare)
        drawn.summary = None
        return drawn
    log.warning("learning.message_refused", message_id=message.id)
    return Lessons(facts=[])


async def draw_summary(models: Models, material: Material) -> str | None:
    """The summary alone, carried through as many calls as the messages need."""
    text = material.known.summary and material.known.summary.statement
    while material.messages:
        covered, found = await draw_lessons(models, material)
        text = found.summary or text
        so_far = replace(covered[-1], statement=text) if text else None
        left, known = material.messages[len(covered) :], replace(material.known, summary=so_far)
        material = replace(material, messages=left, known=known, earlier=())
    return text or None
