"""The ports that look at a photo and listen to a voice note."""

import base64

from app.adapters.endpoint import Endpoint
from app.adapters.openai.completions import read_completion
from app.adapters.ports import Answer, BadOutputError
from app.kit.text import clean, whole_sentences

_TASK = "Describe this picture in one or two plain sentences. Quote any important text in it."
_MAX_TOKENS = 120
# Endpoints go by the file's name.
_EXTENSIONS = {"audio/mp4": "m4a", "audio/mpeg": "mp3"}


class OpenAIVision:
    def __init__(
        self, endpoint: Endpoint, token_parameter: str, reasoning_tokens: int, seconds: float
    ) -> None:
        from app.adapters.openai.api import OpenAIApi

        self.api = OpenAIApi(endpoint, subject="vision endpoint", timeout_seconds=seconds)
        self._options = {"model": endpoint.model, token_parameter: _MAX_TOKENS + reasoning_tokens}

    async def describe(self, image: bytes, media_type: str) -> Answer[str]:
        url = f"data:{media_type};base64,{base64.b64encode(image).decode()}"
        parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": _TASK}]
        body = self._options | {"messages": [{"role": "user", "content": parts}]}
        seen = read_completion(await self.api.post("/chat/completions", body))
        if seen.is_refusal or not seen.text:
            raise BadOutputError("The vision model gave no description.")
        text = (seen.is_cut_off and whole_sentences(seen.text)) or seen.text
        return Answer(text, seen.usage)


class OpenAITranscriber:
    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        from app.adapters.openai.api import OpenAIApi

        self.api = OpenAIApi(endpoint, subject="transcription endpoint", timeout_seconds=seconds)
        self._model = endpoint.model

    async def transcribe(self, recording: bytes, media_type: str) -> str:
        name = f"note.{_EXTENSIONS.get(media_type) or media_type.partition('/')[2]}"
        file = (name, recording, media_type)
        heard = await self.api.post_file("/audio/transcriptions", {"model": self._model}, file)
        if not isinstance(text := heard.get("text"), str):
            raise BadOutputError("The transcription endpoint's answer holds no text.")
        return clean(text).strip()
