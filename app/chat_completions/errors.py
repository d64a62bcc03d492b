"""Errors in OpenAI's shape, which is ours with two more fields."""

import json
from typing import Any

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PATHS = ("/v1/chat/completions", "/v1/models")
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def in_openais_shape(status: int, error: dict[str, Any]) -> dict[str, Any]:
    details, message = error.get("details"), error["message"]
    type_ = _TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    # A frontend shows an error's message and nothing else, so a notice has to be in it.
    for notice in details.get("notices", ()) if isinstance(details, dict) else ():
        message = f"{notice['text']}\n\n{message}"
    param = details[0]["field"] if isinstance(details, list) and details else None
    return {"error": error | {"message": message, "type": type_, "param": param}}


class ShapeErrors:
    """Outermost, since the checks of access and size answer before any route is found."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(_PATHS):
            return await self._app(scope, receive, send)
        failure: Message = {}

        async def reshape(message: Message) -> None:
            if message.get("status", 0) >= 400 and _is_json(message):
                return failure.update(message)
            if not failure:
                return await send(message)
            status = 400 if failure["status"] == 422 else failure["status"]
            body = in_openais_shape(status, json.loads(message["body"])["error"])
            response = JSONResponse(body, status)
            response.raw_headers += [
                h for h in failure["headers"] if not h[0].startswith(b"content-")
            ]
            return await response(scope, receive, send)

        return await self._app(scope, receive, reshape)


def _is_json(start: Message) -> bool:
    return (b"content-type", b"application/json") in start["headers"]
