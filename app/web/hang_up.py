"""Cutting the connection of a reader that was dropped part-way through a response."""

import asyncio
import socket
import struct
from contextlib import suppress

from starlette.types import ASGIApp, Receive, Scope, Send

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class HangUpUnfinished:
    """uvicorn would first wait to send what it holds, which a stalled reader never lets it do."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)
        # ASGI has no way to abort. uvicorn's own `receive` is a method of the exchange.
        exchange = getattr(receive, "__self__", None)
        if scope["type"] != "http" or exchange is None:
            return
        if exchange.response_started and not (exchange.response_complete or exchange.disconnected):
            with suppress(OSError, AttributeError):
                connection = exchange.transport.get_extra_info("socket")
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            exchange.transport.abort()
            # Once uvicorn has heard of the loss, it logs no error for the unfinished response.
            await asyncio.sleep(0)
