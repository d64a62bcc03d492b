"""One session of the gateway, and catching up on what came before it.

A gateway sends nothing again by itself. So after a break, once a new session has begun, the last
one is resumed for what it has kept, and each recent chat's history is read from the last message
that was taken. Read any sooner, those would leave a gap before the new session.
"""

import asyncio
from contextlib import suppress
from typing import Any

import aiohttp
import discord
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from discord.http import Route
from yarl import URL

from app.channels import connector
from app.channels.connector import Chat, Host, Incoming, Said
from app.channels.networks.discord.client import Client
from app.channels.networks.discord.events import Reader, chat_of
from app.channels.networks.discord.faults import explained

_KEEPS_THE_SESSION, _OF_READY = 4000, 1
_RESUMES_WITHIN_SECONDS, _SAVED_EVERY_SECONDS = 15, 0.5


class Session:
    def __init__(self, host: Host, *, reads_content: bool) -> None:
        self._host, self.client = host, Client(host, self._hear, reads_content=reads_content)
        self._missed: dict[str, tuple[Chat, str]] = {}
        self._catching_up: dict[str, asyncio.Task[None]] = {}
        self._in_hand = self._newest = 0
        self._has_resumed = self._has_begun = False

    async def listen(self, token: str) -> None:
        connections = self._host.connect_to(self._host.base_url or Route.BASE)
        client = self.client
        self._missed = {chat.id: (chat, last) for chat, last in await self._host.last_heard()}
        try:
            async with (
                aiohttp.ClientSession(connector=connections) as downloads,
                asyncio.TaskGroup() as self._tasks,
            ):
                self._reader = Reader(client, downloads)
                with explained():
                    await client.login(token)
                    await client.connect(reconnect=False)
                raise connector.NetworkError("Discord has closed the connection.")
        except ExceptionGroup as group:
            raise group.exceptions[0] from group.exceptions[0].__cause__
        finally:
            if client.ws and client.ws.open:
                await client.ws.close(_KEEPS_THE_SESSION)
            await client.close()

    def _hear(self, event: str, *args: Any) -> None:
        """If the library begins a new session by itself, all starts over, to catch up first."""
        if event == "connect" and self._has_begun:
            raise connector.NetworkError("Discord has ended the session. A new one is starting.")
        if event == "connect":
            self._has_begun = True
            self._tasks.create_task(self._begin())
        elif event == "resumed":
            self._has_resumed = True
        elif args and (incoming := self._reader.read(event, args[0])):
            self._in_hand += 1
            if isinstance(incoming, Said):
                self._newest = max(self._newest, int(incoming.id))
            self._tasks.create_task(self._take(incoming))

    async def _drain(self, last: dict[str, Any]) -> None:
        """It also has the first message of a new DM, which no history would be asked for."""
        with suppress(ReconnectWebSocket, connector.NetworkError), explained():
            async with asyncio.timeout(_RESUMES_WITHIN_SECONDS):
                socket = await DiscordWebSocket.from_client(
                    self.client,
                    resume=True,
                    session=last["id"],
                    sequence=last["sequence"],
                    gateway=URL(last["gateway"]),
                )
                try:
                    while not self._has_resumed:
                        await socket.poll_event()
                finally:
                    await socket.close(_KEEPS_THE_SESSION)

    async def _keep_saving(self) -> None:
        """How far the session has got, whenever all that it has brought is stored."""
        while True:
            await asyncio.sleep(_SAVED_EVERY_SECONDS)
            if not self._in_hand and (socket := self.client.ws):
                await self._save_place(socket.sequence)

    async def _save_place(self, sequence: int | None) -> None:
        socket = self.client.ws
        place = {"id": socket.session_id, "sequence": sequence}
        place |= {"gateway": str(socket.gateway), "of": self.client.own_id}
        if socket.session_id and place != self._host.state.get("session"):
            self._host.state["session"] = place
            await self._host.save()

    async def _begin(self) -> None:
        assert self.client.user
        if (last := self._host.state.get("session")) and last["of"] == self.client.own_id:
            await self._drain(last)
        else:
            await self._save_place(_OF_READY)
        await self._host.connected(self.client.own_id, self.client.user.name)
        self._tasks.create_task(self._keep_saving())
        for chat_id in list(self._missed):
            await self._catch_up(chat_id)
        if self._host.is_catching_up:
            await self._close_the_past()

    async def _close_the_past(self) -> None:
        """Neither the last session nor the history up to now is read again."""
        while self._in_hand:  # noqa: ASYNC110
            await asyncio.sleep(_SAVED_EVERY_SECONDS / 10)
        await self._save_place(self.client.ws.sequence)
        now = discord.utils.time_snowflake(discord.utils.utcnow())
        self._host.state["history_from"] = max(now, self._newest)
        await self._host.caught_up()

    async def _take(self, incoming: Incoming) -> None:
        await self._catch_up(incoming.chat.id)
        await self._host.take(incoming)
        self._in_hand -= 1

    async def _catch_up(self, chat_id: str) -> None:
        if missed := self._missed.pop(chat_id, None):
            self._catching_up[chat_id] = self._tasks.create_task(self._read_history(*missed))
        if task := self._catching_up.get(chat_id):
            await task

    async def _read_history(self, chat: Chat, last: str) -> None:
        with suppress(connector.RefusedError, connector.NoPermissionError), explained(chat):
            channel: Any = self.client.get_channel(int(chat.id))
            channel = channel or (
                await self.client.fetch_channel(int(chat.id))
                if chat.is_group
                else self.client.get_partial_messageable(int(chat.id))
            )
            after = discord.Object(max(int(last), self._host.state.get("history_from", 0)))
            async for message in channel.history(after=after, limit=1000):
                self._newest = max(self._newest, message.id)
                if said := self._reader.said(message, chat_of(channel) if chat.is_group else chat):
                    await self._host.take(said)
