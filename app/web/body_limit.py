"""A limit on the size of request bodies, whether or not they declare it."""

import math
import re

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MEGABYTE = 1024 * 1024

_USUAL_LIMIT = MEGABYTE
_LARGER_LIMITS = {
    r"/v1/personas/[^/]+/conversations/[^/]+/history/file": 8192 * MEGABYTE,
    r"/v1/personas/import": 2048 * MEGABYTE,
    r"/v1/(personas(/[^/]+/(image|album|definition))?|souls/\w+)": 32 * MEGABYTE,
    r"/v1/personas/[^/]+/conversations/[^/]+/history|/v1/chat/completions": 32 * MEGABYTE,
    r"/v1/(personas/[^/]+/conversations|rooms)/[^/]+/attachments": 25 * MEGABYTE,
}


class LimitBodies:
    def __init__(self, app: ASGIApp, archive_limit_mb: int | None) -> None:
        self._app = app
        # An export has no limit, so by default a restore has none.
        archive_limit = archive_limit_mb * MEGABYTE if archive_limit_mb else math.inf
        self._limits = _LARGER_LIMITS | {"/v1/personas/restore": archive_limit}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared = next((value for name, value in scope["headers"] if name == b"content-length"), 0)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if scope["method"] != "GET":
                self._check(scope["path"], int(declared))
            message = await receive()
            received += len(message.get("body", b""))
            self._check(scope["path"], received)
            return message

        return await self._app(scope, receive_within_limit, send)

    def _check(self, path: str, size: int) -> None:
        if size <= _USUAL_LIMIT:
            return
        limits = (limit for route, limit in self._limits.items() if re.fullmatch(route, path))
        if size > (limit := next(limits, _USUAL_LIMIT)):
            # FastAPI lets only this class out of its body reader unchanged.
            raise HTTPException(
                413, f"The body is over this route's limit of {limit // MEGABYTE} MB"
            )
