"""The schema that holds the body's model to what is allowed now. Pure.

node-llama-cpp reads only a part of JSON Schema, and drops the rest without an error. So choices are
`oneOf`, a short range of integers is an `enum`, and every reference is to the top `$defs`.
"""

from functools import lru_cache
from typing import Any

from app.kit.json_schemas.checking import Schema, follow
from app.npcs.rules.ruleset import Offer, Rule

LONGEST_DIALOGUE = 300

_MOST_LISTED_INTEGERS = 100
_NULL = {"type": "null"}
_DIALOGUE = {"type": "string", "minLength": 1, "maxLength": LONGEST_DIALOGUE}
_ANY_TARGET = {"oneOf": [_NULL, {"type": "string", "maxLength": 40}]}
_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas")
_VALUES = ("enum", "const", "default", "examples", "required")
_LEFT_OUT = ("$defs", "definitions", "$schema", "$id", "$anchor")


@lru_cache(256)
def answer_schema(offer: Offer) -> Schema:
    """The action comes first, so that the words are written to fit it."""
    properties: Schema = {}
    definitions: Schema = {}
    if offer.actions:
        fixed = {
            name: {key: _exactly(text) for key, text in opening.items()}
            for name, opening in offer.openings.items()
        }
        idle = [_closed_object(fixed[name]) for name in offer.idle]
        deeds = [_action_schema(fixed[n], rule, definitions) for n, rule in offer.actions.items()]
        properties["action"] = {"oneOf": [_NULL, *idle, *deeds]}
    properties["dialogue"] = _DIALOGUE
    return _closed_object(properties) | ({"$defs": definitions} if definitions else {})


def refusal_schema(reason: str) -> Schema:
    """The model has to write the reason out first, so that its own words follow from it."""
    return _closed_object({"refusal": _exactly(reason), "dialogue": _DIALOGUE})


def _exactly(text: str) -> Schema:
    return {"type": "string", "enum": [text]}


def _action_schema(opening: Schema, rule: Rule, definitions: Schema) -> Schema:
    properties = dict(opening)
    if rule.targets:
        properties["target"] = {"type": "string", "enum": rule.targets}
    elif rule.targets is None:
        properties["target"] = _ANY_TARGET
    if rule.takes_payload:
        payload = rule.payload_schema or {"type": "object", "additionalProperties": True}
        properties["payload"] = _Portable(payload, definitions).rewrite()
    return _closed_object(properties)


def _closed_object(properties: Schema) -> Schema:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


class _Portable:
    """Rewrites one payload's schema, and moves what it refers to into `definitions`."""

    def __init__(self, root: Schema, definitions: Schema) -> None:
        self._root = root
        self._definitions = definitions
        self._moved: dict[str, str] = {}
        self._unwritten: list[str] = []

    def rewrite(self) -> Any:
        schema = self._of(self._root)
        # A loop and not recursion, since a chain of references can be of any length.
        for reference in self._unwritten:
            self._definitions[self._moved[reference]] = self._of(follow(reference, self._root))
        return schema

    def _of(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self._of(item) for item in node]
        if not isinstance(node, dict):
            return node
        schema = {key: self._part(key, part) for key, part in node.items() if key not in _LEFT_OUT}
        if "anyOf" in schema and "oneOf" not in schema:
            schema["oneOf"] = schema.pop("anyOf")
        if "properties" in schema:
            schema.setdefault("type", "object")
        return _with_range_listed(schema)

    def _part(self, key: str, part: Any) -> Any:
        if key == "$ref" and isinstance(part, str):
            return self._move(part)
        if key in _NAMED_SCHEMAS and isinstance(part, dict):
            return {name: self._of(schema) for name, schema in part.items()}
        return part if key in _VALUES else self._of(part)

    def _move(self, reference: str) -> str:
        if reference not in self._moved:
            name = self._moved[reference] = f"payload{len(self._definitions)}"
            self._definitions[name] = {}
            self._unwritten.append(reference)
        return f"#/$defs/{self._moved[reference]}"


def _with_range_listed(schema: Schema) -> Schema:
    low, high = schema.get("minimum"), schema.get("maximum")
    is_plain = schema.keys() <= {"type", "minimum", "maximum", "description", "title"}
    if is_plain and schema.get("type") == "integer" and type(low) is int and type(high) is int:
        is_short = 0 <= high - low < _MOST_LISTED_INTEGERS
        return schema | {"enum": list(range(low, high + 1))} if is_short else schema
    return schema
