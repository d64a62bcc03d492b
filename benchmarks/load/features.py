"""Turning on what a product would use, and a webhook's receiver that times what it is sent."""

import asyncio
import json
import time
from contextlib import suppress
from datetime import datetime

from benchmarks.load.wire import frame, read_message
from benchmarks.load.world import World

SERVER_SETTINGS = {
    "reply_reviewer": "benchmarks.load.reviewer:review",
    "webhook_private_hosts": "127.0.0.1",
}
_PERSONA = {
    "settings": {"proactive": {"enabled": True}, "budget": {"tokens_per_day": 10**6}},
    "tools": [
        {
            "name": "book_table",
            "description": "Call it when you both agree on a restaurant.",
            "parameters": {"type": "object", "properties": {"place": {"type": "string"}}},
        }
    ],
}


class TimingReceiver:
    def __init__(self) -> None:
        self.delays_ms: list[float] = []
        """From each event's `at`, which is before its commit, to its arrival."""

    async def start(self) -> str:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/hook"

    def close(self) -> None:
        self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            while True:
                at = datetime.fromisoformat(json.loads((await read_message(reader))[1])["at"])
                self.delays_ms.append((time.time() - at.timestamp()) * 1000)
                writer.write(frame("HTTP/1.1 200 OK", {}))
        writer.close()


async def turn_on(world: World, personas: list[str], webhook_url: str) -> str:
    """Give the path of the webhook, which takes every event."""
    for path in personas:
        await world.client.call("PATCH", path, _PERSONA)
    webhook = await world.client.call("POST", "/v1/webhooks", {"url": webhook_url})
    return f"/v1/webhooks/{webhook['id']}"
