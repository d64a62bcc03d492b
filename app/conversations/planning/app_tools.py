"""Checking the calls that a model makes to the app's own tools, and to its MCP servers'."""

import json
from functools import partial
from typing import Any

from app.conversations.plan import AppCall, Plan, SendPhoto, SendVoiceNote, ToolCall, ToolResult
from app.conversations.planning.situation import Situation
from app.conversations.planning.tool_schemas import Toolbox, toolbox_of
from app.kit.fields import check_depth
from app.kit.json_schemas.applying import applying_rules
from app.registry.tools import LONGEST_NAME
from app.text.strings import clean_json

_DEEPEST = 16

_MOST_CALLS = 5


async def check_calls(situation: Situation, plan: Plan) -> None:
    """Only those that fit their schemas stay, each once."""
    if not any(isinstance(call, AppCall) for call in plan.tool_calls):
        return
    toolbox, kept = toolbox_of(situation), list[AppCall]()
    plan.tool_calls = [_as_meant(call, toolbox) for call in plan.tool_calls]
    for call in (call for call in plan.tool_calls if isinstance(call, AppCall)):
        call = AppCall(name=call.name[:LONGEST_NAME], arguments=_read(call.arguments))
        call.arguments, problem = await applying_rules(partial(toolbox.check, call))
        if problem is None and call not in kept and len(kept) == _MOST_CALLS:
            problem = f"Too many: a turn calls {_MOST_CALLS} of the app's tools at most."
        if problem:
            plan.refusals.append(ToolResult(name=call.name, status="refused", reason=problem))
        elif call not in kept:
            kept.append(call)
    plan.tool_calls = [*(call for call in plan.tool_calls if not isinstance(call, AppCall)), *kept]


def _as_meant(call: ToolCall, toolbox: Toolbox) -> ToolCall:
    """A model may give a media tool `arguments`, as it does the app's."""
    if isinstance(call, AppCall) and call.name not in toolbox.lines:
        match call.name, _read(call.arguments):
            case "send_photo", {"about": str(about)}:
                return SendPhoto(about=about)
            case "send_voice_note", {"text": str(text)}:
                return SendVoiceNote(text=text)
    return call


def _read(arguments: Any) -> Any:
    """Models often write them as a string of JSON, as OpenAI's own tool calls have them."""
    try:
        read = json.loads(arguments) if isinstance(arguments, str) else arguments
        check_depth(read, _DEEPEST)
    except (ValueError, RecursionError):
        return "unreadable"
    return {} if read is None else clean_json(read)
