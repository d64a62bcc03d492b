"""The one way to the server."""

import asyncio
import json
from datetime import date
from typing import Any
from urllib.parse import urlsplit

import httpx

from offhours_client.errors import ApiError, OffhoursError, UnreachableError

PASSING_STATUSES = (502, 503, 504)

_RETRY_SECONDS = (0.25, 1, 3)
_PATIENCE_SECONDS = 30


class Transport:
    def __init__(self, url: str, key: str | None, http: httpx.AsyncClient | None = None) -> None:
        if not _is_http(url):
            raise OffhoursError(f"{url!r} is not an http:// or https:// URL.")
        self.url = url.rstrip("/")
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = http or httpx.AsyncClient()

    async def call(
        self, method: str, path: str, body: Any = None, *, repeatable: bool = False, **query: Any
    ) -> Any:
        """JSON in, JSON out. `repeatable` says that sending it twice does no harm."""
        response = await self.send(method, path, body, repeatable=repeatable, **query)
        return response.json() if response.content else None

    async def send(
        self, method: str, path: str, body: Any = None, *, repeatable: bool = False, **query: Any
    ) -> httpx.Response:
        for pause in _RETRY_SECONDS if repeatable or method in ("GET", "PUT") else ():
            try:
                return await self._send_once(method, path, body, query)
            except UnreachableError:
                await asyncio.sleep(pause)
        return await self._send_once(method, path, body, query)

    async def _send_once(
        self, method: str, path: str, body: Any, query: dict[str, Any]
    ) -> httpx.Response:
        is_json = body is not None and not isinstance(body, bytes)
        try:
            response = await self.http.request(
                method,
                self.url + path,
                content=json.dumps(body, default=_spell) if is_json else body,
                params={
                    k: _spell(v) if isinstance(v, date) else v
                    for k, v in query.items()
                    if v is not None
                },
                headers=self.headers | ({"Content-Type": "application/json"} if is_json else {}),
                timeout=_PATIENCE_SECONDS + (query.get("wait") or 0),
            )
        except httpx.TransportError as error:
            message = f"Offhours does not answer at {self.url} ({type(error).__name__})."
            raise UnreachableError(message) from error
        check(response)
        return response


def check(response: httpx.Response) -> None:
    if response.is_success:
        return
    status = response.status_code
    try:
        error = response.json()["error"]
        failure = ApiError(status, error["code"], error["message"], error.get("details"))
    except (ValueError, LookupError, TypeError):
        failure = ApiError(status, "http_error", f"HTTP {status}, and not from Offhours.")
    # Offhours's own 502 says that a model failed. Any other is a proxy with nothing behind it.
    if status == 503 or (status in PASSING_STATUSES and failure.code == "http_error"):
        raise UnreachableError(str(failure)) from failure
    raise failure


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _spell(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")
