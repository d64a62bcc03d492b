"""Discord, through its gateway.

A gateway sends nothing again by itself. So after a break, once a new session has begun, the last
one is resumed for what it has kept, and each recent chat's history is read from the last message
that was taken. Read any sooner, those would leave a gap before the new session.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import aiohttp
import discord
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from discord.http import Route
from yarl import URL

from app.channels import connector
from app.channels.connector import Abilities, Chat, Connector, File, Host, Incoming, Said, User
from app.conversations.message_schemas import AttachmentKind
from app.schedules.schemas import Mode

_KEEPS_THE_SESSION, _OF_READY = 4000, 1
_RESUMES_WITHIN_SECONDS, _SAVED_EVERY_SECONDS = 15, 0.5
_LONGEST_STATUS = 128
_STATUS = {"online": discord.Status.online, "do_not_disturb": discord.Status.dnd}
_KINDS: dict[str, AttachmentKind] = {"image": "image", "audio": "audio"}
_CANNOT_WRITE_TO_USER, _NO_MUTUAL_SERVER, _UNKNOWN_CHANNEL = 50007, 50278, 10003
_NOT_AUTHENTICATED, _INTENT_NOT_ALLOWED = 4004, 4014

_BAD_TOKEN = (
    "Discord does not accept the token. In its Developer Portal, open the application, then Bot,"
    " and choose Reset Token."
)
_NO_CONTENT = (
    "In servers she reads only what mentions her. In Discord's Developer Portal, open the"
    " application, then Bot, and turn on Message Content Intent. Then connect the channel again."
)


class _NoContentIntentError(connector.NetworkError):
    pass


class _Client(discord.Client):
    """It passes on what it hears, and reaches the channel's own API, which the library cannot."""

    def __init__(self, owner: "Discord", *, reads_content: bool) -> None:
        wanted = discord.Intents(
            guilds=True, messages=True, reactions=True, message_content=reads_content
        )
        self._owner, self._api = owner, owner.host.base_url
        super().__init__(
            intents=wanted,
            max_messages=None,
            allowed_mentions=discord.AllowedMentions.none(),
            connector=owner.host.connect_to(self._api or Route.BASE),
        )
        if self._api:
            self.http.request = partial(self._request, self.http.request)  # type: ignore[method-assign]
            self.http.ws_connect = partial(self._connect, self.http.ws_connect)  # type: ignore[method-assign]

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        self._owner.hear(event, *args)

    async def _request(self, request: Any, route: Route, **more: Any) -> Any:
        base = URL(str(self._api))
        base = base if base.path.strip("/") else base.with_path(URL(Route.BASE).path)
        route.url = route.url.replace(Route.BASE, str(base), 1)
        return await request(route, **more)

    async def _connect(self, connect: Any, url: str, **more: Any) -> Any:
        if URL(url).host == DiscordWebSocket.DEFAULT_GATEWAY.host:
            own = (await self.http.request(Route("GET", "/gateway/bot")))["url"]
            url = str(URL(own).with_query(URL(url).query))
        return await connect(url, **more)


