"""The ports that look at a photo, listen to a voice note, draw a picture and speak."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from aiohttp import FormData

from app.adapters.endpoint import Endpoint
from app.adapters.metered import note_call
from app.adapters.openai.api import OpenAIApi
from app.adapters.ports import (
    Answer,
    BadOutputError,
    ChatMessage,
    ChatModel,
    ContentRefusedError,
    ModelError,
    Usage,
)
from app.text.strings import clean, whole_sentences

_TASK = "Describe this picture in one or two plain sentences. Quote any important text in it."
_MAX_TOKENS = 120
# Endpoints go by the file's name.
_EXTENSIONS = {"audio/mp4": "m4a", "audio/mpeg": "mp3"}


async def describe(model: ChatModel, image: bytes, media_type: str) -> Answer[str]:
    url = f"data:{media_type};base64,{base64.b64encode(image).decode()}"
    prompt = [ChatMessage(role="user", content=_TASK, image_url=url)]
    seen = await model.write(prompt, max_tokens=_MAX_TOKENS)
    if seen.is_cut_off and not whole_sentences(seen.value):  # It may have thought unseen.
        again = await model.write(prompt, max_tokens=_MAX_TOKENS * 10)
        seen = replace(again, usage=seen.usage + again.usage)
    if not seen.value:
        raise BadOutputError("The vision model gave no description.")
    return Answer((seen.is_cut_off and whole_sentences(seen.value)) or seen.value, seen.usage)


async def transcribe(api: OpenAIApi, model: str, recording: bytes, media_type: str) -> str:
    name = f"note.{_EXTENSIONS.get(media_type) or media_type.partition('/')[2]}"
    form = FormData({"model": model})
    form.add_field("file", recording, content_type=media_type, filename=name)
    heard = await api.post("/audio/transcriptions", form)
    if not isinstance(text := heard.get("text"), str):
        raise BadOutputError("The transcription endpoint's answer holds no text.")
    return clean(text).strip()


async def draw(
    api: OpenAIApi, endpoint: Endpoint, prompt: str, portrait: tuple[str, bytes] | None = None
) -> bytes:
    fields = {"model": endpoint.model, "prompt": prompt, "size": "1024x1024"}
    if portrait:
        # OpenAI would otherwise keep the portrait and the picture for 30 days.
        form = FormData(fields | {"store": "false"} if endpoint.is_openai else fields)
        media_type, content = portrait
        name = f"portrait.{media_type.partition('/')[2]}"
        form.add_field("image", content, content_type=media_type, filename=name)
        try:
            return await _ask_for_image(api, endpoint.model, "/images/edits", form)
        except ModelError as error:
            # Many self-hosted servers cannot start from a picture.
            if error.retryable or isinstance(error, ContentRefusedError):
                raise
    return await _ask_for_image(api, endpoint.model, "/images/generations", fields | {"n": 1})


async def speak(api: OpenAIApi, model: str, text: str, voice: str) -> bytes:
    """WAV is the one format that every server has."""
    body = {"model": model, "input": text, "voice": voice, "response_format": "wav"}
    with _counted(api, model):
        return await api.post_for_file("/audio/speech", body)


async def _ask_for_image(
    api: OpenAIApi, model: str, path: str, body: dict[str, Any] | FormData
) -> bytes:
    with _counted(api, model) as tokens:
        payload = await api.post(path, body)
        match payload.get("usage"):
            case {"input_tokens": int(read), "output_tokens": int(written)}:
                tokens += [max(read, 0), max(written, 0)]
        try:
            return base64.b64decode(payload["data"][0]["b64_json"])
        except (LookupError, TypeError, ValueError):
            raise BadOutputError("The image endpoint's answer holds no base64 image.") from None


@contextmanager
def _counted(api: OpenAIApi, model: str) -> Iterator[list[int]]:
    """A call that is abandoned counts too, since its provider may charge for it."""
    tokens: list[int] = []
    is_failed = False
    try:
        yield tokens
    except ModelError:
        is_failed = True
        raise
    finally:
        note_call(model, api.address, Usage(*tokens), is_failed=is_failed)
