"""A small model writes plain lines, so it is asked about the app's tools afterwards."""

from contextlib import suppress
from functools import lru_cache
from typing import Any, ClassVar

from pydantic import BaseModel

from app.adapters.ports import BadOutputError, prompt_of
from app.conversations.plan import AppCall
from app.conversations.planning.situation import Situation
from app.conversations.planning.tool_schemas import Toolbox, toolbox_of
from app.runtime import Runtime
from app.text.strings import shorten

_TASK = """\
{name} has just answered a message. If one of these tools fits, call it. Else give null.
{tools}"""


class ToolChoice(BaseModel):
    call: AppCall | None

    options: ClassVar[list[dict[str, Any]]] = []

    @classmethod
    def model_json_schema(cls, *_args: Any, **_kwargs: Any) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {"call": {"anyOf": [*cls.options, {"type": "null"}]}},
        }


async def ask_for_call(runtime: Runtime, situation: Situation, reply: list[str]) -> list[AppCall]:
    persona = situation.persona
    if not (persona.tools and situation.new_messages):
        return []
    toolbox, name = toolbox_of(persona), persona.display_name
    exchange = f"Message: {shorten(situation.said, 200)}\n{name}: {shorten(' '.join(reply), 200)}"
    prompt = prompt_of(_TASK.format(name=name, tools=toolbox.listing), exchange)
    with suppress(BadOutputError):
        shape = _choice_shape(toolbox)
        answer = await runtime.models.chat.generate(prompt, shape, max_tokens=200, background=True)
        return [answer.value.call] if answer.value.call else []
    return []


@lru_cache(256)
def _choice_shape(toolbox: Toolbox) -> type[ToolChoice]:
    return type("ToolChoice", (ToolChoice,), {"options": toolbox.calls, "__module__": __name__})
