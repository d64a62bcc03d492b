"""A persona's tools as a model is told of them. Pure.

Endpoints enforce only a plain kind of schema, in which every property is required. So an optional
one may be null, and whatever cannot be put that way is asked for as a string of JSON.
"""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from app.conversations.plan import AppCall
from app.conversations.planning.situation import Situation
from app.kit.json_schemas.applying import compile_schema, problem_with
from app.kit.json_schemas.checking import Schema

_SCALARS = ("string", "integer", "number", "boolean", "null")
_KEPT = ("type", "enum", "description")
_DEEPEST = 4
_COMBINING = {"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "patternProperties", "prefixItems"}
_AS_TEXT = {"type": "string", "description": "Its arguments, as JSON."}


class Toolbox:
    def __init__(self, tools: Sequence[dict[str, Any]]) -> None:
        self._schemas = {tool["name"]: tool["parameters"] for tool in tools}
        self.calls = [_call_schema(tool) for tool in tools]
        self.lines = {tool["name"]: _line(tool) for tool in tools}

    def listing(self, names: Iterable[str]) -> str:
        return "\n".join(self.lines[name] for name in names)

    def check(self, call: AppCall) -> tuple[Any, str | None]:
        """Its arguments as the app is to get them, and what is wrong with them."""
        if (schema := self._schemas.get(call.name)) is None:
            return None, "The persona has no such tool."
        if not isinstance(call.arguments, dict):
            return None, "Its arguments are not a JSON object."
        validator = compile_schema(schema)
        if (problem := problem_with(call.arguments, validator)) is None:
            return call.arguments, None
        arguments = _without_nulls(call.arguments, schema)
        problem = problem_with(arguments, validator) if arguments != call.arguments else problem
        return arguments, problem and f"Its arguments do not fit: {problem}"


def toolbox_of(situation: Situation) -> Toolbox:
    """The app's tools, and those of her MCP servers."""
    tools = [*situation.persona.tools, *map(vars, situation.server_tools)]
    return _toolbox(json.dumps(tools))


@lru_cache(256)
def _toolbox(tools: str) -> Toolbox:
    return Toolbox(json.loads(tools))


def _line(tool: dict[str, Any]) -> str:
    parameters = json.dumps(tool["parameters"], ensure_ascii=False, separators=(",", ":"))
    return f"- {tool['name']}: {' '.join(tool['description'].split())} Arguments: {parameters}"


def _call_schema(tool: dict[str, Any]) -> Schema:
    try:
        arguments = _plain({"type": "object"} | tool["parameters"], _DEEPEST)
    except ValueError:
        arguments = _AS_TEXT
    name = {"type": "string", "enum": [tool["name"]]}
    return {"type": "object", "properties": {"name": name, "arguments": arguments}}


def _plain(node: Any, depth: int) -> Schema:
    match node:
        # This is how Python's and Zod's tools write an optional argument.
        case {"anyOf": [dict(part), {"type": "null"}], **rest}:
            return _plain(part | rest, depth)
    if not isinstance(node, dict) or depth < 0 or not _COMBINING.isdisjoint(node):
        raise ValueError
    kept = {key: node[key] for key in _KEPT if key in node}
    match node.get("type"):
        case "object" if "properties" in node:
            return kept | {"properties": _properties(node, depth)}
        case "array":
            return kept | {"items": _plain(node.get("items"), depth - 1)}
        case kind if kind in _SCALARS:
            return kept
        case None if node.get("enum") and all(isinstance(one, str) for one in node["enum"]):
            return kept | {"type": "string"}
    raise ValueError


def _properties(node: Schema, depth: int) -> Schema:
    plain = {name: _plain(part, depth - 1) for name, part in node["properties"].items()}
    required = _required(node)
    # The database keeps no order of keys, but `required` has the author's.
    return {name: plain[name] for name in required if name in plain} | {
        name: {"anyOf": [part, {"type": "null"}]}
        for name, part in plain.items()
        if name not in required
    }


def _required(node: Schema) -> list[str]:
    return required if isinstance(required := node.get("required"), list) else []


def _without_nulls(value: Any, node: Any) -> Any:
    node = node if isinstance(node, dict) else {}
    if isinstance(value, list):
        return [_without_nulls(item, node.get("items")) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _without_nulls(part, node.get("properties", {}).get(name))
        for name, part in value.items()
        if part is not None or name in _required(node)
    }
