"""Bearer keys. Every path needs one unless it is listed here."""

import hmac
import ipaddress
import re
from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.kit.errors import UnauthorizedError
from app.web.errors import error_response

PUBLIC_PATHS = re.compile(
    r"/(|console/.+|docs|openapi\.json|healthz|readyz|status|\.well-known/jwks\.json"
    r"|v1/images/[^/]+)"
)


class RequireKey:
    def __init__(self, app: ASGIApp, keys: Sequence[str]) -> None:
        self._app = app
        self._keys = [key.encode() for key in keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and self._keys and not PUBLIC_PATHS.fullmatch(scope["path"]):
            try:
                self._check(Headers(scope=scope))
            except UnauthorizedError as error:
                return await error_response(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _check(self, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not given.strip():
            raise UnauthorizedError("unauthorized", "Send a key as `Authorization: Bearer KEY`.")
        if not any(hmac.compare_digest(given.strip().encode("latin-1"), key) for key in self._keys):
            raise UnauthorizedError("unauthorized", "The key is not one of OFFHOURS_API_KEYS.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def document_bearer_keys(app: FastAPI) -> None:
    """The key is checked before routing, so OpenAPI has to be told of it."""
    describe_routes = app.openapi

    def openapi() -> dict[str, Any]:
        document = describe_routes()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
        for path, operations in document["paths"].items():
            if PUBLIC_PATHS.fullmatch(path):
                for operation in operations.values():
                    operation["security"] = []
        return document

    app.openapi = openapi  # type: ignore[method-assign]
