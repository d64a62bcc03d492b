"""Users, who reach the service only through nginx and note down all that they see."""

import asyncio
import io
import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any

import httpx
from offhours_client.events import follow
from offhours_client.transport import PASSING_STATUSES, Transport
from PIL import Image

from benchmarks.chaos.record import Json, Record, Stream

_PATIENCE_SECONDS = 90
_FATES = (["plain", "repeated", "edited", "deleted", "photo", "deleted photo"], [75, 3, 7, 5, 8, 2])
_WRITERS = 20


class Client:
    """One conversation's user, or with the global stream, an operator."""

    def __init__(self, url: str, record: Record, stream: Stream) -> None:
        self.stream, self._url, self._record = stream, url, record
        self.path = "/v1"
        if stream.conversation_id:
            self.path += f"/personas/{stream.persona_id}/conversations/{stream.conversation_id}"
        # There is no TLS here, and loading certificates for each client takes seconds.
        self.http = httpx.AsyncClient(
            verify=False, trust_env=False, timeout=15, event_hooks={"response": [self._count]}
        )

    async def call(
        self, method: str, suffix: str, body: Json | bytes | None = None, **query: Any
    ) -> Json:
        response = await self.request(method, suffix, body, **query)
        return dict(response.raise_for_status().json())

    async def request(
        self, method: str, suffix: str, body: Json | bytes | None = None, **query: Any
    ) -> httpx.Response:
        """The same request again and again, until the service takes it."""
        url = self._url + self.path + suffix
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
        async for event in follow(transport, f"{self.path}/stream", after, None):
            if event["type"] == "stream.ready":
                self.stream.connections += 1
            else:
                self.stream.events.append(dict(event))
                self.stream.arrivals.setdefault(event["id"], time.time())

    async def talk(self, random: Random, turns: set[str], is_enough: Callable[[], bool]) -> None:
        await asyncio.sleep(random.uniform(0, 4))
        for number in itertools.count():
            if is_enough():
                return
            next_at = time.monotonic() + _pause(random)
            name, fate = f"{self.stream.conversation_id}-{number}", random.choices(*_FATES)[0]
            # The checker sees any refusal.
            with suppress(httpx.HTTPStatusError, TimeoutError):
                more = await self._upload(random) if fate.endswith("photo") else {}
                message = await self.write(name, **more)
                turns.add(message["turn_id"])
                if fate == "repeated":  # As if the answer had been lost.
                    await self.write(name)
                elif fate.startswith(("edited", "deleted")):
                    await asyncio.sleep(random.uniform(0, 1.5))
                    await (self._edit if fate == "edited" else self._delete)(message)
            await asyncio.sleep(next_at - time.monotonic())

    async def write(self, name: str, path: str = "", **more: Any) -> Json:
        body = {"text": f"This is note {name}.", "external_id": name, **more}
        message: Json = (await self.call("POST", f"{path}/messages", body))["message"]
        self._record.accepted.append(message)
        return message

    async def _upload(self, random: Random) -> Json:
        Image.frombytes("L", (8, 8), random.randbytes(64)).save(file := io.BytesIO(), "PNG")
        file_id = (await self.call("POST", "/attachments", file.getvalue()))["id"]
        self._record.uploads[file_id] = file.getvalue()
        return {"attachments": [{"kind": "image", "id": file_id}]}

    async def _edit(self, message: Json) -> None:
        text = f"That was draft {message['external_id']}."
        await self.call("PATCH", f"/messages/{message['id']}", {"text": text})
        self._record.edits[message["id"]] = text

    async def _delete(self, message: Json) -> None:
        response = await self.request("DELETE", f"/messages/{message['id']}")
        self._record.deletions.add(message["id"])
        # nginx repeats a DELETE too, unseen. The checker sees whether an earlier try had done it.
        if response.status_code == 404:
            self._record.statuses[404] -= 1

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
                    await self._operator.write(name, self.paths[name])

        names = [f"crowd{len(self.paths) + number}" for number in range(self._size)]
        self.paths |= {name: f"{self._path}/conversations/{name}" for name in names}
        overrides = f"{self._path}/availability/overrides"
        await self._operator.call("POST", overrides, {"mode": "offline"})
        await asyncio.gather(*(write(names[first::_WRITERS]) for first in range(_WRITERS)))
        await self._operator.call("POST", overrides, {"mode": "online"})


def _pause(random: Random) -> float:
    burst, interruption, ordinary = 0.05, random.uniform(0.4, 1.2), random.uniform(2, 6)
    return random.choices([burst, interruption, ordinary], weights=[10, 15, 75])[0]
