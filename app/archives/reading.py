"""Reading an archive of any size in little memory. `ArchiveReader.read` blocks.

Its long lists are checked item by item, and set aside on disk until they are written.
"""

import asyncio
import pickle
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from decimal import Decimal
from typing import IO, Any, Generic, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter

from app.archives import schemas
from app.kit.errors import InvalidError
from app.kit.json_files import open_text
from app.kit.json_streams import Token, stream_json
from app.web.bodies import validate_body

Item = TypeVar("Item")

_BATCH_ITEMS = 200
_BATCH_BYTES = 2_000_000
_ARCHIVE = TypeAdapter(schemas.Archive)


class DiskList(Generic[Item]):
    """A list in a temporary file, which nobody else can open."""

    def __init__(self, shape: type[Item], file: IO[bytes]) -> None:
        self.shape, self._file = TypeAdapter(shape), file

    def add(self, owner: int, item: Item) -> None:
        pickle.dump((owner, item), self._file)

    async def batches(self) -> AsyncIterator[list[tuple[int, Item]]]:
        end, batch = self._file.seek(0, 2), []
        start = self._file.seek(0)
        while start < end:
            batch.append(pickle.load(self._file))
            place = self._file.tell()
            if place == end or len(batch) == _BATCH_ITEMS or place - start > _BATCH_BYTES:
                yield batch
                start, batch = place, []
                await asyncio.sleep(0)


class ArchiveReader:
    archive: schemas.Archive
    """With its lists empty."""

    def __init__(self, closing: ExitStack) -> None:
        def on_disk(shape: type[Item]) -> DiskList[Item]:
            return DiskList(shape, closing.enter_context(tempfile.TemporaryFile()))

        self.facts = on_disk(schemas.ArchivedFact)
        self.topics = on_disk(schemas.ArchivedTopic)
        self.people = on_disk(schemas.ArchivedPerson)
        self.conversations = on_disk(schemas.ArchivedConversation)
        self.attachments = on_disk(schemas.ArchivedFile)
        self.album = on_disk(schemas.ArchivedPicture)
        self.turns = on_disk(schemas.ArchivedTurn)
        """Each with the place of its conversation, whose id may come after it in the file."""
        self._first_fault: RequestValidationError | None = None

    def read(self, file: IO[bytes]) -> None:
        with stream_json(open_text(file), "The archive") as stream:
            assert stream.first
            self._tokens = stream.tokens
            document = self._value(stream.first, ())
        _check_format(document)
        self.archive = validate_body(_ARCHIVE, document)
        if self._first_fault:
            raise self._first_fault

    def _value(self, token: Token, path: tuple[Any, ...]) -> Any:
        kind, value = token
        if kind not in ("start_map", "start_array"):
            return float(value) if isinstance(value, Decimal) else value
        if len(path) > schemas.DEEPEST + 4:
            raise InvalidError("invalid_archive", "The archive is nested too deeply.")
        if kind == "start_map":
            keys = (key for _, key in iter(self._tokens.__next__, ("end_map", None)))
            return {key: self._value(next(self._tokens), (*path, key)) for key in keys}
        firsts = enumerate(iter(self._tokens.__next__, ("end_array", None)))
        items = (self._value(first, (*path, place)) for place, first in firsts)
        match path:
            case (
                "facts" | "topics" | "people" | "conversations" | "attachments" | "album" as name,
            ):
                return self._set_aside(getattr(self, name), items, path)
            case ("conversations", int(owner), "turns"):
                return self._set_aside(self.turns, items, path, owner)
        return list(items)

    def _set_aside(
        self, target: DiskList[Any], items: Iterator[Any], path: tuple[Any, ...], owner: int = 0
    ) -> list[Any]:
        for place, item in enumerate(items):
            try:
                if not self._first_fault:
                    target.add(owner, validate_body(target.shape, item, *path, place))
            except RequestValidationError as fault:
                # It may turn out to be of a newer version, which is the better thing to say.
                self._first_fault = fault
        return []


def _check_format(document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != schemas.FORMAT:
        message = f"This is not an archive: `format` is not {schemas.FORMAT}."
        raise InvalidError("invalid_archive", message)
    if isinstance(version := document.get("version"), int) and version > schemas.VERSION:
        message = f"The archive is of version {version}, from a newer Offhours. Upgrade this one."
        raise InvalidError("invalid_archive", message)
