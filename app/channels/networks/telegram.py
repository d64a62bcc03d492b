"""Telegram, by long polling."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from hashlib import blake2b
from typing import Any

import aiohttp
import telegram
from telegram import error as faults
from telegram.constants import ChatMemberStatus, ReactionEmoji
from telegram.request import BaseRequest, RequestData

from app.channels import connector
from app.channels.connector import Abilities, Chat, Connector, File, Incoming, Said, User

_API = "https://api.telegram.org"
_UPDATES = ("message", "edited_message", "message_reaction", "my_chat_member")
_POLL_SECONDS, _REQUEST_SECONDS, _PAGE = 25, 30, 100
_GONE = (ChatMemberStatus.LEFT, ChatMemberStatus.BANNED)
_REACTIONS = {one.value.replace("\ufe0f", ""): one.value for one in ReactionEmoji}
_REACTIONS |= {"😂": "🤣"}

_BAD_TOKEN = "Telegram does not accept the token. Get a new one from @BotFather with /token."
_POLLED_ELSEWHERE = "Another program is reading this bot's updates. Stop it."
_PRIVACY_MODE = (
    "In groups she hears only commands and replies to her. Send /setprivacy to @BotFather, choose"
    " Disable, and add her to the group again. Or make her an admin of it."
)


class _Requests(BaseRequest):
    """The library's own would reach any address."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    @property
    def read_timeout(self) -> float:
        return _REQUEST_SECONDS

    async def initialize(self) -> None:
        """The connector opens and closes the session."""

    async def shutdown(self) -> None:
        """The connector opens and closes the session."""

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        form = request_data.json_parameters if request_data else None
        async with self._session.request(method, url, data=form, allow_redirects=False) as response:
            return response.status, await response.read()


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
        timeout = aiohttp.ClientTimeout(total=_POLL_SECONDS + _REQUEST_SECONDS, sock_connect=10)
        connections = self.host.connect_to(self._api)
        async with aiohttp.ClientSession(connector=connections, timeout=timeout) as self._session:
            requests = _Requests(self._session)
            self._bot: telegram.Bot = telegram.Bot(
                self.token, f"{self._api}/bot", request=requests, get_updates_request=requests
            )
            bot = self._bot
            with _explained():
                await bot.initialize()
                await bot.delete_webhook()
            await self.host.connected(str(bot.id), f"@{bot.username.lower()}")
            await self._poll()

    async def send(
        self, chat: Chat, text: str, key: str, reply_to: str | None, *, is_notice: bool
    ) -> str:
        quote = (
            telegram.ReplyParameters(_number(reply_to), allow_sending_without_reply=True)
            if reply_to
            else None
        )
        with _explained(chat):
            sent = await self._bot.send_message(text=text, reply_parameters=quote, **_address(chat))
        return self._id_in(sent.chat, sent.message_id)

    async def edit(self, chat: Chat, id_: str, text: str, key: str) -> None:
        with _explained(chat):
            await self._bot.edit_message_text(text, _number(chat.id), _number(id_))

    async def delete(self, chat: Chat, id_: str) -> None:
        with _explained(chat):
            await self._bot.delete_message(_number(chat.id), _number(id_))

    async def react(self, chat: Chat, id_: str, emoji: str, key: str) -> str:
        if not (allowed := _REACTIONS.get(emoji.replace("\ufe0f", ""))):
            raise connector.RefusedError("Telegram has no such reaction.")
        with _explained(chat):
            await self._bot.set_message_reaction(_number(chat.id), _number(id_), allowed)
        return str(allowed)

    async def unreact(self, chat: Chat, id_: str, reaction: str) -> None:
        with _explained(chat):
            await self._bot.set_message_reaction(_number(chat.id), _number(id_), [])

    async def show_typing(self, chat: Chat) -> None:
        with _explained(chat):
            await self._bot.send_chat_action(action="typing", **_address(chat))

    async def _poll(self) -> None:
        """Asking for the next updates tells Telegram that the last have arrived."""
        offset, has_had_all = None, False
        while True:
            seconds = 0 if self.host.is_catching_up else _POLL_SECONDS
            with _explained():
                updates = await self._bot.get_updates(
                    offset, _PAGE, seconds, allowed_updates=_UPDATES
                )
            if has_had_all or not updates:
                await self.host.caught_up()
            has_had_all = len(updates) < _PAGE
            found = [one for update in updates for one in self._read(update)]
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

    def _read(self, update: telegram.Update) -> Iterator[Incoming]:
        where, sender = update.effective_chat, update.effective_user
        if where is None or sender is None or where.type == "channel":
            return
        message, user = update.effective_message, User(str(sender.id), sender.full_name)
        topic = f":{message.message_thread_id}" if message and message.is_topic_message else ""
        chat = Chat(
            f"{where.id}{topic}", where.type != "private", where.title or "", (str(where.id),)
        )
        if change := update.my_chat_member:
            if change.new_chat_member.status in _GONE:
                yield connector.Left(chat)
            elif not chat.is_group:
                yield connector.Unblocked(chat, user)
        elif reacted := update.message_reaction:
            emoji = [
                one.emoji
                for one in reacted.new_reaction
                if isinstance(one, telegram.ReactionTypeEmoji)
            ]
            id_ = self._id_in(where, reacted.message_id)
            yield connector.Reacted(chat, user, id_, emoji[-1] if emoji else None)
        elif message and (gone := message.left_chat_member):
            yield connector.Left(chat, User(str(gone.id)))
        elif message and not (sender.is_bot and message.sender_chat is None):
            id_, text = (
                self._id_in(where, message.message_id),
                message.text or message.caption or "",
            )
            if update.edited_message:
                yield connector.Edited(chat, user, id_, text)
            else:
                yield self._said(Said(chat, user, id_, text), message)

    def _said(self, said: Said, message: telegram.Message) -> Said:
        entities = message.parse_entities() | message.parse_caption_entities()
        mentions = [
            str(entity.user.id) if entity.user else words.lower()
            for entity, words in entities.items()
            if entity.type in ("mention", "text_mention")
        ]
        quoted = message.reply_to_message
        if quoted and quoted.from_user and not quoted.forum_topic_created:
            mentions.append(str(quoted.from_user.id))
        sticker = (message.sticker.emoji or "🙂") if message.sticker else ""
        # In a basic group each bot has its own ids for messages.
        content = blake2b(f"{said.text} {_unique_id(message)}".encode(), digest_size=8).hexdigest()
        return replace(
            said,
            text=said.text or sticker,
            files=[] if sticker else [*self._files(message)],
            reply_to=self._id_in(message.chat, quoted.message_id) if quoted else None,
            mentions=mentions,
            shared_id=f"{message.date.timestamp():.0f}:{content}"
            if message.chat.type == "group"
            else None,
        )

    def _files(self, message: telegram.Message) -> Iterator[File]:
        document = None if message.animation else message.document
        media_type = (document and document.mime_type) or ""
        if picture := (message.photo and message.photo[-1]) or (
            media_type.startswith("image/") and document
        ):
            yield File("image", partial(self._download, picture.file_id))
        elif (
            sound := message.voice
            or message.audio
            or (media_type.startswith("audio/") and document)
        ):
            yield File("audio", partial(self._download, sound.file_id))
        elif message.effective_attachment:
            yield File(None, partial(self._download, ""))

    async def _download(self, file_id: str) -> bytes:
        """The library would read a path of this machine, if the server named one."""
        with _explained():
            path = (await self._bot.do_api_request("getFile", {"file_id": file_id})).get(
                "file_path"
            )
            async with self._session.get(f"{self._api}/file/bot{self.token}/{path}") as response:
                return await connector.read_file(response)

    def _id_in(self, chat: telegram.Chat, message_id: int) -> str:
        return f"{message_id}:{self._bot.id}" if chat.type == "group" else str(message_id)


