"""JSON files as people really save them."""

import json
from typing import Any

from app.kit.errors import InvalidError


def read_json_file(content: bytes, what: str) -> Any:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark; failing those, Windows-1252."""
    try:
        try:
            text = content.decode(json.detect_encoding(content), "surrogatepass")
        except UnicodeDecodeError:
            text = content.decode("cp1252")
        return json.loads(text.lstrip("\ufeff").rstrip("\x00\x1a"), strict=False)
    except UnicodeDecodeError:
        raise InvalidError("invalid_json", f"{what} is not text.") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidError("invalid_json", f"{what} is not JSON: {error.msg} at {place}.") from None
    except (RecursionError, ValueError):
        raise InvalidError(
            "invalid_json", f"{what} is nested too deeply or holds a huge number."
        ) from None
