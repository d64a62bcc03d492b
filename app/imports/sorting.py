"""From an export to batches of messages, oldest first, each with an id of its own. It blocks.

The messages wait in a temporary SQLite database, which sorts any number in little memory.
"""

import errno
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import blake2b
from itertools import islice
from typing import IO
from unicodedata import normalize

from pydantic_core import to_json

from app.conversations.message_schemas import Role
from app.imports.choosing import choose
from app.imports.formats.files import Export
from app.imports.formats.records import (
    MOST_MESSAGES,
    Chat,
    Speaker,
    let_the_loop_run,
    too_many_messages,
)
from app.imports.models import ID_PREFIX, Pending
from app.imports.schemas import ImportOptions
from app.kit.errors import InvalidError
from app.kit.fields import MAX_TEXT_LENGTH
from app.text.strings import clean

_BATCH = 200
_BATCH_CHARACTERS = 100_000
_MOST_WARNINGS = 10

_TABLES = """
    CREATE TABLE said (chat INT, speaker INT, at REAL, key BLOB, has_id INT, text TEXT);
    CREATE TABLE chosen (chat INTEGER PRIMARY KEY);
"""
# Where a format has no ids, equal messages in one minute are told apart by their number.
_IN_ORDER = """
    SELECT said.chat, speaker, at, key, has_id, text, number FROM (
        SELECT rowid AS place, row_number() OVER (PARTITION BY chat, key ORDER BY rowid) AS number
        FROM said WHERE chat IN chosen
    ) JOIN said ON said.rowid = place ORDER BY at, place
"""
_Row = tuple[int, int, float, bytes, bool, str]


@dataclass
class Sorted:
    chat: Chat
    """The first of those that were chosen."""
    warnings: list[str]
    left_out: int
    total: int = 0
    first_sent_at: datetime | None = None
    last_sent_at: datetime | None = None


def sort(export: Export, options: ImportOptions, batches: IO[bytes]) -> Sorted:
    """Each batch is written as a line: how many came before it, and its JSON."""
    try:
        with closing(sqlite3.connect("")) as database:
            return _Sorter(database).sort(export, options, batches)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
            raise OSError(errno.ENOSPC, str(error)) from error
        raise


class _Sorter:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._chats: dict[Chat, int] = {}
        self._speakers: dict[Speaker, int] = {}
        self._voices: dict[Chat, Counter[Speaker]] = defaultdict(Counter)
        self._wordless: Counter[Chat] = Counter()

    def sort(self, export: Export, options: ImportOptions, batches: IO[bytes]) -> Sorted:
        self._database.executescript(_TABLES)
        rows = self._rows(export)
        while (
            self._database.executemany(
                "INSERT INTO said VALUES (?, ?, ?, ?, ?, ?)", islice(rows, _BATCH)
            ).rowcount
            > 0
        ):
            let_the_loop_run()
        if not self._voices:
            raise _no_messages(export)
        chats, roles = choose(self._voices, options)
        others = (n for chat in chats for one, n in self._voices[chat].items() if one not in roles)
        found = Sorted(
            chats[0],
            [f"Not imported: {cause}" for cause in export.unread[:_MOST_WARNINGS]],
            left_out=sum(others) + sum(self._wordless[chat] for chat in chats),
        )
        for batch in _in_batches(self._messages(chats, roles)):
            batches.write(b"%d %b\n" % (found.total, to_json(batch)))
            found.total += len(batch)
            found.first_sent_at = found.first_sent_at or batch[0].sent_at
            found.last_sent_at = batch[-1].sent_at
            let_the_loop_run()
        return found

    def _rows(self, export: Export) -> Iterator[_Row]:
        for count, (chat, said) in enumerate(export.entries()):
            if count == MOST_MESSAGES:
                raise too_many_messages()
            if not (said and (text := clean(said.text).replace("\r\n", "\n").strip())):
                self._wordless[chat] += 1
                continue
            self._voices[chat][said.speaker] += 1
            place = self._chats.setdefault(chat, len(self._chats))
            speaker = self._speakers.setdefault(said.speaker, len(self._speakers))
            # A contact's new name, another `timezone` or an editor's spacing changes no key.
            key = said.id or f"{said.at:%Y-%m-%d %H:%M} {normalize('NFC', ' '.join(text.split()))}"
            for start in range(0, len(text), MAX_TEXT_LENGTH):
                part, at = text[start : start + MAX_TEXT_LENGTH], said.at.timestamp()
                yield place, speaker, at, _digest(f"{start} {key}"), bool(said.id), part

    def _messages(self, chosen: list[Chat], roles: dict[Speaker, Role]) -> Iterator[Pending]:
        places = [(self._chats[chat],) for chat in chosen]
        self._database.executemany("INSERT INTO chosen VALUES (?)", places)
        chats, speakers = [*self._chats], [*self._speakers]
        minute, repeats = 0.0, Counter[tuple[int, str, int]]()
        for place, speaker, at, key, has_id, text, number in self._database.execute(_IN_ORDER):
            if not (role := roles.get(speakers[speaker])) or not text.strip():
                continue
            if at // 60 != minute:
                minute, repeats = at // 60, Counter()
            chat = chats[place]
            # Only Telegram uses the same ids again in another chat.
            owner = chat.id if has_id and chat.format == "telegram" else ""
            name = _digest(f"{owner} {key.hex()} {number}").hex()
            repeats[same := (place, role, hash(text))] += 1
            sent_at = datetime.fromtimestamp(at, UTC)
            external_id = f"{ID_PREFIX}{chat.format}:{name}"
            yield Pending(external_id, role, text, sent_at, repeats[same], bool(has_id))


def _in_batches(messages: Iterator[Pending]) -> Iterator[list[Pending]]:
    batch, size = list[Pending](), 0
    for message in messages:
        batch.append(message)
        if (size := size + len(message.text)) > _BATCH_CHARACTERS or len(batch) == _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=16).digest()


def _no_messages(export: Export) -> InvalidError:
    known = (
        "Exports can be from WhatsApp, Telegram (as JSON), DiscordChatExporter (as JSON),"
        " SillyTavern or ChatGPT, zipped or not."
    )
    causes = export.unread[:1] or ["The file holds no messages that can be read."]
    return InvalidError("invalid_export", " ".join([*causes, known]))
