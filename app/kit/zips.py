"""Opening a zip that a caller has sent."""

import zipfile
import zlib
from typing import IO, Any

from app.kit.errors import TooLargeError

DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)
"""What zipfile raises for one that is damaged or encrypted."""
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""zipfile bounds what it inflates only for these."""

# About 100,000 files. zipfile needs several times as much memory to list them.
_LARGEST_LISTING = 8 * 1024 * 1024


def open_zip(file: IO[bytes], code_if_too_large: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(_ShortReads(file, code_if_too_large))


class _ShortReads:
    """zipfile reads the list of a zip's files in one piece, however long the zip says it is."""

    def __init__(self, file: IO[bytes], code: str) -> None:
        self._file, self._code = file, code

    def read(self, size: int = -1) -> bytes:
        if size > _LARGEST_LISTING:
            message = "The zip lists too many files. The limit is about 100,000."
            raise TooLargeError(self._code, message)
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
