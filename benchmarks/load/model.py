"""A scripted OpenAI-compatible model that takes half a second over every answer."""

import asyncio
import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from benchmarks.load.chatter import Chatter
from benchmarks.load.wire import frame, read_message

_SHAPE = re.compile(rb'"json_schema": ?\{"name": ?"(\w+)"')


class SlowModel:
    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        self.seconds = 0.5
        self._chatter = Chatter(seed=1)

    async def start(self) -> int:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        self.port: int = self._server.sockets[0].getsockname()[1]
        return self.port

    def close(self) -> None:
        self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            while True:
                _, request = await read_message(reader)
                named = _SHAPE.search(request)
                shape = named[1].decode() if named else "text"
                self.calls[shape] += 1
                await asyncio.sleep(self.seconds)
                message = {"role": "assistant", "content": json.dumps(self._answer(shape))}
                completion = {
                    "choices": [{"message": message, "finish_reason": "stop"}],
                    "usage": {"prompt_tokens": len(request) // 4, "completion_tokens": 30},
                }
                writer.write(frame("HTTP/1.1 200 OK", completion))
        writer.close()

    def _answer(self, shape: str) -> dict[str, Any]:
        line = self._chatter.line
        if shape == "Lessons":
            topics = [{"name": self._chatter.thing(), "category": "interest"}]
            return {
                "facts": [{"about": "user", "statement": line(), "messages": [0], "topics": topics}]
            }
        if shape == "Selection":
            return {"indexes": [0, 2, 4, 6]}
        if shape == "Rewording":
            return {"rewrites": []}
        if shape == "Screening":
            return {"flags": []}
        # Numbered, since a repeat would cost a second call.
        bubbles = [f"{line()[:-1]} {self.calls[shape]}{part}." for part in range(2)]
        return {"mode": "reply", "messages": bubbles, "tool_calls": []}
