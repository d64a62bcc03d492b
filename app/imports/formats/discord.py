"""DiscordChatExporter's JSON."""

from typing import Any

from pydantic import Field

from app.imports.formats.records import Record, Said, Source, Speaker, Time

# The exporter makes up the content of other types. It gives a number for one that it has no name
# for: 20 and 23 are a bot's answers to commands.
_WRITTEN = {"Default", "Reply", "ChatInputCommand", "ContextMenuCommand", "0", "19", "20", "23"}


class _Author(Record):
    id: str | None = None
    name: str
    nickname: str | None = None


class _Forwarded(Record):
    content: str | None = None


class _Message(Record):
    id: str | None = None
    type: str = "Default"
    timestamp: Time
    content: str | None = None
    author: _Author
    forwarded: _Forwarded | None = Field(None, alias="forwardedMessage")


def read_message(source: Source, value: Any, place: str) -> Said | None:
    message = source.read_as(_Message, value, place)
    if message.type not in _WRITTEN:
        return None
    author, text = message.author, message.content or ""
    if message.forwarded and message.forwarded.content:
        text += f"\n(forwarded) {message.forwarded.content}"
    speaker = Speaker(author.id or author.name, author.nickname or author.name, author.name)
    return Said(speaker, source.placed(message.timestamp), text, message.id)
