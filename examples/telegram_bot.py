"""Puts a persona on Telegram. Each user has a conversation, and one stream serves them all.

pip install ./client python-telegram-bot
TELEGRAM_TOKEN=... python examples/telegram_bot.py mira
"""

import argparse
import asyncio
import os
from contextlib import suppress
from pathlib import Path

from offhours_client import Offhours, OffhoursError
from telegram import Update
from telegram.ext import Application, TypeHandler
from telegram_relay.incoming import FromTelegram
from telegram_relay.links import Links, chat_of
from telegram_relay.outgoing import ToTelegram

UPDATES = ["message", "edited_message", "message_reaction"]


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
