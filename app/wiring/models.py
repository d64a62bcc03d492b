"""Putting an adapter behind each model port."""

from contextlib import AsyncExitStack
from dataclasses import replace
from functools import lru_cache, partial

from app.adapters.endpoint import Endpoint
from app.adapters.gate import ModelGate
from app.adapters.local.embedder import LocalEmbedder
from app.adapters.openai.embedder import OpenAIEmbedder
from app.adapters.openai.media import describe
from app.adapters.openai.structured import StructuredOutput
from app.adapters.ports import Embedder
from app.adapters.profiles import Profile
from app.config import Config, reveal
from app.kit.metrics import Metrics
from app.kit.signing import Signer
from app.runtime import Models
from app.wiring.backends import Backends
from app.wiring.chat import chat_through, connect_chat, open_api, profile_of
from app.wiring.media import (
    connect_images,
    connect_synthesizer,
    connect_transcriber,
    connect_vision,
)
from app.wiring.writers import WRITERS

_MODELS_KEPT = 64
_USERS_KEPT = 2000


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
    transcriber, images = connect_transcriber(config, closing), connect_images(config, closing)
    synthesizer = connect_synthesizer(config, closing)
    embedder = connect_embedder(config, backends.embeddings, closing)

    @lru_cache(_USERS_KEPT)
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
            vision=partial(describe, replace(vision, user=pseudonym)) if vision else None,
            transcriber=transcriber,
            synthesizer=synthesizer,
            room=own.chat.gate.room,
        )

    return serving(None, None)


def connect_embedder(
    config: Config, backend: Endpoint | LocalEmbedder, closing: AsyncExitStack
) -> Embedder:
    if isinstance(backend, LocalEmbedder):
        return backend
    api = open_api(backend, "embedding endpoint", 30, closing)
    gate = ModelGate(config.model_concurrency, config.retry_seconds)
    return OpenAIEmbedder(api, gate, backend.model, config.embedding_dimensions)


def _connect_selector(
    config: Config, at_chat_endpoint: StructuredOutput, closing: AsyncExitStack
) -> StructuredOutput | None:
    url, key = config.selection_base_url, reveal(config.selection_api_key)
    would_be_local = config.uses_local_model and not (url or key)
    if config.memory_selection == "rank" or (config.memory_selection == "auto" and would_be_local):
        return None
    if not (url or key):
        return at_chat_endpoint
    endpoint = Endpoint(url, key, config.selection_model or config.model)
    return connect_chat(config, endpoint, at_chat_endpoint.metrics, closing)
