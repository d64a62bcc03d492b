"""The image port, over the OpenAI images API."""

import base64
from dataclasses import dataclass
from typing import TYPE_CHECKING

from app.adapters.ports import BadOutputError

if TYPE_CHECKING:
    from app.adapters.openai.api import OpenAIApi


@dataclass(frozen=True)
class OpenAIImages:
    api: "OpenAIApi"
    model: str

    async def draw(self, prompt: str) -> bytes:
        body = {"model": self.model, "prompt": prompt, "size": "1024x1024", "n": 1}
        payload = await self.api.post("/images/generations", body)
        try:
            return base64.b64decode(payload["data"][0]["b64_json"])
        except (LookupError, TypeError, ValueError):
            raise BadOutputError("The image endpoint's answer holds no base64 image.") from None
