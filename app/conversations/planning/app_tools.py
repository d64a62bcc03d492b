"""Offering the app's own tools to a model, and checking the calls that it makes."""

import json
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, ClassVar

from pydantic import BaseModel

from app.adapters.ports import BadOutputError, ChatMessage
from app.conversations.plan import MOST_CALLS, AppCall, Plan, ToolResult
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.conversations.planning.tool_schemas import Toolbox, toolbox_of
from app.kit.fields import check_depth
from app.kit.json_schemas.applying import applying_rules
from app.kit.text import clean_json, shorten
from app.registry.models import Persona
from app.runtime import Runtime

_DEEPEST = 16
_SMALL_TASK = """\
{name} has just answered a message. If one of these tools fits, call it. Else give null.
{tools}"""


def plan_shape(persona: Persona) -> type[Plan]:
    return _plan_shape(toolbox_of(persona)) if persona.tools else Plan


async def check_calls(persona: Persona, plan: Plan) -> None:
    """Only those that fit their schemas stay, each once. A bad one costs the reply nothing."""
    kept: list[AppCall] = []
    for call in (call for call in plan.tool_calls if isinstance(call, AppCall)):
        call = AppCall(name=call.name[:64], arguments=_read(call.arguments))
        call.arguments, problem = await applying_rules(partial(toolbox_of(persona).check, call))
        if problem is None and call not in kept and len(kept) == MOST_CALLS:
            problem = f"Too many: a turn calls {MOST_CALLS} of the app's tools at most."
        if problem:
            plan.refusals.append(ToolResult(name=call.name, status="refused", reason=problem))
        elif call not in kept:
            kept.append(call)
    plan.tool_calls = [*(call for call in plan.tool_calls if not isinstance(call, AppCall)), *kept]


async def ask_for_call(
    runtime: Runtime, situation: Situation, reply: list[str], recorder: Recorder
) -> list[AppCall]:
    """A small model writes plain lines, so it is asked about the tools afterwards."""
    persona = situation.persona
    if not (persona.tools and situation.new_messages):
        return []
    toolbox, name = toolbox_of(persona), persona.display_name
    exchange = f"Message: {shorten(situation.said, 200)}\n{name}: {shorten(' '.join(reply), 200)}"
    prompt: list[ChatMessage] = [
        {"role": "system", "content": _SMALL_TASK.format(name=name, tools=toolbox.listing)},
        {"role": "user", "content": exchange},
    ]
    with suppress(BadOutputError):
        shape = _choice_shape(toolbox)
        answer = await runtime.models.chat.generate(prompt, shape, max_tokens=200, background=True)
        recorder.usage += answer.usage
        return [answer.value.call] if answer.value.call else []
    return []


class ToolChoice(BaseModel):
    call: AppCall | None

    options: ClassVar[list[dict[str, Any]]] = []

    @classmethod
    def model_json_schema(cls, *_args: Any, **_kwargs: Any) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {"call": {"anyOf": [*cls.options, {"type": "null"}]}},
        }


def _read(arguments: Any) -> Any:
    """Models often write them as a string of JSON, as OpenAI's own tool calls have them."""
    try:
        read = json.loads(arguments) if isinstance(arguments, str) else arguments
        check_depth(read, _DEEPEST)
    except (ValueError, RecursionError):
        return "unreadable"
    return {} if read is None else clean_json(read)


@lru_cache(256)
def _plan_shape(toolbox: Toolbox) -> type[Plan]:
    return type("Plan", (Plan,), {"app_calls": toolbox.calls, "__module__": __name__})


@lru_cache(256)
def _choice_shape(toolbox: Toolbox) -> type[ToolChoice]:
    return type("ToolChoice", (ToolChoice,), {"options": toolbox.calls, "__module__": __name__})
