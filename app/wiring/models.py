"""Putting an adapter behind each model port. What the operator left unset suits the endpoint."""

from contextlib import AsyncExitStack
from dataclasses import replace
from functools import lru_cache
from typing import Literal, get_args

from app.adapters.endpoint import OPENAI_REASONING_TOKENS, Endpoint
from app.adapters.gate import ModelGate
from app.adapters.local.chat import LOCAL_BACKGROUND, LOCAL_FOREGROUND, LOCAL_SLOTS
from app.adapters.local.embedder import LocalEmbedder
from app.adapters.metered import MeteredModel
from app.adapters.openai.chat import OpenAIChat, Options, TokenParameter
from app.adapters.openai.embedder import OpenAIEmbedder
from app.adapters.openai.images import OpenAIImages
from app.adapters.openai.structured import StructuredMode, StructuredOutput
from app.adapters.openai.window import SMALLEST_WINDOW, Window
from app.adapters.ports import ChatModel, Embedder, ImageModel
from app.adapters.profiles import Profile
from app.config import Config, reveal
from app.kit.errors import SetupError
from app.kit.metrics import Metrics
from app.runtime import Models
from app.wiring.backends import LOCAL_CONTEXT_TOKENS, Backends
from app.wiring.senses import connect_transcriber, connect_vision
from app.wiring.writers import WRITERS

_HOSTED_CONTEXT_TOKENS = 16_000
_MODELS_KEPT = 64


def connect_models(
    config: Config, backends: Backends, metrics: Metrics, closing: AsyncExitStack
) -> Models:
    chat = connect_chat(config, backends.chat, closing, local=config.uses_local_model)
    selector = _connect_selector(config, backends.chat, chat, closing)

    @lru_cache(_MODELS_KEPT)
    def chat_named(name: str) -> ChatModel:
        return MeteredModel(chat if config.uses_local_model else chat.named(name), metrics)

    def serving(user: str, name: str | None) -> Models:
        return replace(models, chat=chat_named(name)) if name else models

    writer: Literal["small", "structured"] = "small" if config.model_is_small else "structured"
    models = Models(
        chat=MeteredModel(chat, metrics),
        profile=Profile(writer, config.turn_tokens, continues_text=config.uses_local_model),
        writers=WRITERS[writer],
        serving=serving,
        selector=MeteredModel(selector, metrics) if selector else None,
        embedder=connect_embedder(config, backends.embeddings, closing),
        images=_connect_images(config, closing),
        vision=connect_vision(config, closing),
        transcriber=connect_transcriber(config, closing),
        chat_is_small=config.model_is_small,
        room=chat.chat.gate.room,
    )
    return models


def connect_chat(
    config: Config,
    endpoint: Endpoint,
    closing: AsyncExitStack,
    *,
    local: bool,
    gate: ModelGate | None = None,
) -> StructuredOutput:
    guesses: list[TokenParameter] = ["max_tokens", "max_completion_tokens"]
    always = {} if config.temperature is None else {"temperature": config.temperature}
    always |= config.extra_body or {}
    chat = OpenAIChat(
        endpoint,
        gate=gate or _gate(config, local=local),
        window=_window(config, endpoint, local=local),
        token_parameters=[config.token_parameter]
        if config.token_parameter
        else guesses[:: -1 if endpoint.is_openai else 1],
        options=Options(LOCAL_FOREGROUND, LOCAL_BACKGROUND, always)
        if local
        else Options(always=always),
        timeout_seconds=config.model_timeout_seconds or (180 if local else 60),
        background_patience=1 if config.model_timeout_seconds else 5,
    )
    closing.push_async_callback(chat.aclose)
    return StructuredOutput(
        chat,
        modes=[config.structured_mode] if config.structured_mode else get_args(StructuredMode),
        schema_in_prompt=not config.model_is_small,
    )


def _gate(config: Config, *, local: bool = False) -> ModelGate:
    return ModelGate(LOCAL_SLOTS if local else config.model_concurrency, config.retry_seconds)


def _window(config: Config, endpoint: Endpoint, *, local: bool) -> Window:
    context = config.context_tokens or (LOCAL_CONTEXT_TOKENS if local else _HOSTED_CONTEXT_TOKENS)
    reasoning = config.reasoning_tokens
    if reasoning is None:
        reasoning = OPENAI_REASONING_TOKENS if endpoint.is_openai else 0
    if context - reasoning < SMALLEST_WINDOW:
        raise SetupError(
            f"OFFHOURS_REASONING_TOKENS ({reasoning}) comes out of OFFHOURS_CONTEXT_TOKENS"
            f" ({context}), which leaves {max(0, context - reasoning)} tokens for a prompt and its"
            f" answer. They need {SMALLEST_WINDOW}: lower the first, or raise the second."
        )
    return Window(context, reasoning)


def connect_embedder(
    config: Config, backend: Endpoint | LocalEmbedder, closing: AsyncExitStack
) -> Embedder:
    if isinstance(backend, LocalEmbedder):
        return backend
    embedder = OpenAIEmbedder(backend, gate=_gate(config), dimensions=config.embedding_dimensions)
    closing.push_async_callback(embedder.aclose)
    return embedder


def _connect_images(config: Config, closing: AsyncExitStack) -> ImageModel | None:
    if config.image_base_url or config.image_api_key:
        base_url, key = config.image_base_url, config.image_api_key
    elif not config.uses_local_model:
        base_url, key = config.openai_base_url, config.openai_api_key
    else:
        return None
    images = OpenAIImages(Endpoint(base_url, reveal(key), config.image_model))
    closing.push_async_callback(images.aclose)
    return images


def _connect_selector(
    config: Config, chat_endpoint: Endpoint, chat: StructuredOutput, closing: AsyncExitStack
) -> ChatModel | None:
    has_own_endpoint = bool(config.selection_base_url or config.selection_api_key)
    default = "rank" if config.uses_local_model and not has_own_endpoint else "model"
    if (config.memory_selection or default) == "rank":
        return None
    model = config.selection_model or config.model
    if has_own_endpoint:
        endpoint = Endpoint(config.selection_base_url, reveal(config.selection_api_key), model)
    elif config.selection_model and not config.uses_local_model:
        endpoint = replace(chat_endpoint, model=model)
    else:
        return chat
    shared = None if has_own_endpoint else chat.chat.gate
    return connect_chat(config, endpoint, closing, local=False, gate=shared)
