"""The prompt that the body runs, and the schema that holds its model to what is allowed now."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from app.kit.text import shorten
from app.npcs.json_schemas import Schema, has_references, move_under
from app.npcs.rules import Rule
from app.npcs.schemas import Character, Memory, Scene

OWN_CONTEXT_KEYS = ("memory", "offhours")

_MEMORIES_SHOWN = 8


def write_prompt(
    character: Character | None,
    scene: Scene,
    memories: Sequence[Memory],
    allowed: Mapping[str, Rule],
) -> str:
    about = character if isinstance(character, str) else _as_json(character) if character else ""
    context = {k: v for k, v in (scene.context or {}).items() if k not in OWN_CONTEXT_KEYS}
    # The closest memory goes last, nearest to the question.
    remembered = [
        f"- {_one_line(m.text, 120)}" for m in reversed(memories[:_MEMORIES_SHOWN]) if m.text
    ]
    sections = [
        "You play a character in a game. Answer the player in one or two sentences, in character.",
        about and f"You are: {shorten(about, 1200)}",
        scene.npc_state and f"Your state: {shorten(_as_json(scene.npc_state), 400)}",
        context and f"Around you: {shorten(_as_json(context), 300)}",
        _offer(allowed),
        remembered and "You remember:\n" + "\n".join(remembered),
        f"The player says: {_as_json(shorten(scene.observation, 600))}",
        _answer_format(allowed),
    ]
    return "\n\n".join(str(section) for section in sections if section)


def answer_schema(allowed: Mapping[str, Rule]) -> Schema:
    properties: Schema = {"dialogue": {"type": "string", "minLength": 1, "maxLength": 300}}
    definitions: Schema = {}
    if allowed:
        choices = [_action_schema(name, rule, definitions) for name, rule in allowed.items()]
        properties["action"] = {"anyOf": [{"type": "null"}, *choices]}
    return _closed_object(properties) | ({"$defs": definitions} if definitions else {})


def _action_schema(name: str, rule: Rule, definitions: Schema) -> Schema:
    properties: Schema = {"type": {"type": "string", "enum": [name]}}
    if rule.targets:
        properties["target"] = {"type": "string", "enum": rule.targets}
    elif rule.targets is None:
        properties["target"] = {"type": ["string", "null"], "maxLength": 40}
    if rule.payload_schema and has_references(rule.payload_schema):
        key = f"payload{len(definitions)}"
        definitions[key] = move_under(rule.payload_schema, f"#/$defs/{key}")
        properties["payload"] = {"$ref": f"#/$defs/{key}"}
    elif rule.payload_schema:
        properties["payload"] = rule.payload_schema
    return _closed_object(properties)


def _closed_object(properties: Schema) -> Schema:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _offer(allowed: Mapping[str, Rule]) -> str:
    """Spelled out, since some bodies ignore the schema."""
    lines = []
    for name, rule in allowed.items():
        line = f"- {name}: {rule.description or ''}".rstrip(": ")
        line += f" Targets: {', '.join(rule.targets)}." if rule.targets else ""
        line += f" Payload: {_as_json(rule.payload_schema)}" if rule.payload_schema else ""
        lines.append(line)
    return "\n".join(["You may take one of these actions, and no other:", *lines]) if lines else ""


def _answer_format(allowed: Mapping[str, Rule]) -> str:
    if not allowed:
        return 'Give your answer as JSON, with what you say under "dialogue".'
    return (
        'Give your answer as JSON, with what you say under "dialogue", and under "action" null or'
        ' an object with its "type", "target" and "payload".'
    )


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _one_line(text: str, tokens: int) -> str:
    return shorten(" ".join(text.split()), tokens)
