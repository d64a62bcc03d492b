"""JSON as people really save it, read and written so that other threads can run meanwhile."""

import codecs
import io
import json
from typing import IO, Any

from app.kit.errors import InvalidError

_AS_WINDOWS_1252 = "offhours.cp1252"


def _read_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error(_AS_WINDOWS_1252, _read_as_windows_1252)


def open_text(file: IO[bytes]) -> IO[str]:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark, or Windows-1252."""
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    errors = _AS_WINDOWS_1252 if encoding.startswith("utf-8") else "replace"
    return io.TextIOWrapper(file, encoding, errors, newline="")


def parse_json(text: str | bytes, *, strict: bool = True) -> Any:
    """Parse with hooks, because the parser releases the GIL only while it calls one."""
    return json.loads(
        text,
        strict=strict,
        object_hook=lambda found: found,
        parse_int=lambda digits: int(digits),
        parse_float=lambda digits: float(digits),
    )


def dump_json(value: Any, *, ensure_ascii: bool = False) -> str:
    """Encode piece by piece, because `json.dumps` holds the GIL throughout."""
    encoder = json.JSONEncoder(ensure_ascii=ensure_ascii, separators=(",", ":"))
    return "".join(encoder.iterencode(value))


def read_json_file(content: bytes, what: str) -> Any:
    try:
        text = open_text(io.BytesIO(content)).read()
        return parse_json(text.lstrip("\ufeff").rstrip("\x00\x1a"), strict=False)
    except UnicodeDecodeError:
        raise InvalidError("invalid_json", f"{what} is not text.") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidError("invalid_json", f"{what} is not JSON: {error.msg} at {place}.") from None
    except (RecursionError, ValueError):
        raise InvalidError(
            "invalid_json", f"{what} is nested too deeply or holds a huge number."
        ) from None
