"""JSON files as editors save them, and errors that say where one is wrong."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from offhours_client.errors import NpcError
from offhours_client.types import Json

Kinds = Mapping[str, tuple[type, ...]]

_KIND_NAMES = {
    str: "text",
    bool: "true or false",
    int: "a number",
    float: "a number",
    list: "a list",
    dict: "an object",
    type(None): "null",
}


def read_json(path: str | Path) -> Any:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    try:
        content = Path(path).read_bytes()
        text = content.decode(json.detect_encoding(content)).lstrip("\ufeff").rstrip("\x00\x1a")
        return json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_to_object)
    except OSError as error:
        raise NpcError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise NpcError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise NpcError(f"{path} is not JSON: {error}.") from None


def write_json(path: str | Path, value: Any) -> None:
    """A crash midway leaves the old file whole."""
    unfinished = Path(f"{path}.part")
    try:
        unfinished.write_text(json.dumps(value, ensure_ascii=False, indent=2) + "\n", "utf-8")
        unfinished.replace(path)
    except OSError as error:
        raise NpcError(f"Cannot write {path}: {error.strerror}.") from None


def check_object(value: Any, where: str, kinds: Kinds, *required: str) -> Json:
    """An unknown field is refused: a misspelt expectation would otherwise always pass."""
    if not isinstance(value, dict):
        raise NpcError(f"{where} must be an object.")
    for name, item in value.items():
        if name not in kinds:
            raise NpcError(f"{where} has an unknown field {name!r}. It takes: {', '.join(kinds)}.")
        if type(item) not in kinds[name]:
            wanted = " or ".join(dict.fromkeys(_KIND_NAMES[kind] for kind in kinds[name]))
            raise NpcError(f"{where}: {name!r} must be {wanted}.")
    for name in required:
        if name not in value:
            raise NpcError(f"{where} lacks {name!r}.")
    return value


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _to_object(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"the field {name!r} is given twice")
        found[name] = value
    return found
