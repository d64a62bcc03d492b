"""Reading what the library has heard."""

from functools import partial
from typing import Any

import aiohttp
import discord

from app.channels import connector
from app.channels.connector import Chat, File, Incoming, Said, User
from app.channels.networks.discord.client import Client
from app.channels.networks.discord.faults import explained
from app.conversations.message_schemas import AttachmentKind

_KINDS: dict[str, AttachmentKind] = {"image": "image", "audio": "audio"}


class Reader:
    def __init__(self, client: Client, downloads: aiohttp.ClientSession) -> None:
        self._client, self._downloads = client, downloads

    def read(self, event: str, heard: Any) -> Incoming | None:
        match event:
            case "message":
                return self.said(heard, chat_of(heard.channel))
            case "raw_message_edit" if said := self.said(
                heard.message, chat_of(heard.message.channel)
            ):
                # Discord also sends one when it adds a link's preview.
                return (
                    connector.Edited(said.chat, said.user, said.id, said.text)
                    if heard.message.edited_at
                    else None
                )
            case "raw_message_delete":
                return connector.Deleted(self._chat_in(heard), None, str(heard.message_id))
            case "raw_reaction_add" | "raw_reaction_remove" if (
                str(heard.user_id) != self._client.own_id
            ):
                user = User(str(heard.user_id), heard.member and heard.member.display_name)
                emoji = str(heard.emoji) if event == "raw_reaction_add" else None
                return connector.Reacted(self._chat_in(heard), user, str(heard.message_id), emoji)
        return None

    def said(self, message: discord.Message, chat: Chat) -> Said | None:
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
        with explained():
            async with self._downloads.get(url) as response:
                return await connector.read_file(response)

    def _chat_in(self, raw: Any) -> Chat:
        if channel := self._client.get_channel(raw.channel_id):
            return chat_of(channel)
        return Chat(str(raw.channel_id), bool(raw.guild_id), within=(str(raw.guild_id),))


def chat_of(channel: Any) -> Chat:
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
