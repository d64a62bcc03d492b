"""A small model writes plain lines, so it is asked about tools in calls of their own."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, ClassVar

from pydantic import BaseModel

from app.adapters.ports import BadOutputError, ServerTool, prompt_of
from app.conversations.plan import AppCall
from app.conversations.planning.situation import Situation
from app.conversations.planning.tool_schemas import Toolbox, toolbox_of
from app.memory.search.keywords import keywords
from app.runtime import Runtime
from app.text.strings import shorten

_BEFORE = "{name} has got a message. If it asks for one of these tools, call it. Else give null."
_AFTER = "{name} has just answered a message. If one of these tools fits, call it. Else give null."


class ToolChoice(BaseModel):
    call: AppCall | None

    options: ClassVar[list[dict[str, Any]]] = []

    @classmethod
    def model_json_schema(cls, *_args: Any, **_kwargs: Any) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {"call": {"anyOf": [*cls.options, {"type": "null"}]}},
        }


async def ask_before_reply(runtime: Runtime, situation: Situation) -> list[AppCall]:
    """For an MCP tool."""
    said, name = shorten(situation.said, 200), situation.persona.display_name
    names = [tool.name for tool in situation.server_tools if _is_named_in(said, tool)]
    if not names:
        return []
    task = _BEFORE.format(name=name)
    return await _ask(runtime, toolbox_of(situation), names, task, f"Message: {said}")


async def ask_after_reply(
    runtime: Runtime, situation: Situation, reply: list[str]
) -> list[AppCall]:
    """For one of the app's tools."""
    persona, name = situation.persona, situation.persona.display_name
    if not (persona.tools and situation.new_messages):
        return []
    exchange = f"Message: {shorten(situation.said, 200)}\n{name}: {shorten(' '.join(reply), 200)}"
    names = [tool["name"] for tool in persona.tools]
    return await _ask(runtime, toolbox_of(situation), names, _AFTER.format(name=name), exchange)


def _is_named_in(said: str, tool: ServerTool) -> bool:
    """Offered `book_table`, it would call that for "I read a good book"."""
    words, of_name = keywords(said), keywords(re.sub(r"[_./-]|(?=[A-Z][a-z])", " ", tool.name))
    if tool.is_repeatable:
        return bool(words & (of_name | keywords(tool.description[:200])))
    return bool(of_name) and of_name <= words


async def _ask(
    runtime: Runtime, toolbox: Toolbox, names: Sequence[str], task: str, request: str
) -> list[AppCall]:
    prompt = prompt_of(f"{task}\n{toolbox.listing(names)}", request)
    with suppress(BadOutputError):
        shape = _choice_shape(toolbox, tuple(names))
        answer = await runtime.models.chat.generate(prompt, shape, max_tokens=200, background=True)
        return [answer.value.call] if answer.value.call else []
    return []


@lru_cache(256)
def _choice_shape(toolbox: Toolbox, names: tuple[str, ...]) -> type[ToolChoice]:
    options = [
        call for name, call in zip(toolbox.lines, toolbox.calls, strict=True) if name in names
    ]
    return type("ToolChoice", (ToolChoice,), {"options": options, "__module__": __name__})
