"""HTTP on bare sockets. The load shares two cores with the service, so it must cost little."""

import asyncio
import json
import re
from collections.abc import Callable
from typing import Any

KEY = "a-key-for-the-benchmark"

_HEADERS = f"host: localhost\r\nauthorization: Bearer {KEY}\r\n"
_LENGTH = re.compile(rb"(?i)content-length: (\d+)")


async def read_message(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    length = _LENGTH.search(head)
    return head, await reader.readexactly(int(length[1]) if length else 0)


def frame(first_line: str, body: Any) -> bytes:
    content = json.dumps(body).encode()
    head = f"{first_line}\r\n{_HEADERS}content-type: application/json\r\n"
    return f"{head}content-length: {len(content)}\r\n\r\n".encode() + content


class Client:
    """Keeps its connections open, and makes another whenever all are busy."""

    def __init__(self, port: int) -> None:
        self.port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def call(self, method: str, path: str, body: Any) -> Any:
        while self._idle and self._idle[-1][0].at_eof():
            self._idle.pop()[1].close()
        connection = (
            self._idle.pop()
            if self._idle
            else await asyncio.open_connection("127.0.0.1", self.port)
        )
        reader, writer = connection
        writer.write(frame(f"{method} {path} HTTP/1.1", body))
        head, content = await read_message(reader)
        self._idle.append(connection)
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{method} {path}: {content.decode()}")
        return json.loads(content or b"null")

    async def follow(
        self, path: str, on_event: Callable[[dict[str, Any]], None]
    ) -> asyncio.BaseTransport:
        """Returns once the stream is ready."""
        loop = asyncio.get_running_loop()
        transport, stream = await loop.create_connection(
            lambda: _Stream(on_event), "127.0.0.1", self.port
        )
        transport.write(f"GET {path} HTTP/1.1\r\n{_HEADERS}\r\n".encode())
        await asyncio.wait_for(stream.ready.wait(), 60)
        return transport


class _Stream(asyncio.Protocol):
    """A chunk holds whole events, so chunk sizes never fall inside a `data` line."""

    def __init__(self, on_event: Callable[[dict[str, Any]], None]) -> None:
        self.ready = asyncio.Event()
        self._on_event = on_event
        self._rest = b""

    def data_received(self, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                self.ready.set()
                self._on_event(json.loads(line[5:]))
