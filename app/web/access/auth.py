"""Bearer keys and tokens. Every path needs one unless it is listed here."""

import hmac
import re
from collections.abc import Sequence
from typing import Any

from fastapi import Request
from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from app.kit.errors import OffhoursError, UnauthorizedError
from app.runtime import Runtime
from app.web.access.keys import KEY_PREFIX, Key, find_key, key_of
from app.web.access.tokens import Grant, check_grant, grant_of, mark_of, read_token
from app.web.dependencies import runtime_of
from app.web.errors import error_response

PUBLIC_PATHS = re.compile(
    r"/(|console/.+|docs|openapi\.json|healthz|readyz|status|\.well-known/jwks\.json"
    r"|v1/images/[^/]+)"
)
_STREAM_OF_A_CHAT = re.compile(r"/v1/(personas/[^/]+/conversations|rooms)/[^/]+/stream")
_START_OF_A_JWT = "eyJ"
_NO_SUCH_KEY = "That key is unknown, or has been revoked."


class CheckAccess:
    def __init__(self, app: ASGIApp, runtime: Runtime, keys: Sequence[str]) -> None:
        self._app = app
        self._runtime = runtime
        self._keys = {key.encode(): mark_of(runtime, key) for key in keys}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not PUBLIC_PATHS.fullmatch(scope["path"]):
            try:
                match await self._read_credentials(scope):
                    case Grant() as grant:
                        await check_grant(self._runtime, grant)
                        grant.check_route(scope["method"], scope["path"])
                        scope["grant"] = grant
                    case Key() as key:
                        key.check_route(scope["method"], scope["path"])
                        scope["key"] = key
            except OffhoursError as error:
                return await error_response(error, scope["path"])(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _read_credentials(self, scope: Scope) -> Grant | Key | None:
        """None is full access. A token or a stored key binds on a keyless server too."""
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        for known, mark in self._keys.items():
            if hmac.compare_digest(given.encode("latin-1"), known):
                scope["key_mark"] = mark
                return None
        if given.startswith(KEY_PREFIX):
            if key := await find_key(self._runtime, given):
                return key
            raise UnauthorizedError("unauthorized", _NO_SUCH_KEY)
        # EventSource cannot set a header. A key is never taken from a URL, which gets logged.
        if not given and _STREAM_OF_A_CHAT.fullmatch(scope["path"]):
            given = QueryParams(scope["query_string"]).get("token", "")
        if given and (grant := read_token(self._runtime, given)):
            return grant
        if self._keys and not given:
            raise UnauthorizedError("unauthorized", "Send a key as `Authorization: Bearer KEY`.")
        if self._keys or given.startswith(_START_OF_A_JWT):
            message = "This server does not know that key or token. Check OFFHOURS_API_KEYS."
            raise UnauthorizedError("unauthorized", message)
        return None


async def check_again(request: Request) -> None:
    """For a request that is held open, during which its token or its stored key may end."""
    if grant := grant_of(request):
        await check_grant(runtime_of(request), grant)
    elif (key := key_of(request)) and await key.is_revoked(runtime_of(request)):
        raise UnauthorizedError("unauthorized", _NO_SUCH_KEY)


def describe_keys(document: dict[str, Any]) -> None:
    """The key is checked before routing, so OpenAPI has to be told of it."""
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}]
    for path, operations in document["paths"].items():
        if PUBLIC_PATHS.fullmatch(path):
            for operation in operations.values():
                operation["security"] = []
