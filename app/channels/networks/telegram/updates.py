"""Reading Telegram's updates."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from hashlib import blake2b

import telegram
from telegram.constants import ChatMemberStatus

from app.channels import connector
from app.channels.connector import Chat, File, Incoming, Said, User

_GONE = (ChatMemberStatus.LEFT, ChatMemberStatus.BANNED)


class Reader:
    def __init__(self, bot: telegram.Bot, download: Callable[[str], Awaitable[bytes]]) -> None:
        self._bot, self._download = bot, download

    def read(self, update: telegram.Update) -> Iterator[Incoming]:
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
            id_ = id_in(self._bot, where, reacted.message_id)
            yield connector.Reacted(chat, user, id_, emoji[-1] if emoji else None)
        elif message and (gone := message.left_chat_member):
            yield connector.Left(chat, User(str(gone.id)))
        elif message and not (sender.is_bot and message.sender_chat is None):
            id_, text = (
                id_in(self._bot, where, message.message_id),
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
            reply_to=id_in(self._bot, message.chat, quoted.message_id) if quoted else None,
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


def id_in(bot: telegram.Bot, chat: telegram.Chat, message_id: int) -> str:
    return f"{message_id}:{bot.id}" if chat.type == "group" else str(message_id)


def _unique_id(message: telegram.Message) -> str:
    attached = message.photo[-1] if message.photo else message.effective_attachment
    return getattr(attached, "file_unique_id", "")
