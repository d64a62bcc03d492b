"""A model behind any OpenAI-compatible endpoint."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NoReturn, Self

import httpx
from httpx_sse import EventSource

from offhours_client.errors import NpcError, telling_player
from offhours_client.resource import given
from offhours_client.types import Json

_PATIENCE = httpx.Timeout(10, read=300)
_BROKEN_OFF = ("error", "abort", "content_filter")


class OpenAICortex:
    """`json_schema=False` is for an endpoint that refuses `response_format`."""

    def __init__(
        self,
        url: str,
        model: str,
        key: str | None = None,
        *,
        json_schema: bool = True,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        self._url = url.rstrip("/")
        self._model = model
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._sends_schema = json_schema
        self._http = http or httpx.AsyncClient()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def load(self, on_progress: Callable[[float], None]) -> None:
        """An endpoint has nothing to load."""

    async def complete(self, prompt: str, constraints: Json) -> str:
        async with self._answer(self._request(prompt, constraints)) as response:
            return self._read(await response.aread(), "message")[0]

    async def stream(self, prompt: str, constraints: Json) -> AsyncGenerator[str, None]:
        async with self._answer(self._request(prompt, constraints) | {"stream": True}) as response:
            if "event-stream" not in response.headers.get("content-type", ""):
                yield self._read(await response.aread(), "message")[0]
                return
            has_ended = False
            async for event in EventSource(response).aiter_sse():
                if event.data == "[DONE]":
                    return
                if event.data:
                    piece, is_last = self._read(event.data, "delta")
                    has_ended |= is_last
                    yield piece
            if not has_ended:
                self._fail_as_cut_off("the stream closed")

    def _read(self, answer: str | bytes, part: str) -> tuple[str, bool]:
        """The text, and whether the model has finished."""
        choices = json.loads(answer)["choices"]
        if part == "delta" and not choices:  # A stream may end with its usage alone.
            return "", False
        if (ending := choices[0].get("finish_reason")) in _BROKEN_OFF:
            self._fail_as_cut_off(ending)
        return str(choices[0][part].get("content") or ""), bool(ending)

    def _fail_as_cut_off(self, cause: str) -> NoReturn:
        with telling_player("The answer was cut off. Please try again."):
            raise NpcError(f"The answer from {self._url} was cut off ({cause}).")

    @asynccontextmanager
    async def _answer(self, request: Json) -> AsyncIterator[httpx.Response]:
        url = f"{self._url}/chat/completions"
        try:
            async with self._http.stream(
                "POST", url, json=request, headers=self._headers, timeout=_PATIENCE
            ) as response:
                if not response.is_success:
                    await response.aread()
                    said = " ".join(response.text.split())[:300]
                    raise NpcError(
                        f"The model at {self._url} gave HTTP {response.status_code}: {said}"
                    )
                yield response
        except (httpx.RequestError, httpx.InvalidURL) as error:
            cause = type(error).__name__
            raise NpcError(f"The model does not answer at {self._url} ({cause}).") from error
        except (ValueError, LookupError, TypeError, AttributeError):
            raise NpcError(f"The answer from {self._url} is not a chat completion.") from None

    def _request(self, prompt: str, constraints: Json) -> Json:
        request = given(
            model=self._model,
            messages=getattr(prompt, "messages", None) or [{"role": "user", "content": prompt}],
            max_tokens=constraints.get("maxTokens"),
            temperature=constraints.get("temperature"),
            seed=constraints.get("seed"),
            stop=constraints.get("stop") or None,
        )
        if self._sends_schema and (schema := constraints.get("jsonSchema")):
            named = {"name": "NpcAnswer", "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        return request
