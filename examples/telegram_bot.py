"""Puts a persona on Telegram. Each user has a conversation, and one stream serves them all.

pip install ./client python-telegram-bot
TELEGRAM_TOKEN=... python examples/telegram_bot.py mira
"""

import argparse
import asyncio
import logging
import os
import sqlite3
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from offhours_client import ApiError, Offhours, OffhoursError, UnreachableError
from offhours_client.conversations import ConversationClient
from offhours_client.personas import PersonaClient
from offhours_client.types import Event, NewAttachment
from telegram import Bot, Message, ReactionTypeEmoji, ReplyParameters, Update
from telegram.error import Forbidden, NetworkError, RetryAfter, TelegramError
from telegram.ext import Application, TypeHandler

PREFIX = "telegram:"
UPDATES = ["message", "edited_message", "message_reaction"]
LONGEST_TEXT = 2048  # Telegram takes 4,096 UTF-16 units, and a character may need two.
REFRESH_SECONDS = 4  # Telegram shows the indicator for five.
RETRY_SECONDS = 3
NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Links:
    """Which Telegram message is which of Offhours's, and which events have been relayed."""

    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.execute(
            "CREATE TABLE IF NOT EXISTS links (chat, theirs, ours, UNIQUE (chat, theirs))"
        )
        self.db.execute("CREATE INDEX IF NOT EXISTS by_ours ON links (ours)")
        self.db.execute("CREATE TABLE IF NOT EXISTS relayed (chat PRIMARY KEY, event)")

    def add(self, chat: int, theirs: int, ours: str) -> None:
        self.db.execute("REPLACE INTO links VALUES (?, ?, ?)", (chat, theirs, ours))

    def ours(self, chat: int, theirs: int) -> str | None:
        query = "SELECT max(ours) FROM links WHERE chat = ? AND theirs = ?"
        return self.db.execute(query, (chat, theirs)).fetchone()[0]

    def theirs(self, ours: str | None) -> list[int]:
        return [
            row[0] for row in self.db.execute("SELECT theirs FROM links WHERE ours = ?", [ours])
        ]

    def is_relayed(self, chat: int, event: Event) -> bool:
        query = "SELECT 1 FROM relayed WHERE chat = ? AND event >= ?"
        return bool(self.db.execute(query, (chat, event["id"])).fetchone())

    def note_relayed(self, chat: int, event: Event) -> None:
        self.db.execute("REPLACE INTO relayed VALUES (?, ?)", (chat, event["id"]))

    def forget(self, chat: int) -> None:
        self.db.execute("DELETE FROM links WHERE chat = ?", [chat])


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
            case "message.received" if (data["external_id"] or "").isdecimal():
                self.links.add(chat, int(data["external_id"]), data["id"])
            case "message.sent":
                for sent in await self.say(chat, data["text"], data["reply_to"]):
                    self.links.add(chat, sent.message_id, data["id"])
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
            case "notice":
                await self.say(chat, f"[Notice] {data['text']}")
            case "turn.failed" if not data.get("retry_at"):
                await self.say(chat, "[Notice] The reply failed. Write again to retry.")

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


