import asyncio
from datetime import timedelta
from math import ceil
from typing import Any

import aiohttp
import telegram
from telegram.constants import ChatMemberStatus, ReactionEmoji

from app.channels import connector
from app.channels.connector import Abilities, Chat, Connector, Photo, VoiceNote
from app.channels.networks.telegram.faults import explained
from app.channels.networks.telegram.requests import REQUEST_SECONDS, Requests
from app.channels.networks.telegram.updates import Reader, id_in

_API = "https://api.telegram.org"
_UPDATES = ("message", "edited_message", "message_reaction", "my_chat_member")
_POLL_SECONDS, _PAGE = 25, 100
_REACTIONS = {one.value.replace("\ufe0f", ""): one.value for one in ReactionEmoji}
_REACTIONS |= {"😂": "🤣"}

_PRIVACY_MODE = (
    "In groups she hears only commands and replies to her. Send /setprivacy to @BotFather, choose"
    " Disable, and add her to the group again. Or make her an admin of it."
)


class Telegram(Connector):
    """A forum's topic is a chat of its own, whose id is the group's and the topic's."""

    abilities = Abilities(
        longest_text=4096,
        typing_seconds=4,
        has_presence=False,
        seconds_between=1 / 30,
        seconds_between_in_a_dm=1,
        seconds_between_in_a_group=3,
    )

    async def listen(self) -> None:
        self._api = self.host.base_url or _API
        timeout = aiohttp.ClientTimeout(total=_POLL_SECONDS + REQUEST_SECONDS, sock_connect=10)
        connections = self.host.connect_to(self._api)
        async with aiohttp.ClientSession(connector=connections, timeout=timeout) as self._session:
            requests = Requests(self._session)
            self._bot: telegram.Bot = telegram.Bot(
                self.token, f"{self._api}/bot", request=requests, get_updates_request=requests
            )
            bot = self._bot
            with explained():
                await bot.initialize()
                await bot.delete_webhook()
            await self.host.connected(str(bot.id), f"@{bot.username.lower()}")
            await self._poll()

    async def send(
        self, chat: Chat, text: str, key: str, reply_to: str | None, *, is_notice: bool
    ) -> str:
        with explained(chat):
            sent = await self._bot.send_message(text=text, **_address(chat), **_quote(reply_to))
        return id_in(self._bot, sent.chat, sent.message_id)

    async def send_file(
        self, chat: Chat, file: Photo | VoiceNote, key: str, reply_to: str | None
    ) -> str:
        more: dict[str, Any] = {"filename": file.name} | _address(chat) | _quote(reply_to)
        if isinstance(file, Photo):
            with explained(chat, "send photos"):
                sent = await self._bot.send_photo(photo=file.content, **more)
        else:
            duration = timedelta(seconds=ceil(file.seconds))
            with explained(chat, "send voice messages"):
                sent = await self._bot.send_voice(voice=file.content, duration=duration, **more)
        return id_in(self._bot, sent.chat, sent.message_id)

    async def edit(self, chat: Chat, id_: str, text: str, key: str) -> None:
        with explained(chat):
            await self._bot.edit_message_text(text, _number(chat.id), _number(id_))

    async def delete(self, chat: Chat, id_: str) -> None:
        with explained(chat):
            await self._bot.delete_message(_number(chat.id), _number(id_))

    async def react(self, chat: Chat, id_: str, emoji: str, key: str) -> str:
        if not (allowed := _REACTIONS.get(emoji.replace("\ufe0f", ""))):
            raise connector.RefusedError("Telegram has no such reaction.")
        with explained(chat):
            await self._bot.set_message_reaction(_number(chat.id), _number(id_), allowed)
        return str(allowed)

    async def unreact(self, chat: Chat, id_: str, reaction: str) -> None:
        with explained(chat):
            await self._bot.set_message_reaction(_number(chat.id), _number(id_), [])

    async def show_typing(self, chat: Chat) -> None:
        with explained(chat):
            await self._bot.send_chat_action(action="typing", **_address(chat))

    async def _poll(self) -> None:
        """Asking for the next updates tells Telegram that the last have arrived."""
        reader, offset, has_had_all = Reader(self._bot, self._download), None, False
        while True:
            seconds = 0 if self.host.is_catching_up else _POLL_SECONDS
            with explained():
                updates = await self._bot.get_updates(
                    offset, _PAGE, seconds, allowed_updates=_UPDATES
                )
            if has_had_all or not updates:
                await self.host.caught_up()
            has_had_all = len(updates) < _PAGE
            found = [one for update in updates for one in reader.read(update)]
            async with asyncio.TaskGroup() as chats:
                for incoming in found:
                    chats.create_task(self.host.take(incoming))
            if not self._bot.can_read_all_group_messages:
                await self._look_at_groups(updates)
            offset = updates[-1].update_id + 1 if updates else offset

    async def _look_at_groups(self, updates: tuple[telegram.Update, ...]) -> None:
        for change in filter(None, (update.my_chat_member for update in updates)):
            if change.chat.type != "private":
                is_deaf = change.new_chat_member.status == ChatMemberStatus.MEMBER
                await self.host.warn(
                    f"privacy {change.chat.id}", _PRIVACY_MODE if is_deaf else None
                )

    async def _download(self, file_id: str) -> bytes:
        """The library would read a path of this machine, if the server named one."""
        with explained():
            path = (await self._bot.do_api_request("getFile", {"file_id": file_id})).get(
                "file_path"
            )
            async with self._session.get(f"{self._api}/file/bot{self.token}/{path}") as response:
                return await connector.read_file(response)


def _number(id_: str) -> int:
    return int(id_.partition(":")[0])


def _address(chat: Chat) -> dict[str, Any]:
    topic = chat.id.partition(":")[2]
    return {"chat_id": _number(chat.id), "message_thread_id": int(topic) if topic else None}


def _quote(id_: str | None) -> dict[str, Any]:
    quote = id_ and telegram.ReplyParameters(_number(id_), allow_sending_without_reply=True)
    return {"reply_parameters": quote}


CONNECTOR = Telegram
