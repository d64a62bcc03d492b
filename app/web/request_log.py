"""One log line for each request, with no query string, header or body in it."""

import time

import structlog
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.kit.errors import OffhoursError
from app.web.errors import error_response

log = structlog.get_logger()

_PROBES = ("/healthz", "/readyz")


class LogRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        answered = False

        async def send_and_log(message: Message) -> None:
            nonlocal answered
            await send(message)
            if message["type"] == "http.response.start":
                answered = True
                _log_request(scope, message["status"], time.perf_counter() - started)

        try:
            return await self._app(scope, receive, send_and_log)
        except Exception:
            log.exception("request.failed", route=_route(scope))
            if not answered:
                error = OffhoursError("internal_error", "Internal error. See the server's log.")
                await error_response(error, scope["path"])(scope, receive, send_and_log)


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    write = log.debug if scope["path"] in _PROBES and status == 200 else log.info
    milliseconds = round(seconds * 1000, 1)
    write("request", method=scope["method"], route=_route(scope), status=status, ms=milliseconds)


def _route(scope: Scope) -> str | None:
    """The path's template: the path itself can name a user or a topic."""
    return getattr(scope.get("route"), "path", None)
