import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from offhours_client.types import Event
from telegram import Bot, Message, ReplyParameters
from telegram.error import Forbidden, NetworkError, RetryAfter, TelegramError

from telegram_relay.links import Links

LONGEST_TEXT = 2048  # Telegram takes 4,096 UTF-16 units, and a character may need two.
REFRESH_SECONDS = 4  # Telegram shows the indicator for five.
RETRY_SECONDS = 3
NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class ToTelegram:
    """Each chat has its own queue, so one that Telegram slows down holds up no other."""

    def __init__(self, bot: Bot, links: Links, cursor: Path) -> None:
        self.bot, self.links, self.cursor = bot, links, cursor
        self.queues: dict[int, deque[Event]] = {}
        self.typing: dict[int, asyncio.Task[None]] = {}
        self.last_id = 0

    def take(self, event: Event, chat: int | None, tasks: asyncio.TaskGroup) -> None:
        self.last_id = event["id"]
        if chat is not None and not self.links.is_relayed(chat, event):
            if chat not in self.queues:
                tasks.create_task(self.drain(chat, self.queues.setdefault(chat, deque())))
            self.queues[chat].append(event)
        self.save_cursor()

    async def drain(self, chat: int, queue: deque[Event]) -> None:
        while queue:
            await self.relay(chat, queue[0])
            self.links.note_relayed(chat, queue.popleft())
        del self.queues[chat]
        self.save_cursor()

    def save_cursor(self) -> None:
        done = min((queue[0]["id"] - 1 for queue in self.queues.values()), default=self.last_id)
        draft = self.cursor.with_name(self.cursor.name + ".new")
        draft.write_text(str(done))
        draft.replace(self.cursor)

    async def relay(self, chat: int, event: Event) -> None:
        kind, data = event["type"], event["data"]
        ends_typing = kind.startswith(("typing", "message.sent", "turn."))
        if ends_typing and (task := self.typing.pop(chat, None)):
            task.cancel()
        match kind:
            case "typing":
                span = datetime.fromisoformat(data["until"]) - datetime.fromisoformat(event["at"])
                self.typing[chat] = asyncio.create_task(self.type(chat, span.total_seconds()))
            case "message.sent":
                for sent in await self.say(chat, data["text"], data["reply_to"]):
                    self.links.add(chat, sent.message_id, data["id"])
            case "notice":
                await self.say(chat, f"[Notice] {data['text']}")
            case "turn.failed" if not data.get("retry_at"):
                await self.say(chat, "[Notice] The reply failed. Write again to retry.")
            case _:
                await self.mirror(chat, kind, data)

    async def mirror(self, chat: int, kind: str, data: dict[str, Any]) -> None:
        match kind:
            case "message.received" if (data["external_id"] or "").isdecimal():
                self.links.add(chat, int(data["external_id"]), data["id"])
            case "message.reacted" if data["by"] == "persona":
                # Telegram takes only some emoji, and spells a heart without its selector.
                emoji = data["emoji"] and data["emoji"].replace("\ufe0f", "")
                for theirs in self.links.theirs(data["id"]):
                    await self.call(self.bot.set_message_reaction, chat, theirs, emoji)
            case "message.deleted":
                for theirs in self.links.theirs(data["id"]):
                    await self.call(self.bot.delete_message, chat, theirs)
            case "conversation.erased":
                self.links.forget(chat)

    async def type(self, chat: int, seconds: float) -> None:
        for _ in range(int(seconds // REFRESH_SECONDS) + 1):
            with suppress(TelegramError):
                await self.bot.send_chat_action(chat, "typing")
            await asyncio.sleep(REFRESH_SECONDS)

    async def say(self, chat: int, text: str, quoting: str | None = None) -> list[Message]:
        quoted = self.links.theirs(quoting)[:1]
        quote = ReplyParameters(quoted[0], allow_sending_without_reply=True) if quoted else None
        send = partial(self.bot.send_message, reply_parameters=quote)
        parts = (text[at : at + LONGEST_TEXT] for at in range(0, len(text), LONGEST_TEXT))
        return [sent for part in parts if (sent := await self.call(send, chat, part))]

    async def call(self, method: Callable[..., Awaitable[Any]], chat: int, *more: Any) -> Any:
        """Telegram cannot tell a repeat, so a call that may have reached it is not made again."""
        while True:
            try:
                return await method(chat, *more)
            except RetryAfter as error:
                pause = error.retry_after
                await asyncio.sleep(
                    pause.total_seconds() if isinstance(pause, timedelta) else pause
                )
            except (Forbidden, NetworkError) as error:
                if not isinstance(error.__cause__, NEVER_LEFT):
                    logging.warning("Telegram did not confirm a call for %s: %s", chat, error)
                    return None
                await asyncio.sleep(RETRY_SECONDS)
