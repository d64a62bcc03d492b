"""A model behind any OpenAI-compatible endpoint."""

from collections.abc import Callable
from typing import Self

import httpx

from offhours_client.errors import NpcError
from offhours_client.resource import given
from offhours_client.types import Json

_PATIENCE = httpx.Timeout(10, read=300)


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
        try:
            response = await self._http.post(
                f"{self._url}/chat/completions",
                json=self._request(prompt, constraints),
                headers=self._headers,
                timeout=_PATIENCE,
            )
        except (httpx.RequestError, httpx.InvalidURL) as error:
            cause = type(error).__name__
            raise NpcError(f"The model does not answer at {self._url} ({cause}).") from error
        if not response.is_success:
            said = " ".join(response.text.split())[:300]
            raise NpcError(f"The model at {self._url} gave HTTP {response.status_code}: {said}")
        try:
            return str(response.json()["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError):
            raise NpcError(f"The answer from {self._url} is not a chat completion.") from None

    def _request(self, prompt: str, constraints: Json) -> Json:
        request = given(
            model=self._model,
            messages=[{"role": "user", "content": prompt}],
            max_tokens=constraints.get("maxTokens"),
            temperature=constraints.get("temperature"),
            seed=constraints.get("seed"),
            stop=constraints.get("stop") or None,
        )
        if self._sends_schema and (schema := constraints.get("jsonSchema")):
            named = {"name": "NpcAnswer", "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        return request