class FromTelegram:
    def __init__(self, persona: PersonaClient, links: Links, out: ToTelegram) -> None:
        self.persona, self.links, self.out = persona, links, out
        self.in_order: dict[int, asyncio.Lock] = {}

    async def take(self, update: Update, _context: object) -> None:
        if not update.effective_chat or update.effective_chat.type != "private":
            return
        chat_id = update.effective_chat.id
        async with self.in_order.setdefault(chat_id, asyncio.Lock()):
            while True:
                try:
                    return await self.pass_on(update, chat_id)
                except UnreachableError:
                    await asyncio.sleep(RETRY_SECONDS)
                except ApiError as error:
                    return await self.explain(chat_id, error)

    async def pass_on(self, update: Update, chat_id: int) -> None:
        chat = self.persona.conversation(f"{PREFIX}{chat_id}")
        if edit := update.edited_message:
            if ours := self.links.ours(chat_id, edit.message_id):
                await chat.edit(ours, edit.text or edit.caption or "")
        elif reacted := update.message_reaction:
            emoji = [
                one.emoji for one in reacted.new_reaction if isinstance(one, ReactionTypeEmoji)
            ]
            if ours := self.links.ours(chat_id, reacted.message_id):
                await chat.react(ours, emoji[-1] if emoji else None)
        elif message := update.message:
            await self.send(chat, message)

    async def send(self, chat: ConversationClient, message: Message) -> None:
        text = message.text or message.caption or (message.sticker and message.sticker.emoji)
        if not (files := await self.files_of(chat, message)) and not text:
            await self.out.say(message.chat_id, "[Notice] Send text, a photo or a voice note.")
            return
        quoted = message.reply_to_message
        reply_to = quoted and self.links.ours(message.chat_id, quoted.message_id)
        # With Telegram's id, a message that comes twice is answered once.
        send = partial(chat.send, text, external_id=str(message.message_id), attachments=files)
        try:
            result = await send(reply_to=reply_to)
        except ApiError as error:
            if error.code != "message_not_found":
                raise
            result = await send()
        self.links.add(message.chat_id, message.message_id, result["message"]["id"])

    async def files_of(self, chat: ConversationClient, message: Message) -> list[NewAttachment]:
        photo = message.photo[-1] if message.photo else None
        if not (sent := photo or message.voice or message.audio or message.document):
            return []
        try:
            content = bytes(await (await sent.get_file()).download_as_bytearray())
        except TelegramError:  # She is told that something came that she cannot open.
            return [{"kind": "audio" if message.voice or message.audio else "image"}]
        return [await chat.upload(content)]

    async def explain(self, chat_id: int, error: ApiError) -> None:
        # A message past the rate limit still gets its crisis notice.
        for notice in error.details["notices"] if error.status == 429 and error.details else ():
            await self.out.say(chat_id, f"[Notice] {notice['text']}")
        if error.status not in (404, 410):
            await self.out.say(chat_id, f"[Notice] Not delivered: {error}")


def chat_of(event: Event, persona_id: str) -> int | None:
    before, _, chat_id = (event["conversation_id"] or "").partition(PREFIX)
    is_ours = event["persona_id"] == persona_id and not before and chat_id.isdecimal()
    return int(chat_id) if is_ours else None


async def main(persona_id: str, cursor: Path, after: int | None, token: str, api: str) -> None:
    builder = Application.builder().token(token).concurrent_updates(True)
    telegram = builder.base_url(f"{api}/bot").base_file_url(f"{api}/file/bot").build()
    assert telegram.updater
    async with Offhours() as server, telegram:
        await (persona := server.persona(persona_id)).get()
        links = Links(cursor.with_suffix(".links"))
        out = ToTelegram(telegram.bot, links, cursor)
        telegram.add_handler(TypeHandler(Update, FromTelegram(persona, links, out).take))

        events = server.events(after)
        first = await anext(events)  # Connect first, so that no reply can come too early.
        await telegram.updater.start_polling(allowed_updates=UPDATES)
        await telegram.start()
        try:
            async with asyncio.TaskGroup() as tasks:
                out.take(first, None, tasks)
                async for event in events:
                    if event["type"] == "stream.reset":
                        links.db.execute("DELETE FROM relayed")
                    out.take(event, chat_of(event, persona_id), tasks)
        finally:
            await telegram.updater.stop()
            await telegram.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Put a persona on Telegram.")
    parser.add_argument("persona")
    parser.add_argument("--cursor", type=Path, default=Path("telegram.cursor"))
    parser.add_argument("--api", default="https://api.telegram.org", help="the Bot API server")
    args = parser.parse_args()
    if not (token := os.environ.get("TELEGRAM_TOKEN")):
        parser.error("set TELEGRAM_TOKEN to the token from @BotFather")
    after = int(args.cursor.read_text()) if args.cursor.exists() else None
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(main(args.persona, args.cursor, after, token, args.api))
    except OffhoursError as error:
        raise SystemExit(str(error)) from None
