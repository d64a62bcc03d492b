"""SillyTavern's `.jsonl`: a line about the chat, and then one for each message."""

import json
import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator

from app.imports.formats.records import Chat, Entries, Record, Said, Source, Speaker, Time
from app.kit.json_files import parse_json
from app.text.strings import clean_json

FIRST_LINE = re.compile(r'\{.*?(?<!\\)"(?:chat_metadata|character_name|is_user)"\s*:')

_AS_IN_FILE_NAMES = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?"
)
_IN_WORDS = re.compile(r"([A-Za-z]{3})[a-z]* (\d\d?), (\d{4}),? (\d\d?:\d\d)\s?([APap][Mm])")


def _read_own_spellings(value: Any) -> Any:
    if isinstance(value, str) and (match := _AS_IN_FILE_NAMES.fullmatch(value.strip())):
        year, month, day, hour, minute, second, milliseconds = map(int, match.groups("0"))
        return datetime(year, month, day, hour, minute, second, milliseconds * 1000)  # noqa: DTZ001
    if isinstance(value, str) and (match := _IN_WORDS.fullmatch(value.strip())):
        return datetime.strptime(" ".join(match.groups()), "%b %d %Y %I:%M %p")  # noqa: DTZ007
    return value or None


_Date = Annotated[Time | None, BeforeValidator(_read_own_spellings)]


class _Line(Record):
    name: str | None = None
    is_user: bool | None = None
    is_system: bool | None = None
    """Also set on a message that the user has hidden from the character."""
    mes: str | None = None
    send_date: _Date = None
    create_date: _Date = None
    extra: dict[str, Any] | None = None


def read(source: Source) -> Entries:
    chat, at = Chat("sillytavern", source.name, source.name), None
    for number, text in source.lines():
        if not text.strip():
            continue
        line = source.read_as(_Line, _parse(source, text, place := f"line {number}"), place)
        given = line.send_date or line.create_date
        at = source.placed(given, at) if given else at
        if line.mes is None:
            continue
        if line.is_system or (line.extra or {}).get("type") == "narrator":
            yield chat, None
        elif at is None:
            raise source.fault(place, "`send_date` is missing")
        else:
            name = line.name or ("User" if line.is_user else "Character")
            speaker = Speaker(name, name, role="user" if line.is_user else "persona")
            yield chat, Said(speaker, at, line.mes)


def _parse(source: Source, text: str, place: str) -> Any:
    try:
        return clean_json(parse_json(text, strict=False))
    except (ValueError, RecursionError) as error:
        cause = f": {error.msg}" if isinstance(error, json.JSONDecodeError) else ""
        raise source.fault(place, f"it is not JSON{cause}") from None
