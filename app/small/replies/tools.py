"""A small model writes plain lines, so it is asked about tools in calls of their own."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, ClassVar

from pydantic import BaseModel

from app.adapters.ports import BadOutputError, prompt_of
from app.conversations.plan import AppCall
from app.conversations.planning import media_rules
from app.conversations.planning.situation import Situation
from app.conversations.planning.tool_schemas import Toolbox, toolbox_of
from app.runtime import Runtime
from app.text.strings import shorten

_BEFORE = "{name} has got a message. If it asks for one of these tools, call it. Else give null."
_AFTER = "{name} has just answered a message. If one of these tools fits, call it. Else give null."
_ABOUT = {"type": "object", "properties": {"about": {"type": "string"}}, "required": ["about"]}
_MEDIA_TOOLS = {
    media_rules.PHOTO: ("They ask to see a photo, a picture or a selfie.", _ABOUT),
    media_rules.VOICE_NOTE: (
        "They ask for a voice note, or to hear her voice.",
        {"type": "object", "properties": {}},
    ),
}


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
    """For a photo, a voice note, or an MCP tool whose answer the reply needs."""
    media = media_rules.set_up(situation)
    names = [*media, *(tool.name for tool in situation.server_tools)]
    if not (names and situation.new_messages):
        return []
    more = (
        {"name": name, "description": _MEDIA_TOOLS[name][0], "parameters": _MEDIA_TOOLS[name][1]}
        for name in media
    )
    task = _BEFORE.format(name=situation.persona.display_name)
    said = f"Message: {shorten(situation.said, 200)}"
    return await _ask(runtime, toolbox_of(situation, *more), names, task, said)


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
