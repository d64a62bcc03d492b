"""Bodies that may be too large to hold in memory."""

import asyncio
import errno
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import IO

from fastapi import Request

from app.kit.errors import DiskFullError


@asynccontextmanager
async def temporary_files() -> AsyncIterator[ExitStack]:
    """The files that are entered on the stack are deleted at the end."""
    files = ExitStack()
    try:
        try:
            yield files
        finally:
            # Deleting a large file takes a while.
            await asyncio.to_thread(files.close)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        message = "The server has no room for this file. Free some space, or set TMPDIR there."
        raise DiskFullError("disk_full", message) from error


async def save_body(request: Request, files: ExitStack) -> IO[bytes]:
    file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    async for chunk in request.stream():
        await asyncio.to_thread(file.write, chunk)
    file.seek(0)
    return file
