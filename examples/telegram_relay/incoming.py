import asyncio
from functools import partial

from offhours_client import ApiError, UnreachableError
from offhours_client.conversations import ConversationClient
from offhours_client.personas import PersonaClient
from offhours_client.types import NewAttachment
from telegram import Message, ReactionTypeEmoji, Update
from telegram.error import TelegramError

from telegram_relay.links import PREFIX, Links
from telegram_relay.outgoing import RETRY_SECONDS, ToTelegram


class FromTelegram:
    def __init__(self, persona: PersonaClient, links: Links, out: ToTelegram) -> None:
        self.persona, self.links, self.out = persona, links, out
        self.in_order: dict[int, asyncio.Lock] = {}

    async def take(self, update: Update, _context: object) -> None:
        if not update.effective_chat or update.effective_chat.type != "private":
            return None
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
