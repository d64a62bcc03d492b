"""Sending JSON that may be too large to hold."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from typing import IO, Any

from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from app.web.temporary_files import temporary_files

_CHUNK = 1024 * 1024


class RawJson(str):
    """It is written as it stands."""


async def json_response(document: dict[str, Any]) -> StreamingResponse:
    """Any list in it may be an async iterator.

    It goes to a file first, so that a slow reader keeps no database connection, and a fault halfway
    is an error and not half an answer.
    """
    async with temporary_files() as files:
        file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        await _write(file, document)
        file.flush()
        files.pop_all()  # The response closes it.
    headers = {"Content-Length": str(file.tell())}
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/json")


async def _write(file: IO[bytes], value: Any) -> None:
    if isinstance(value, AsyncIterator):
        separator = b"["
        async for item in value:
            file.write(separator)
            await _write(file, item)
            separator = b","
        file.write(b"]" if separator == b"," else b"[]")
    elif isinstance(value, dict) and any(hasattr(one, "__anext__") for one in value.values()):
        for place, (name, member) in enumerate(value.items()):
            file.write(b"%b%b:" % (b"," if place else b"{", to_json(name)))
            await _write(file, member)
        file.write(b"}")
    else:
        file.write(value.encode() if isinstance(value, RawJson) else to_json(value))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK):
            yield chunk
