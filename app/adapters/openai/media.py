"""The ports that look at a photo, listen to a voice note and draw a picture."""

import base64
from dataclasses import replace

from aiohttp import FormData

from app.adapters.openai.api import OpenAIApi
from app.adapters.ports import Answer, BadOutputError, ChatMessage, ChatModel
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


async def draw(api: OpenAIApi, model: str, prompt: str) -> bytes:
    body = {"model": model, "prompt": prompt, "size": "1024x1024", "n": 1}
    payload = await api.post("/images/generations", body)
    try:
        return base64.b64decode(payload["data"][0]["b64_json"])
    except (LookupError, TypeError, ValueError):
        raise BadOutputError("The image endpoint's answer holds no base64 image.") from None
