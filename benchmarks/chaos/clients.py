"""Clients, which reach the service only through nginx and note down all that they see."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import httpx
from offhours_client.events import follow
from offhours_client.transport import PASSING_STATUSES, Transport

from benchmarks.chaos.notes import Note, new_word
from benchmarks.chaos.record import Json, Record, Stream

_PATIENCE_SECONDS = 90
_WRITERS = 20


class Client:
    """One conversation's user or one room's people, or with the global stream, an operator."""

    def __init__(self, url: str, record: Record, stream: Stream) -> None:
        self.stream, self._url, self._record = stream, url, record
        self.path = ""
        if stream.conversation_id:
            self.path = f"/personas/{stream.persona_id}/conversations/{stream.conversation_id}"
        elif stream.room_id:
            self.path = f"/rooms/{stream.room_id}"
        # There is no TLS here, and loading certificates for each client takes seconds.
        self.http = httpx.AsyncClient(
            verify=False, trust_env=False, timeout=15, event_hooks={"response": [self._count]}
        )

    async def call(
        self, method: str, suffix: str, body: Json | bytes | None = None, **query: Any
    ) -> Json:
        response = await self.request(method, suffix, body, **query)
        return dict(response.raise_for_status().json())

    async def attempt(
        self,
        method: str,
        suffix: str,
        body: Json | None = None,
        *,
        unless: Collection[int],
        **query: Any,
    ) -> Json | None:
        """Gives None for a refusal with one of these statuses, which is then no violation."""
        response = await self.request(method, suffix, body, **query)
        if response.status_code in unless:
            self._record.statuses[response.status_code] -= 1
            return None
        return dict(response.json()) if response.raise_for_status().content else {}

    async def request(
        self, method: str, suffix: str, body: Json | bytes | None = None, **query: Any
    ) -> httpx.Response:
        """The same request again and again, until the service takes it."""
        url = f"{self._url}/v1{self.path}{suffix}"
        payload: Json = {"content" if isinstance(body, bytes) else "json": body}
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while True:
                with suppress(httpx.TransportError):
                    response = await self.http.request(method, url, params=query, **payload)
                    if response.status_code not in PASSING_STATUSES:
                        return response
                self._record.retries += 1
                await asyncio.sleep(1)

    async def read_all(self, suffix: str, **query: Any) -> list[Json]:
        items: list[Json] = []
        while True:
            page = await self.call("GET", suffix, limit=1000, **query)
            items += page["items"]
            if not page["next_cursor"]:
                return items
            query["cursor"] = page["next_cursor"]

    async def listen(self, after: int) -> None:
        transport = Transport(self._url, None, self.http)
        async for event in follow(transport, f"/v1{self.path}/stream", after, None):
            if event["type"] == "stream.ready":
                self.stream.connections += 1
            else:
                self.stream.events.append(dict(event))
                self.stream.arrivals.setdefault(event["id"], time.time())

    async def write(self, name: str, note: Note, /, path: str = "", **more: Any) -> Json:
        body = {"text": str(note), "external_id": name, **more}
        message: Json = (await self.call("POST", f"{path}/messages", body))["message"]
        self._record.accepted.append(message)
        return message

    async def _count(self, response: httpx.Response) -> None:
        self._record.statuses[response.status_code] += 1


class Crowd:
    """Users of one persona, who each write once while it sleeps and never again."""

    def __init__(self, operator: Client, persona_id: str, size: int) -> None:
        self._operator, self._path, self._size = operator, f"/personas/{persona_id}", size
        self.paths: dict[str, str] = {}

    async def rush(self) -> None:
        async def write(names: list[str]) -> None:
            for name in names:
                with suppress(httpx.HTTPStatusError, TimeoutError):
                    await self._operator.write(name, Note("Note", new_word()), self.paths[name])

        names = [f"crowd{len(self.paths) + number}" for number in range(self._size)]
        self.paths |= {name: f"{self._path}/conversations/{name}" for name in names}
        overrides = f"{self._path}/availability/overrides"
        await self._operator.call("POST", overrides, {"mode": "offline"})
        await asyncio.gather(*(write(names[first::_WRITERS]) for first in range(_WRITERS)))
        await self._operator.call("POST", overrides, {"mode": "online"})
