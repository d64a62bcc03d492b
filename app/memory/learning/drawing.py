"""Drawing lasting facts from messages. The model proposes; the checks here decide."""

import asyncio
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from app.adapters.ports import Answer, Usage
from app.kit.text import estimate_tokens
from app.memory.learning import prompts
from app.memory.learning.prompts import Lessons, Material
from app.memory.models import Fact
from app.runtime import Runtime


async def draw_lessons(
    runtime: Runtime, material: Material
) -> tuple[Sequence[Fact], Answer[Lessons]]:
    """As many of the messages as fit one call, and what the model found in them."""
    budget = prompts.material_tokens(runtime.models)
    draw = partial(runtime.models.writers.lessons, runtime.models)
    lines = prompts.lines(material)
    if messages := material.messages[: len(prompts.fitting(lines, budget * 2 // 3))]:
        return messages, await draw(replace(material, messages=messages))

    # One message is too long for a call, so it is read a part at a time.
    first, found, used = material.messages[0], Lessons(facts=[]), Usage()
    letters = len(first.statement) * (budget * 2 // 3) // estimate_tokens(lines[0])
    for part in await asyncio.to_thread(textwrap.wrap, first.statement, letters):
        answer = await draw(replace(material, messages=[replace(first, statement=part)]))
        found.facts += answer.value.facts
        found.upcoming += answer.value.upcoming
        found.settled += answer.value.settled
        found.summary, used = answer.value.summary or found.summary, used + answer.usage
    return [first], Answer(found, used)
