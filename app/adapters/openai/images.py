"""The image port, over the OpenAI images API."""

import base64

from app.adapters.endpoint import Endpoint
from app.adapters.ports import BadOutputError


class OpenAIImages:
    def __init__(self, endpoint: Endpoint) -> None:
        from app.adapters.openai.api import OpenAIApi

        self._api = OpenAIApi(endpoint, subject="image endpoint", timeout_seconds=180)
        self._model = endpoint.model

    async def draw(self, prompt: str) -> bytes:
        body = {"model": self._model, "prompt": prompt, "size": "1024x1024", "n": 1}
        payload = await self._api.post("/images/generations", body)
        try:
            return base64.b64decode(payload["data"][0]["b64_json"])
        except (LookupError, TypeError, ValueError):
            raise BadOutputError("The image endpoint's answer holds no base64 image.") from None

    async def aclose(self) -> None:
        await self._api.aclose()