def _number(id_: str) -> int:
    return int(id_.partition(":")[0])


def _address(chat: Chat) -> dict[str, Any]:
    topic = chat.id.partition(":")[2]
    return {"chat_id": _number(chat.id), "message_thread_id": int(topic) if topic else None}


def _unique_id(message: telegram.Message) -> str:
    attached = message.photo[-1] if message.photo else message.effective_attachment
    return getattr(attached, "file_unique_id", "")


@contextmanager
def _explained(chat: Chat | None = None) -> Iterator[None]:
    """The library's own errors may have the token in them."""
    try:
        yield
    except (faults.InvalidToken, faults.EndPointNotFound):
        raise connector.TokenError(_BAD_TOKEN) from None
    except faults.RetryAfter as error:
        wait = error.retry_after
        seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
        raise connector.NetworkError("Telegram asks for a pause.", seconds) from None
    except faults.Conflict:
        raise connector.NetworkError(_POLLED_ELSEWHERE, 1) from None
    except (faults.Forbidden, faults.ChatMigrated):
        raise connector.ChatGoneError("She is blocked, or no longer in the chat.") from None
    except faults.BadRequest as error:
        if chat and "rights" in error.message.lower():
            reason = f"She may not write in the group {chat.id}. Ask its admin to allow that."
            raise connector.NoPermissionError(reason) from None
        raise connector.RefusedError("Telegram has refused it.") from None
    except (faults.TelegramError, aiohttp.ClientError, OSError, RuntimeError) as error:
        raise connector.NetworkError(
            "Telegram cannot be reached. It is being tried again."
        ) from error


CONNECTOR = Telegram
