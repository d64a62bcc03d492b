"""Putting an adapter behind each model port."""

from contextlib import AsyncExitStack
from dataclasses import replace
from functools import lru_cache

from app.adapters.endpoint import Endpoint
from app.adapters.gate import ModelGate
from app.adapters.local.embedder import LocalEmbedder
from app.adapters.openai.embedder import OpenAIEmbedder
from app.adapters.openai.images import OpenAIImages
from app.adapters.openai.senses import OpenAIVision
from app.adapters.openai.structured import StructuredOutput
from app.adapters.ports import Embedder, ImageModel
from app.adapters.profiles import Profile
from app.config import Config, reveal
from app.kit.metrics import Metrics
from app.kit.signing import Signer
from app.runtime import Models
from app.wiring.backends import Backends
from app.wiring.chat import chat_through, connect_chat, open_api, profile_of
from app.wiring.senses import connect_transcriber, connect_vision
from app.wiring.writers import WRITERS

_MODELS_KEPT = 64


def connect_models(
    config: Config, backends: Backends, metrics: Metrics, signer: Signer, closing: AsyncExitStack
) -> Models:
    own = connect_chat(config, backends.chat, metrics, closing)

    @lru_cache(_MODELS_KEPT)
    def named(name: str | None) -> tuple[StructuredOutput, Profile]:
        if not name or name == backends.chat.model or backends.chat.is_local:
            return own, profile_of(config, backends.chat)
        endpoint = replace(backends.chat, model=name)
        chat = chat_through(own.chat.api, own.chat.gate, config, endpoint, metrics)
        return chat, profile_of(config, endpoint)

    selector = _connect_selector(config, named(config.selection_model)[0], closing)
    vision = connect_vision(config, metrics, closing)
    transcriber, images = connect_transcriber(config, closing), _connect_images(config, closing)
    embedder = connect_embedder(config, backends.embeddings, closing)

    def serving(user: str | None, name: str | None) -> Models:
        (chat, profile), pseudonym = named(name), user and signer.pseudonym(user)
        return Models(
            chat=replace(chat, user=pseudonym),
            profile=profile,
            writers=WRITERS[profile.writer],
            serving=serving,
            selector=selector and replace(selector, user=pseudonym),
            embedder=embedder,
            images=images,
            vision=OpenAIVision(replace(vision, user=pseudonym)) if vision else None,
            transcriber=transcriber,
            chat_is_small=profile.writer == "small",
            room=own.chat.gate.room,
        )

    return serving(None, None)


def connect_embedder(
    config: Config, backend: Endpoint | LocalEmbedder, closing: AsyncExitStack
) -> Embedder:
    if isinstance(backend, LocalEmbedder):
        return backend
    gate = ModelGate(config.model_concurrency, config.retry_seconds)
    embedder = OpenAIEmbedder(backend, gate=gate, dimensions=config.embedding_dimensions)
    closing.push_async_callback(embedder.aclose)
    return embedder


def _connect_images(config: Config, closing: AsyncExitStack) -> ImageModel | None:
    if config.image_base_url or config.image_api_key:
        base_url, key = config.image_base_url, config.image_api_key
    elif not config.uses_local_model:
        base_url, key = config.openai_base_url, config.openai_api_key
    else:
        return None
    endpoint = Endpoint(base_url, reveal(key), config.image_model)
    return OpenAIImages(open_api(endpoint, "image endpoint", 180, closing), endpoint.model)


def _connect_selector(
    config: Config, at_chat_endpoint: StructuredOutput, closing: AsyncExitStack
) -> StructuredOutput | None:
    url, key = config.selection_base_url, reveal(config.selection_api_key)
    default = "rank" if config.uses_local_model and not (url or key) else "model"
    if (config.memory_selection or default) == "rank":
        return None
    if not (url or key):
        return at_chat_endpoint
    endpoint = Endpoint(url, key, config.selection_model or config.model)
    return connect_chat(config, endpoint, at_chat_endpoint.metrics, closing)
