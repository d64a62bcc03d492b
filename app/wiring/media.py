"""The models that look, listen, draw and speak, each at its own endpoint or at the chat model's."""

from contextlib import AsyncExitStack
from functools import partial

from pydantic import SecretStr

from app.adapters.endpoint import Endpoint
from app.adapters.openai.media import draw, speak, transcribe
from app.adapters.openai.structured import StructuredOutput
from app.adapters.ports import ImageModel, Synthesizer, Transcriber
from app.config import Config, reveal
from app.kit.metrics import Metrics
from app.wiring.chat import connect_chat, open_api

_TRANSCRIPTION_MODEL = "gpt-transcribe"


def connect_vision(
    config: Config, metrics: Metrics, closing: AsyncExitStack
) -> StructuredOutput | None:
    own = (config.vision_base_url, config.vision_api_key, config.vision_model)
    if not (endpoint := _endpoint(config, *own, usual_model=config.model)):
        return None
    # These were set for the chat model and its endpoint, and another may refuse them.
    unset = ["temperature", "extra_body"]
    if config.vision_base_url or config.vision_api_key:
        unset += ["token_parameter", "context_tokens", "reasoning_tokens"]
    config = config.model_copy(update=dict.fromkeys(unset))
    return connect_chat(config, endpoint, metrics, closing, "vision endpoint")


def connect_transcriber(config: Config, closing: AsyncExitStack) -> Transcriber | None:
    own = (config.transcription_base_url, config.transcription_api_key, config.transcription_model)
    if not (endpoint := _endpoint(config, *own, usual_model=_TRANSCRIPTION_MODEL)):
        return None
    api = open_api(endpoint, "transcription endpoint", config.model_timeout_seconds or 120, closing)
    return partial(transcribe, api, endpoint.model)


def connect_images(config: Config, closing: AsyncExitStack) -> ImageModel | None:
    own = (config.image_base_url, config.image_api_key, config.image_model)
    if not (endpoint := _endpoint(config, *own, usual_model=config.image_model)):
        return None
    return partial(draw, open_api(endpoint, "image endpoint", 180, closing), endpoint)


def connect_synthesizer(config: Config, closing: AsyncExitStack) -> Synthesizer | None:
    """No provider is assumed, so it needs a base URL of its own."""
    if not (url := config.speech_base_url):
        return None
    endpoint = Endpoint(url, reveal(config.speech_api_key), config.speech_model)
    api = open_api(endpoint, "speech endpoint", config.model_timeout_seconds or 60, closing)
    return partial(speak, api, endpoint.model)


def _endpoint(
    config: Config, url: str | None, key: SecretStr | None, model: str | None, usual_model: str
) -> Endpoint | None:
    """A chat endpoint other than OpenAI's is used only if a model is named for it."""
    if url or key:
        return Endpoint(url, reveal(key), model or usual_model)
    shared = Endpoint(config.openai_base_url, reveal(config.openai_api_key), model or usual_model)
    return shared if not config.uses_local_model and (model or shared.is_openai) else None