class Discord(Connector):
    abilities = Abilities(longest_text=2000, typing_seconds=8, has_presence=True)

    def __init__(self, host: Host, token: str) -> None:
        super().__init__(host, token)
        self._missed: dict[str, tuple[Chat, str]] = {}
        self._catching_up: dict[str, asyncio.Task[None]] = {}
        self._in_hand = self._newest = 0
        self._has_resumed = self._has_begun = False

    @staticmethod
    def length_of(text: str) -> int:
        return Connector.length_of(_as_text(text))

    async def listen(self) -> None:
        try:
            await self.host.warn("content", None)
            await self._listen(reads_content=True)
        except _NoContentIntentError:
            await self.host.warn("content", _NO_CONTENT)
            await self._listen(reads_content=False)

    async def send(
        self, chat: Chat, text: str, key: str, reply_to: str | None, *, is_notice: bool
    ) -> str:
        quote = reply_to and discord.MessageReference(
            message_id=int(reply_to), channel_id=int(chat.id), fail_if_not_exists=False
        )
        more: dict[str, Any] = {"reference": quote} if quote else {}
        with _explained(chat):
            return str((await self._channel(chat).send(_as_text(text), nonce=key, **more)).id)

    async def edit(self, chat: Chat, id_: str, text: str, key: str) -> None:
        with _explained(chat):
            await self._message(chat, id_).edit(content=_as_text(text))

    async def delete(self, chat: Chat, id_: str) -> None:
        with _explained(chat):
            await self._client.http.delete_message(chat.id, id_)

    async def react(self, chat: Chat, id_: str, emoji: str, key: str) -> str:
        try:
            with _explained(chat):
                await self._client.http.add_reaction(chat.id, id_, emoji)
        except connector.NoPermissionError:
            raise connector.RefusedError("She may not react here.") from None
        return emoji

    async def unreact(self, chat: Chat, id_: str, reaction: str) -> None:
        with _explained(chat):
            await self._client.http.remove_own_reaction(chat.id, id_, reaction)

    async def show_typing(self, chat: Chat) -> None:
        with _explained(chat):
            await self._client.http.send_typing(chat.id)

    async def set_presence(self, mode: Mode, doing: str | None) -> None:
        """Asleep she is idle, since an invisible bot looks broken and shows no status."""
        activity = discord.CustomActivity(doing[:_LONGEST_STATUS]) if doing else None
        with _explained():
            await self._client.change_presence(
                status=_STATUS.get(mode, discord.Status.idle), activity=activity
            )

    def hear(self, event: str, *args: Any) -> None:
        """If the library begins a new session by itself, all starts over, to catch up first."""
        if event == "connect" and self._has_begun:
            raise connector.NetworkError("Discord has ended the session. A new one is starting.")
        if event == "connect":
            self._has_begun = True
            self._tasks.create_task(self._begin())
        elif event == "resumed":
            self._has_resumed = True
        elif args and (incoming := self._read(event, args[0])):
            self._in_hand += 1
            self._tasks.create_task(self._take(incoming))

    async def _listen(self, *, reads_content: bool) -> None:
        connections = self.host.connect_to(self.host.base_url or Route.BASE)
        self._client = client = _Client(self, reads_content=reads_content)
        self._missed = {chat.id: (chat, last) for chat, last in await self.host.last_heard()}
        try:
            async with (
                aiohttp.ClientSession(connector=connections) as self._downloads,
                asyncio.TaskGroup() as self._tasks,
            ):
                with _explained():
                    await client.login(self.token)
                    await client.connect(reconnect=False)
                raise connector.NetworkError("Discord has closed the connection.")
        except ExceptionGroup as group:
            raise group.exceptions[0] from group.exceptions[0].__cause__
        finally:
            if client.ws and client.ws.open:
                await client.ws.close(_KEEPS_THE_SESSION)
            await client.close()

    async def _drain(self, last: dict[str, Any]) -> None:
        """It also has the first message of a new DM, which no history would be asked for."""
        with suppress(ReconnectWebSocket, connector.NetworkError), _explained():
            async with asyncio.timeout(_RESUMES_WITHIN_SECONDS):
                socket = await DiscordWebSocket.from_client(
                    self._client,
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
            if not self._in_hand and (socket := self._client.ws):
                await self._save_place(socket.sequence)

    async def _save_place(self, sequence: int | None) -> None:
        socket = self._client.ws
        place = {"id": socket.session_id, "sequence": sequence}
        place |= {"gateway": str(socket.gateway), "of": self._own_id}
        if socket.session_id and place != self.host.state.get("session"):
            self.host.state["session"] = place
            await self.host.save()

    async def _begin(self) -> None:
        assert self._client.user
        if (last := self.host.state.get("session")) and last["of"] == self._own_id:
            await self._drain(last)
        else:
            await self._save_place(_OF_READY)
        await self.host.connected(self._own_id, self._client.user.name)
        self._tasks.create_task(self._keep_saving())
        for chat_id in list(self._missed):
            await self._catch_up(chat_id)
        if self.host.is_catching_up:
            await self._close_the_past()

    async def _close_the_past(self) -> None:
        """Neither the last session nor the history up to now is read again."""
        while self._in_hand:  # noqa: ASYNC110
            await asyncio.sleep(_SAVED_EVERY_SECONDS / 10)
        await self._save_place(self._client.ws.sequence)
        now = discord.utils.time_snowflake(discord.utils.utcnow())
        self.host.state["history_from"] = max(now, self._newest)
        await self.host.caught_up()

    async def _take(self, incoming: Incoming) -> None:
        await self._catch_up(incoming.chat.id)
        await self.host.take(incoming)
        self._in_hand -= 1

    async def _catch_up(self, chat_id: str) -> None:
        if missed := self._missed.pop(chat_id, None):
            self._catching_up[chat_id] = self._tasks.create_task(self._read_history(*missed))
        if task := self._catching_up.get(chat_id):
            await task

    async def _read_history(self, chat: Chat, last: str) -> None:
        with suppress(connector.RefusedError, connector.NoPermissionError), _explained(chat):
            channel: Any = self._client.get_channel(int(chat.id))
            channel = channel or (
                await self._client.fetch_channel(int(chat.id))
                if chat.is_group
                else self._channel(chat)
            )
            after = discord.Object(max(int(last), self.host.state.get("history_from", 0)))
            async for message in channel.history(after=after, limit=1000):
                if said := self._said(message, _chat_of(channel) if chat.is_group else chat):
                    await self.host.take(said)

    def _read(self, event: str, heard: Any) -> Incoming | None:
        match event:
            case "message":
                return self._said(heard, _chat_of(heard.channel))
            case "raw_message_edit" if said := self._said(
                heard.message, _chat_of(heard.message.channel)
            ):
                # Discord also sends one when it adds a link's preview.
                return (
                    connector.Edited(said.chat, said.user, said.id, said.text)
                    if heard.message.edited_at
                    else None
                )
            case "raw_message_delete":
                return connector.Deleted(self._chat_in(heard), None, str(heard.message_id))
            case "raw_reaction_add" | "raw_reaction_remove" if str(heard.user_id) != self._own_id:
                user = User(str(heard.user_id), heard.member and heard.member.display_name)
                emoji = str(heard.emoji) if event == "raw_reaction_add" else None
                return connector.Reacted(self._chat_in(heard), user, str(heard.message_id), emoji)
        return None

    def _said(self, message: discord.Message, chat: Chat) -> Said | None:
        self._newest = max(self._newest, message.id)
        if message.author.bot or message.is_system():
            return None
        text, quoted = message.content, message.reference and message.reference.message_id
        for one in message.mentions:
            text = text.replace(f"<@!{one.id}>", one.mention).replace(
                one.mention, f"@{one.display_name}"
            )
        files = [
            File(
                _KINDS.get((one.content_type or "").partition("/")[0]),
                partial(self._download, one.url),
            )
            for one in message.attachments
        ]
        return Said(
            chat,
            User(str(message.author.id), message.author.display_name),
            str(message.id),
            text or " ".join(f":{sticker.name}:" for sticker in message.stickers),
            files,
            reply_to=str(quoted) if quoted else None,
            mentions=[str(one.id) for one in message.mentions] + _bots_by_role(message),
        )

    async def _download(self, url: str) -> bytes:
        with _explained():
            async with self._downloads.get(url) as response:
                return await connector.read_file(response)

    def _chat_in(self, raw: Any) -> Chat:
        if channel := self._client.get_channel(raw.channel_id):
            return _chat_of(channel)
        return Chat(str(raw.channel_id), bool(raw.guild_id), within=(str(raw.guild_id),))

    def _channel(self, chat: Chat) -> discord.PartialMessageable:
        return self._client.get_partial_messageable(int(chat.id))

    def _message(self, chat: Chat, id_: str) -> discord.PartialMessage:
        return self._channel(chat).get_partial_message(int(id_))

    @property
    def _own_id(self) -> str:
        return str(self._client.user and self._client.user.id)


def _chat_of(channel: Any) -> Chat:
    if isinstance(channel, discord.DMChannel):
        return Chat(str(channel.id), is_group=False)
    server = getattr(channel, "guild_id", None) or (channel.guild and channel.guild.id)
    within = (str(id_) for id_ in (server, getattr(channel, "parent_id", None)) if id_)
    return Chat(str(channel.id), True, getattr(channel, "name", ""), tuple(within))


def _bots_by_role(message: discord.Message) -> list[str]:
    """A bot has a role of its own name, which people pick by mistake when they mention it."""
    return [
        str(role.tags.bot_id) for role in message.role_mentions if role.tags and role.tags.bot_id
    ]


def _as_text(text: str) -> str:
    return discord.utils.escape_markdown(text)


@contextmanager
def _explained(chat: Chat | None = None) -> Iterator[None]:
    try:
        yield
    except (discord.DiscordException, aiohttp.ClientError, OSError, RuntimeError) as error:
        raise _fault_for(error, chat) from error


def _fault_for(error: Exception, chat: Chat | None) -> connector.NetworkError:
    status, code = getattr(error, "status", 0), getattr(error, "code", 0)
    closed_with = code if isinstance(error, discord.ConnectionClosed) else None
    if closed_with == _INTENT_NOT_ALLOWED:
        return _NoContentIntentError(_NO_CONTENT)
    if (
        isinstance(error, discord.LoginFailure)
        or status == 401
        or closed_with == _NOT_AUTHENTICATED
    ):
        return connector.TokenError(_BAD_TOKEN)
    if not isinstance(error, discord.HTTPException) or status == 429 or status >= 500 or not chat:
        return connector.NetworkError("Discord cannot be reached. It is being tried again.")
    if code in (_CANNOT_WRITE_TO_USER, _NO_MUTUAL_SERVER, _UNKNOWN_CHANNEL):
        return connector.ChatGoneError("She is blocked, or the chat is gone.")
    if status == 403:
        return connector.NoPermissionError(
            f"She lacks a permission in the channel {chat.id}. Give her View Channel, Send Messages"
            " and Read Message History there."
        )
    return connector.RefusedError("Discord has refused it.")


CONNECTOR = Discord
