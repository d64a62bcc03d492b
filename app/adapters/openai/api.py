"""The one way out to an OpenAI-compatible endpoint. Importing the SDK is slow: import this late."""

import asyncio
import json
from typing import Any, cast

import aiohttp
import httpx2
import openai
from pydantic_core import to_json

from app.adapters.endpoint import Endpoint
from app.adapters.openai.errors import translate_error_in_answer, translate_refusal
from app.adapters.ports import ModelError
from app.kit.errors import SetupError

_OPENAI_URL = "https://api.openai.com/v1"
_LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
# Given no key, the SDK would send the environment's, which may belong to another endpoint.
_NO_KEY = "unused"


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Leaves out the organization, project and custom headers found in the environment."""
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class OpenAIApi:
    """Posts JSON and returns JSON, or raises a ModelError that calls the endpoint `subject`."""

    def __init__(self, endpoint: Endpoint, *, subject: str, timeout_seconds: float) -> None:
        self._subject = subject
        self._timeout_seconds = timeout_seconds
        url = _checked_url(endpoint, subject)
        self._client = _Client(
            base_url=url,
            api_key=_checked_key(endpoint, subject),
            max_retries=0,  # Callers retry from durable jobs.
            timeout=None,  # The SDK's applies to each read, so a trickling answer outlasts it.
            # A proxy named in the environment cannot reach this machine's loopback.
            http_client=openai.DefaultAioHttpClient(trust_env=url.host not in _LOOPBACK_HOSTS),
        )

    async def post(self, path: str, body: dict[str, Any], patience: int = 1) -> dict[str, Any]:
        """`patience` multiplies the time limit."""
        # The SDK spends more CPU walking a body's parameters than sending them.
        return await self._ask(path, self._timeout_seconds * patience, content=to_json(body))

    async def post_file(
        self, path: str, fields: dict[str, str], file: tuple[str, bytes, str]
    ) -> dict[str, Any]:
        """`file` is its name, its content and its media type."""
        form = {"headers": {"Content-Type": "multipart/form-data"}}
        request = {"body": fields, "files": {"file": file}, "options": form}
        return await self._ask(path, self._timeout_seconds, **request)

    async def aclose(self) -> None:
        await self._client.close()

    async def _ask(self, path: str, seconds: float, **request: Any) -> dict[str, Any]:
        # The SDK's errors quote the provider, so they are kept out of tracebacks too.
        try:
            async with asyncio.timeout(seconds):
                sent = self._client.post(path, cast_to=httpx2.Response, **request)
                response = cast(httpx2.Response, await sent)
        except openai.APIStatusError as error:
            failed = error.response
            raise translate_refusal(
                self._subject, failed.status_code, failed.text, failed.headers
            ) from None
        except TimeoutError:
            raise ModelError(
                f"The {self._subject} did not answer within {seconds:g} seconds."
            ) from None
        except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            kind = type(_below_the_sdk(error)).__name__
            raise ModelError(f"The connection to the {self._subject} failed ({kind}).") from None
        try:
            payload = json.loads(response.content.decode(errors="replace"))
        except (ValueError, RecursionError):
            payload = None
        if not isinstance(payload, dict):
            raise ModelError(f"The {self._subject} did not answer in JSON; check its base URL.")
        if payload.get("error"):
            raise translate_error_in_answer(self._subject, payload["error"])
        return payload


def _below_the_sdk(error: BaseException) -> BaseException:
    """The SDK's own errors call every lost connection a timeout."""
    while isinstance(error, openai.APIError | httpx2.HTTPError) and error.__cause__:
        error = error.__cause__
    return error


def _checked_url(endpoint: Endpoint, subject: str) -> httpx2.URL:
    try:
        url = httpx2.URL(endpoint.base_url or _OPENAI_URL)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise SetupError(f"The base URL of the {subject} must look like https://example.com/v1.")
    return url


def _checked_key(endpoint: Endpoint, subject: str) -> str:
    key = (endpoint.api_key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"The API key of the {subject} has stray characters. Copy it again.")
    return key or _NO_KEY
