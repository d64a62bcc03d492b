"""Protecting a server that has no key from the web pages open on its machine."""

import ipaddress
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.kit.errors import ForbiddenError
from app.web.errors import error_response


class RefuseForeignPages:
    """Another site's request shows in `Origin`, and a rebound DNS name shows in `Host`."""

    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app = app
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (error := self._objection(Headers(scope=scope))):
            return await error_response(error, scope["path"])(scope, receive, send)
        return await self._app(scope, receive, send)

    def _objection(self, headers: Headers) -> ForbiddenError | None:
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if not _names_loopback(host):
            message = "With no key, the Host header must be localhost. Set OFFHOURS_API_KEYS."
            return ForbiddenError("foreign_host", message)
        if origin not in (None, f"http://{host}", f"https://{host}", *self._origins):
            message = "With no key, other sites are refused. Name yours in OFFHOURS_CORS_ORIGINS."
            return ForbiddenError("foreign_origin", message)
        return None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(16)
def _names_loopback(host_header: str) -> bool:
    try:
        return "@" not in host_header and is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False
