"""A pydantic class as the plain kind of JSON schema that endpoints can enforce."""

import json
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_UNIVERSAL = frozenset({"type", "description", "enum", "pattern", "format"})
_BOUNDS = frozenset({"minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum"})
# Builds of llama.cpp before September 2026 cannot make a grammar with this many repeats.
_TOO_MANY_REPEATS = 2000


def strict_schema(shape: type[BaseModel], *, bounds: bool = True) -> Schema:
    """No references, titles or defaults; every property required and no others allowed.

    Bounds stop a small model from rambling, but some endpoints refuse them. Whatever is left out
    here is still checked when the answer is validated.
    """
    root = shape.model_json_schema()
    keywords = _UNIVERSAL | _BOUNDS if bounds else _UNIVERSAL

    def rewrite(node: Schema, ancestors: tuple[str, ...]) -> Schema:
        if reference := node.get("$ref"):
            if reference in ancestors:
                raise TypeError(f"{shape.__name__} is recursive, so it cannot be inlined.")
            merged = root["$defs"][reference.rpartition("/")[2]] | node
            del merged["$ref"]
            return rewrite(merged, (*ancestors, reference))
        if "prefixItems" in node or (node.get("type") == "object" and "properties" not in node):
            raise TypeError(f"{shape.__name__} has a dict or tuple, which strict mode forbids.")

        strict = {key: value for key, value in _normalized(node).items() if key in keywords}
        if options := node.get("anyOf") or node.get("oneOf"):
            strict["anyOf"] = [rewrite(option, ancestors) for option in options]
        if "items" in node:
            strict["items"] = rewrite(node["items"], ancestors)
        if "properties" in node:
            fields = {name: rewrite(field, ancestors) for name, field in node["properties"].items()}
            strict |= {"properties": fields, "required": [*fields], "additionalProperties": False}
        return strict

    return rewrite(root, ())


def _normalized(node: Schema) -> Schema:
    """Respell the keywords that have a better supported equal, and drop those that break."""
    node = dict(node)
    for keyword in ("maxLength", "maxItems"):
        if node.get(keyword, 0) >= _TOO_MANY_REPEATS:
            del node[keyword]
    if "const" in node:
        node["enum"] = [node["const"]]
    if node.get("type") == "integer":
        if "exclusiveMinimum" in node:
            node["minimum"] = node["exclusiveMinimum"] + 1
        if "exclusiveMaximum" in node:
            node["maximum"] = node["exclusiveMaximum"] - 1
    return node


def sketch(schema: Schema) -> str:
    """A strict schema as a TypeScript type, which takes a third of the tokens."""
    if "anyOf" in schema:
        return "|".join(map(sketch, schema["anyOf"]))
    if "enum" in schema:
        return "|".join(json.dumps(value, ensure_ascii=False) for value in schema["enum"])
    if "properties" in schema:
        fields = (f"{name}: {sketch(one)}" for name, one in schema["properties"].items())
        return "{" + ", ".join(fields) + "}"
    kind = f"Array<{sketch(schema['items'])}>" if "items" in schema else schema.get("type", "any")
    most = schema.get("maxLength") or schema.get("maxItems")
    notes = " ".join(filter(None, [schema.get("description"), most and f"max {most}"]))
    return f"{kind} ({notes})" if notes else kind
