"""Telling what a file is by its contents, and finding the exports in a zip."""

import re
from pathlib import PurePosixPath
from typing import IO
from zipfile import ZipInfo
from zoneinfo import ZoneInfo

from app.imports.formats import documents, sillytavern
from app.imports.formats.records import Entries, Source
from app.imports.formats.whatsapp import reading as whatsapp
from app.imports.schemas import DateOrder
from app.kit.errors import InvalidError, TooLargeError
from app.kit.json_files import open_text
from app.kit.zips import BOUNDED_METHODS, DAMAGE, open_zip

_MOST_TEXT = 2 * 1024**3
_START = 64 * 1024
_JSON = re.compile(r"\{|\[\s*[{\]]")


class Export:
    def __init__(self, file: IO[bytes], zone: ZoneInfo, date_order: DateOrder | None) -> None:
        self._file, self._zone, self._date_order = file, zone, date_order
        self.unread: list[str] = []
        """Why each file failed that showed no sign of being an export."""

    def entries(self) -> Entries:
        is_zip, size = self._file.read(2) == b"PK", self._file.seek(0, 2)
        self._file.seek(0)
        if is_zip:
            yield from self._read_zip()
        else:
            _check_size(size)
            yield from self._read("The file", self._file)

    def _read_zip(self) -> Entries:
        try:
            with open_zip(self._file, "export_too_large") as archive:
                members = sorted(filter(_may_be_export, archive.infolist()), key=_path_of)
                _check_size(sum(member.file_size for member in members))
                for member in members:
                    if member.compress_type not in BOUNDED_METHODS:
                        message = "The zip must use Deflate or no compression."
                        raise InvalidError("invalid_export", message)
                    with archive.open(member) as file:
                        yield from self._read(str(_path_of(member))[-200:], file)
        except DAMAGE:
            raise InvalidError("invalid_export", "The zip is damaged or encrypted.") from None

    def _read(self, name: str, file: IO[bytes]) -> Entries:
        """A chat's attachments lie beside it, and one of those may be any text or JSON."""
        source, has_entries = Source(name, open_text(file), self._zone, self._date_order), False
        try:
            for entry in _read_any(source):
                has_entries = True
                yield entry
        except InvalidError as error:
            if has_entries:
                raise
            self.unread.append(error.message)


def _read_any(source: Source) -> Entries:
    try:
        start = source.text.read(_START).lstrip("\ufeff \t\r\n")
        source.text.seek(0)
        if sillytavern.FIRST_LINE.match(start):
            yield from sillytavern.read(source)
        else:
            yield from (documents.read if _JSON.match(start) else whatsapp.read)(source)
    except UnicodeError:
        raise InvalidError("invalid_export", f"{source.name} is not text.") from None


def _path_of(member: ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))


def _may_be_export(member: ZipInfo) -> bool:
    """macOS adds a hidden twin of each file, with the same ending."""
    path = _path_of(member)
    return path.suffix.lower() in (".txt", ".json", ".jsonl") and not path.name.startswith("._")


def _check_size(size: int) -> None:
    if size > _MOST_TEXT:
        message = f"The export has over {_MOST_TEXT >> 30} GB of text. Export fewer chats."
        raise TooLargeError("export_too_large", message)
