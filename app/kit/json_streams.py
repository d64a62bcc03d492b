"""Reading a JSON file of any size, a token at a time. It blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import IO, Any

import ijson

from app.kit.errors import InvalidError

Token = tuple[str, Any]

_CHUNK = 256 * 1024
_DEPTHS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


class JsonStream:
    """It stands at the start of a value, which the caller takes, enters or leaves."""

    def __init__(self, source: "_AsUtf8") -> None:
        # For a huge number, ijson sets an error and still returns. Called this way, Python raises
        # it at once, and not in whatever code happens to check next.
        parser = ijson.basic_parse(source, buf_size=_CHUNK)
        self.tokens: Iterator[Token] = iter(parser.__next__, None)
        self._source = source
        self.first: Token | None = None
        """The value's first token, until it is read."""

    def take(self) -> Any:
        builder = ijson.ObjectBuilder()
        for kind, value in self._rest_of_value():
            builder.event(kind, float(value) if isinstance(value, Decimal) else value)
        return builder.value

    def fields(self) -> Iterator[str]:
        """The keys of an object, standing at each one's value. Anything else has none."""
        if self.first and self.first[0] == "start_map":
            self.first = None
            for _, key in iter(self.tokens.__next__, ("end_map", None)):
                self.first = next(self.tokens)
                yield key
                self.leave()

    def items(self) -> Iterator[int]:
        """The places in a list, standing at each item. Anything else has none."""
        if self.first and self.first[0] == "start_array":
            self.first = None
            for place, first in enumerate(iter(self.tokens.__next__, ("end_array", None))):
                self.first = first
                yield place
                self.leave()

    def leave(self) -> None:
        self._source.held = 0
        for _ in self._rest_of_value():
            self._source.held = 0

    def _rest_of_value(self) -> Iterator[Token]:
        token, self.first, depth = self.first, None, 0
        while token:
            yield token
            depth += _DEPTHS.get(token[0], 0)
            token = next(self.tokens) if depth else None


@contextmanager
def stream_json(text: IO[str], what: str, largest_value: int | None = None) -> Iterator[JsonStream]:
    """The block reads the one value that the file holds."""
    stream = JsonStream(source := _AsUtf8(text, what, largest_value))
    try:
        stream.first = next(stream.tokens)
        yield stream
        next(stream.tokens, None)  # Anything more is an error.
    except (SystemError, ArithmeticError):  # ijson's way with one that Python will not read.
        raise InvalidError("invalid_json", f"{what} holds a huge number.") from None
    except (ijson.JSONError, ValueError) as error:
        cause = "it is not text" if isinstance(error, UnicodeError) else _first_line(error)
        message = f"{what} is not JSON: {cause}, at line {source.lines} or before."
        raise InvalidError("invalid_json", message) from None


class _AsUtf8:
    def __init__(self, text: IO[str], what: str, most_held: int | None) -> None:
        self._text, self._what, self._most_held = text, what, most_held
        self.lines = 1
        self.held = 0
        """The bytes that have been read for one value."""

    def read(self, size: int) -> bytes:
        if self._most_held and self.held > self._most_held:
            message = f"{self._what} has a value of over {self._most_held >> 20} MB."
            raise InvalidError("invalid_json", message)
        chunk = self._text.read(size).encode()
        self.lines += chunk.count(b"\n")
        self.held += len(chunk)
        return chunk.translate(None, b"\x00\x1a")


def _first_line(error: Exception) -> str:
    """The parser's error without its later lines, which quote the file."""
    said = error.args[0] if error.args else ""
    line = said.decode(errors="replace") if isinstance(said, bytes) else str(said)
    return line.partition("\n")[0].rstrip(".")[:100]
