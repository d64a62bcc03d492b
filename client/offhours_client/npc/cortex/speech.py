"""The spoken words in an output that is still being written. The verdict's `speech` is final."""

import json
import re

from offhours_client.types import Json

_THOUGHT = re.compile(r"(?s)<think\w*>.*?(?:</think\w*>|\Z)")
# Up to the closing quote, the end of the text, or an escape that is only half written.
_DIALOGUE = re.compile(r'"dialogue"\s*:\s*"((?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)')
_DIRECTION = re.compile(r"\*[^*]*(?:\*|\Z)|\[[^\]]*(?:\]|\Z)")
_ANOTHERS_LINE = re.compile(r"(?s)(?<=\S)\s*\n.*|(?<=[.!?]) +(?:The player|[A-Z]\w*):.*")
_OWN_LABEL = re.compile(r"^[A-Z][\w']*: *")
_UNFINISHED_WORD = re.compile(r"[A-Za-z'\ud800-\udbff]+\Z")
_ACTION = re.compile(
    r'"action"\s*:\s*(?:(null)|\{\s*(?:"intent"\s*:\s*"[^"]*"\s*,\s*)?"type"\s*:\s*"([^"]*)")?'
)


def may_act(output: str, inference: Json) -> bool:
    """While it may, its words could claim something that the rules then refuse."""
    if actions := _ACTION.findall(_THOUGHT.sub("", output)):
        idle = inference.get("idleActions", ())
        return not all(is_null or name in idle for is_null, name in actions)
    schema = inference["constraints"].get("jsonSchema")
    return not schema or "action" in schema.get("properties", ())


def spoken_so_far(output: str) -> str:
    text = _THOUGHT.sub("", output).lstrip()
    if found := _DIALOGUE.search(text):
        is_whole = text[found.end() :].startswith('"')
        text = json.loads(f'"{found[1]}"', strict=False) + " " * is_whole
    elif text.startswith(("{", "`", "<")) or "{" in text:
        return ""
    # The last word is held back, since it may turn out to be a label such as "Player:".
    text = _UNFINISHED_WORD.sub("", _DIRECTION.sub("", text)).lstrip()
    return " ".join(_ANOTHERS_LINE.sub("", _OWN_LABEL.sub("", text)).split())
