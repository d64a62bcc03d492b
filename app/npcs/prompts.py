"""The prompt that the body runs, and the schema that holds its model to what is allowed now."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from app.kit.text import shorten
from app.npcs.json_schemas import Schema, has_references, move_under
from app.npcs.rules import Rule
from app.npcs.schemas import Character, Memory, Scene

OWN_CONTEXT_KEYS = ("memory", "offhours")

_MEMORIES_SHOWN = 8
_MY = re.compile(r"\b[Mm]y\b")
_HOW_TO_REPLY = "Reply to the player in character, in one or two sentences."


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
        f"- {_recollection(m.text)}" for m in reversed(memories[:_MEMORIES_SHOWN]) if m.text
    ]
    sections = [
        # A small model copies the prompt into its JSON if the format is the last thing it reads.
        _answer_format(allowed),
        f"You are {shorten(about, 1200) or 'a character in a game.'} {_HOW_TO_REPLY}",
        scene.npc_state and f"Your state: {shorten(_as_json(scene.npc_state), 400)}",
        context and f"Around you: {shorten(_as_json(context), 300)}",
        _offer(allowed),
        remembered and "You remember:\n" + "\n".join(remembered),
        _cue(_one_line(scene.observation, 600), has_memories=bool(remembered)),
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


def _recollection(text: str) -> str:
    """A small model takes the player's "my name is" for its own, and says it back."""
    line = _one_line(text, 120)
    return _MY.sub("the player's", line) if line.startswith("The player said:") else line


def _cue(words: str, *, has_memories: bool) -> str:
    """A script's cue makes a small model use its memories. With none, it recites its role."""
    if has_memories:
        return f"Player: {words}\nYour reply:"
    return f"Now the player says to you: {_as_json(words)}\n\nWhat do you reply to the player?"


def _answer_format(allowed: Mapping[str, Rule]) -> str:
    if not allowed:
        return 'Answer as JSON, with your reply under "dialogue".'
    return (
        'Answer as JSON, with your reply under "dialogue", and under "action" null or'
        ' an object with its "type", "target" and "payload".'
    )


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _one_line(text: str, tokens: int) -> str:
    return shorten(" ".join(text.split()), tokens)
