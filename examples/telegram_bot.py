"""Puts a persona on Telegram. Each user has a conversation, and one stream serves them all.

pip install ./client python-telegram-bot
TELEGRAM_TOKEN=... python examples/telegram_bot.py mira
"""

import argparse
import asyncio
import logging
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from offhours_client import ApiError, Offhours, OffhoursError, UnreachableError
from offhours_client.personas import PersonaClient
from offhours_client.types import Event
from telegram import Bot, Update
from telegram.error import BadRequest, Forbidden, NetworkError, RetryAfter, TelegramError
from telegram.ext import Application, MessageHandler, filters

PREFIX = "telegram:"
LONGEST_TEXT = 2048  # Telegram takes 4,096 UTF-16 units, and a character may need two.
REFRESH_SECONDS = 4  # Telegram shows the indicator for five.
RETRY_SECONDS = 3


class Relay:
    def __init__(self, bot: Bot, persona: PersonaClient) -> None:
        self.bot, self.persona = bot, persona
        self.typing: dict[int, asyncio.Task[None]] = {}

    async def from_telegram(self, update: Update, _context: object) -> None:
        message = update.message
        assert message and message.text
        chat = self.persona.conversation(f"{PREFIX}{message.chat_id}")
        while True:
            try:
                # With Telegram's id, a message that comes twice is answered once.
                await chat.send(message.text, external_id=str(message.message_id))
                return None
            except UnreachableError:
                await asyncio.sleep(RETRY_SECONDS)
            except ApiError as error:
                # A message past the rate limit still gets its crisis notice.
                for notice in (
                    error.details["notices"] if error.status == 429 and error.details else ()
                ):
                    await self.say(message.chat_id, f"[Notice] {notice['text']}")
                return await self.say(message.chat_id, f"[Notice] Not delivered: {error}")

    async def to_telegram(self, chat_id: int, event: Event) -> None:
        kind, data = event["type"], event["data"]
        ends_typing = kind.startswith(("typing", "message.sent", "turn."))
        if ends_typing and (task := self.typing.pop(chat_id, None)):
            task.cancel()
        match kind:
            case "typing":
                span = datetime.fromisoformat(data["until"]) - datetime.fromisoformat(event["at"])
                self.typing[chat_id] = asyncio.create_task(self.type(chat_id, span.total_seconds()))
            case "message.sent":
                await self.say(chat_id, data["text"])
            case "notice":
                await self.say(chat_id, f"[Notice] {data['text']}")
            case "turn.failed" if not data.get("retry_at"):
                await self.say(chat_id, "[Notice] The reply failed. Write again to retry.")

    async def type(self, chat_id: int, seconds: float) -> None:
        for _ in range(int(seconds // REFRESH_SECONDS) + 1):
            with suppress(TelegramError):
                await self.bot.send_chat_action(chat_id, "typing")
            await asyncio.sleep(REFRESH_SECONDS)

    async def say(self, chat_id: int, text: str) -> None:
        while text:
            try:
                await self.bot.send_message(chat_id, text[:LONGEST_TEXT])
                text = text[LONGEST_TEXT:]
            except (Forbidden, BadRequest) as error:  # Such as a user who has blocked the bot.
                logging.warning("Nothing sent to %s: %s", chat_id, error)
                return
            except (NetworkError, RetryAfter):
                await asyncio.sleep(RETRY_SECONDS)


def load(cursor: Path) -> int | None:
    return int(cursor.read_text()) if cursor.exists() else None


def save(cursor: Path, event: Event) -> None:
    draft = cursor.with_name(cursor.name + ".new")
    draft.write_text(str(event["id"]))
    draft.replace(cursor)


async def main(persona_id: str, cursor: Path, token: str, api: str) -> None:
    telegram = Application.builder().token(token).base_url(f"{api}/bot").build()
    assert telegram.updater
    async with Offhours() as server, telegram:
        relay = Relay(telegram.bot, server.persona(persona_id))
        await relay.persona.get()
        private_texts = filters.UpdateType.MESSAGE & filters.ChatType.PRIVATE & filters.TEXT
        telegram.add_handler(MessageHandler(private_texts, relay.from_telegram))

        events = server.events(load(cursor))
        save(cursor, await anext(events))  # Connect first, so that no reply can come too early.
        await telegram.updater.start_polling()
        await telegram.start()
        try:
            async for event in events:
                conversation = event["conversation_id"] or ""
                chat_id = conversation.removeprefix(PREFIX)
                is_ours = event["persona_id"] == persona_id and conversation.startswith(PREFIX)
                if is_ours and chat_id.isdecimal():
                    await relay.to_telegram(int(chat_id), event)
                save(cursor, event)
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
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(main(args.persona, args.cursor, token, args.api))
    except OffhoursError as error:
        raise SystemExit(str(error)) from None
