"""The one way out to an OpenAI-compatible endpoint."""

import asyncio
import json
from contextlib import suppress
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from httpx2 import create_ssl_context
from pydantic_core import to_json
from yarl import URL

from app.adapters.endpoint import LOCAL, LOOPBACK_HOSTS, Endpoint
from app.adapters.openai.errors import translate_error_in_answer, translate_refusal
from app.adapters.ports import ModelError
from app.kit.errors import SetupError

_OPENAI_URL = "https://api.openai.com/v1"
# Many servers close an idle connection after this long.
_KEEP_ALIVE_SECONDS = 5


class OpenAIApi:
    """Posts a body and returns JSON, or raises a ModelError that calls the endpoint `subject`."""

    def __init__(self, endpoint: Endpoint, *, subject: str, timeout_seconds: float) -> None:
        self._subject = subject
        self._timeout_seconds = timeout_seconds
        self._url = _checked_url(endpoint, subject)
        public = f"{self._url.scheme}://{self._url.host}{self._url.path}"
        self.address = LOCAL if endpoint.is_local else public[:200]
        """It tells the provider, and has no password or query."""
        headers = {"Accept": "application/json, */*", "User-Agent": "Offhours"}
        if self._url.user is None:  # Otherwise the URL's own user and password are sent.
            headers["Authorization"] = f"Bearer {_checked_key(endpoint, subject)}"
        self.session = aiohttp.ClientSession(
            # This context trusts the system's certificates on macOS and Windows too.
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS, ssl=create_ssl_context()
            ),
            headers=headers,
            proxy=_proxy_for(self._url),
            timeout=aiohttp.ClientTimeout(),
        )

    async def post(
        self, path: str, body: dict[str, Any] | aiohttp.FormData, patience: int = 1
    ) -> dict[str, Any]:
        """`patience` multiplies the time limit."""
        subject, answer = self._subject, await self.post_for_file(path, body, patience)
        try:
            payload = json.loads(answer.decode(errors="replace"))
        except (ValueError, RecursionError):
            payload = None
        if not isinstance(payload, dict):
            raise ModelError(f"The {subject} did not answer in JSON; check its base URL.")
        if payload.get("error"):
            raise translate_error_in_answer(subject, payload["error"])
        return payload

    async def post_for_file(
        self, path: str, body: dict[str, Any] | aiohttp.FormData, patience: int = 1
    ) -> bytes:
        subject, seconds = self._subject, self._timeout_seconds * patience
        url = self._url.with_path(self._url.path.rstrip("/") + path, keep_query=True)
        data: Any = body
        if isinstance(body, dict):
            data = aiohttp.BytesPayload(to_json(body), content_type="application/json")
        # aiohttp's errors can quote the provider, so they are kept out of tracebacks too.
        try:
            async with asyncio.timeout(seconds), self.session.post(url, data=data) as response:
                content = await response.read()
        except TimeoutError:
            raise ModelError(f"The {subject} did not answer within {seconds:g} seconds.") from None
        except (aiohttp.ClientError, OSError) as error:
            kind = type(error).__name__
            raise ModelError(f"The connection to the {subject} failed ({kind}).") from None
        if response.status >= 300:
            text = content.decode(errors="replace")
            raise translate_refusal(subject, response.status, text, response.headers)
        return content


def _proxy_for(url: URL) -> str | None:
    """aiohttp's own `trust_env` would also send the passwords in `.netrc`."""
    proxy = getproxies().get(url.scheme) or getproxies().get("all")
    if not proxy or url.host in LOOPBACK_HOSTS or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _checked_url(endpoint: Endpoint, subject: str) -> URL:
    with suppress(ValueError):
        url = URL(endpoint.base_url or _OPENAI_URL)
        if url.scheme in ("http", "https") and url.host:
            return url
    raise SetupError(f"The base URL of the {subject} must look like https://example.com/v1.")


def _checked_key(endpoint: Endpoint, subject: str) -> str:
    key = (endpoint.api_key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"The API key of the {subject} has stray characters. Copy it again.")
    return key or "unused"  # A server that checks no key may still want the header.
