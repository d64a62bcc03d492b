"""What the three chat networks look like to a test: users who do things, and what she has done."""

import asyncio
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.api import Resource, ok
from tests.support.servers import eventually


@dataclass
class SentFile:
    """As a user's app has it. A voice note is `audio` only if it was marked as a voice message."""

    kind: str
    content: bytes = field(repr=False)
    seconds: float | None = None
    waveform: list[int] | None = None


@dataclass
class Bubble:
    id: str
    text: str
    reply_to: str | None = None
    file: SentFile | None = None
    at: float = field(default_factory=time.time)


@dataclass
class Talk:
    """One chat."""

    id: str
    is_group: bool
    bubbles: list[Bubble] = field(default_factory=list)
    reactions: dict[str, str] = field(default_factory=dict)
    typed: int = 0
    is_blocked: bool = False
    is_muted: bool = False
    takes_files: bool = True

    def texts(self):
        return [bubble.text for bubble in self.bubbles]

    def shown(self):
        return [bubble.file.kind if bubble.file else bubble.text for bubble in self.bubbles]


class Network:
    """Its own work runs on a loop in another thread. The service reaches it through a relay."""

    presence = None
    is_rate_limited, times_limited = False, 0

    def __enter__(self):
        self.talks, self._links, self._is_cut = {}, set(), False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.run(self._open())
        return self

    def __exit__(self, *_):
        self.run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(120)

    def connect(self, server, persona, until="connected", **fields):
        body = {"kind": self.kind, "persona_id": persona.id, "token": self.token}
        body |= {"open_to": "anyone", "base_url": self.url} | fields
        made = ok(server.http.post("/v1/channels", json=body), 201)
        channel = Resource(server, f"/v1/channels/{made['id']}")
        eventually(lambda: channel.get()["status"] == until, 90)
        return channel

    def cut(self, is_cut=True):
        """Every connection of the service's is dropped, and new ones are too."""

        async def drop():
            self._is_cut = is_cut
            for writer in list(self._links) if is_cut else ():
                writer.transport.abort()

        self.run(drop())

    async def _open(self):
        self._port = await self.start()
        self._relay = await asyncio.start_server(self._pass_on, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._relay.sockets[0].getsockname()[1]}"

    async def _close(self):
        self._relay.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self.stop()

    async def _pass_on(self, reader, writer):
        async def pump(source, sink):
            with suppress(OSError):
                while data := await source.read(65536):
                    sink.write(data)
                    await sink.drain()
            sink.close()

        if self._is_cut:
            return writer.transport.abort()
        self._links.add(writer)
        try:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
            with suppress(asyncio.CancelledError):
                await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))
        finally:
            self._links.discard(writer)


class StandIn(Network):
    """A network that is played by a small web application."""

    async def start(self):
        application = web.Application(client_max_size=10 * 2**20)
        application.add_routes(self.routes())
        self._runner = web.AppRunner(
            application, access_log=None, shutdown_timeout=0.1, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self._runner.addresses[0][1]

    async def stop(self):
        await self._runner.cleanup()
