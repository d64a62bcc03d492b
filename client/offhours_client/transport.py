"""The one way to the server."""

import asyncio
import json
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import urlsplit

import httpx

from offhours_client.errors import ApiError, OffhoursError, UnreachableError

PASSING_STATUSES = (502, 503, 504)

_RETRY_SECONDS = (0.25, 1, 3)
_PATIENCE_SECONDS = 30
# The server may work on a large archive for many minutes before it answers.
_PATIENCE_WITH_FILES = httpx.Timeout(_PATIENCE_SECONDS, read=None)
_CHUNK = 1024 * 1024

FilePath = str | os.PathLike[str]
Result = TypeVar("Result")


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
        attempt = partial(self._send_once, method, path, body, query)
        return await (_retrying(attempt) if repeatable or method in ("GET", "PUT") else attempt())

    async def upload(self, path: str, file: bytes | FilePath, **query: Any) -> Any:
        """A file on disk is read as it is sent."""
        content = file if isinstance(file, bytes) else _chunks_of(Path(file))
        size = (
            len(file)
            if isinstance(file, bytes)
            else (await asyncio.to_thread(os.stat, file)).st_size
        )
        headers = {"Content-Length": str(size)}
        async with self._open(
            "POST", path, query, headers, content, _PATIENCE_WITH_FILES
        ) as answer:
            return json.loads(await answer.aread())

    async def download(self, path: str, file: IO[bytes]) -> None:
        async def attempt() -> None:
            file.truncate(file.seek(0))
            async with self._open("GET", path, {}, {}, None, _PATIENCE_WITH_FILES) as response:
                async for chunk in response.aiter_bytes(_CHUNK):
                    await asyncio.to_thread(file.write, chunk)

        await _retrying(attempt)

    async def _send_once(
        self, method: str, path: str, body: Any, query: dict[str, Any]
    ) -> httpx.Response:
        is_json = body is not None and not isinstance(body, bytes)
        content = json.dumps(body, default=_spell) if is_json else body
        headers = {"Content-Type": "application/json"} if is_json else {}
        patience = httpx.Timeout(_PATIENCE_SECONDS + (query.get("wait") or 0))
        async with self._open(method, path, query, headers, content, patience) as response:
            await response.aread()
            return response

    @asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        query: dict[str, Any],
        headers: dict[str, str],
        content: str | bytes | AsyncIterator[bytes] | None,
        patience: httpx.Timeout,
    ) -> AsyncIterator[httpx.Response]:
        """A successful response, whose body is still to be read."""
        params = {
            k: _spell(v) if isinstance(v, date) else v for k, v in query.items() if v is not None
        }
        try:
            async with self.http.stream(
                method,
                self.url + path,
                content=content,
                params=params,
                headers=self.headers | headers,
                timeout=patience,
            ) as response:
                if not response.is_success:
                    await response.aread()
                    check(response)
                yield response
        except httpx.TransportError as error:
            message = f"Offhours does not answer at {self.url} ({type(error).__name__})."
            raise UnreachableError(message) from error


async def _retrying(attempt: Callable[[], Awaitable[Result]]) -> Result:
    for pause in _RETRY_SECONDS:
        try:
            return await attempt()
        except UnreachableError:
            await asyncio.sleep(pause)
    return await attempt()


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """A file that is there already is replaced only when the new one is whole."""
    unfinished = Path(f"{os.fspath(path)}.{secrets.token_hex(4)}.part")
    try:
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


async def _chunks_of(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while chunk := await asyncio.to_thread(file.read, _CHUNK):
            yield chunk


def check(response: httpx.Response) -> None:
    if response.is_success:
        return
    status = response.status_code
    try:
        error = response.json()["error"]
        failure = ApiError(status, error["code"], error["message"], error.get("details"))
    except (ValueError, LookupError, TypeError):
        message = f"Offhours does not answer. Something else at its address gave HTTP {status}."
        failure = ApiError(status, "http_error", message)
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
