"""Telegram Desktop's `result.json`."""

from typing import Any

from pydantic import Field

from app.imports.formats.records import Record, Said, Source, Speaker, Time


class _Entity(Record):
    text: str = ""


class _Message(Record):
    id: str | None = None
    type: str
    date: Time | None = None
    date_unixtime: Time | None = None
    sender: str | None = Field(None, alias="from")
    from_id: str | None = None
    text: str | list[str | _Entity] | None = None
    sticker_emoji: str | None = None
    forwarded_from: str | None = None


def read_message(source: Source, value: Any, place: str) -> Said | None:
    message = source.read_as(_Message, value, place)
    if message.type == "service":
        return None
    if not (at := message.date_unixtime or message.date):
        raise source.fault(place, "`date` is missing")
    parts = message.text if isinstance(message.text, list) else [message.text or ""]
    text = "".join(part if isinstance(part, str) else part.text for part in parts)
    if text and message.forwarded_from:
        text = f"(forwarded from {message.forwarded_from}) {text}"
    name = message.sender or "Deleted Account"
    speaker = Speaker(message.from_id or name, name)
    return Said(speaker, source.placed(at), text or message.sticker_emoji or "", message.id)
