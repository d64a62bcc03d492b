"""The models that look and listen. Unless it is OpenAI's, the chat endpoint is not taken to."""

from contextlib import AsyncExitStack

from pydantic import SecretStr

from app.adapters.endpoint import OPENAI_REASONING_TOKENS, Endpoint
from app.adapters.openai.senses import OpenAITranscriber, OpenAIVision
from app.config import Config, reveal

_TRANSCRIPTION_MODEL = "gpt-transcribe"


def connect_vision(config: Config, closing: AsyncExitStack) -> OpenAIVision | None:
    own = (config.vision_base_url, config.vision_api_key, config.vision_model)
    if not (endpoint := _endpoint(config, *own, usual_model=config.model)):
        return None
    if endpoint.is_openai:
        limit = ("max_completion_tokens", OPENAI_REASONING_TOKENS)
    else:
        is_shared = not (config.vision_base_url or config.vision_api_key)
        name = config.token_parameter if is_shared else None
        limit = (name or "max_tokens", config.reasoning_tokens or 0)
    vision = OpenAIVision(endpoint, *limit, config.model_timeout_seconds or 60)
    closing.push_async_callback(vision.api.aclose)
    return vision


def connect_transcriber(config: Config, closing: AsyncExitStack) -> OpenAITranscriber | None:
    own = (config.transcription_base_url, config.transcription_api_key, config.transcription_model)
    if not (endpoint := _endpoint(config, *own, usual_model=_TRANSCRIPTION_MODEL)):
        return None
    transcriber = OpenAITranscriber(endpoint, config.model_timeout_seconds or 120)
    closing.push_async_callback(transcriber.api.aclose)
    return transcriber


def _endpoint(
    config: Config, url: str | None, key: SecretStr | None, model: str | None, usual_model: str
) -> Endpoint | None:
    if url or key:
        return Endpoint(url, reveal(key), model or usual_model)
    shared = Endpoint(config.openai_base_url, reveal(config.openai_api_key), model or usual_model)
    return shared if not config.uses_local_model and (model or shared.is_openai) else None
