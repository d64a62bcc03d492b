"""A chat model's profile and adapter. What the operator left unset suits the endpoint."""

from contextlib import AsyncExitStack
from dataclasses import replace
from typing import get_args

from app.adapters.endpoint import Endpoint
from app.adapters.gate import ModelGate
from app.adapters.local.chat import LOCAL_BACKGROUND, LOCAL_FOREGROUND, LOCAL_SLOTS
from app.adapters.openai.api import OpenAIApi
from app.adapters.openai.chat import OpenAIChat
from app.adapters.openai.structured import StructuredMode, StructuredOutput
from app.adapters.openai.window import SMALLEST_WINDOW, Window
from app.adapters.profiles import Profile, quirks_of
from app.config import Config
from app.kit.errors import SetupError
from app.kit.metrics import Metrics
from app.wiring.backends import LOCAL_CONTEXT_TOKENS

_HOSTED_CONTEXT_TOKENS = 16_000


def profile_of(config: Config, endpoint: Endpoint) -> Profile:
    is_small, quirks = config.is_small(endpoint.model), quirks_of(endpoint)
    if config.token_parameter:
        quirks = replace(quirks, token_parameters=(config.token_parameter,))
    if config.reasoning_tokens is not None:
        quirks = replace(quirks, reasoning_tokens=config.reasoning_tokens)
    # The operator's size was chosen for the server's model, and would not suit the other kind.
    chosen = config.prompt_tokens if is_small == config.model_is_small else None
    prompt_tokens = chosen or (2200 if is_small else 9000)
    return Profile("small" if is_small else "structured", prompt_tokens, endpoint.is_local, quirks)


def open_api(
    endpoint: Endpoint, subject: str, seconds: float, closing: AsyncExitStack
) -> OpenAIApi:
    api = OpenAIApi(endpoint, subject=subject, timeout_seconds=seconds)
    closing.push_async_callback(api.session.close)
    return api


def connect_chat(
    config: Config,
    endpoint: Endpoint,
    metrics: Metrics,
    closing: AsyncExitStack,
    subject: str = "model endpoint",
) -> StructuredOutput:
    seconds = config.model_timeout_seconds or (180 if endpoint.is_local else 60)
    slots = LOCAL_SLOTS if endpoint.is_local else config.model_concurrency
    api = open_api(endpoint, subject, seconds, closing)
    return chat_through(api, ModelGate(slots, config.retry_seconds), config, endpoint, metrics)


def chat_through(
    api: OpenAIApi, gate: ModelGate, config: Config, endpoint: Endpoint, metrics: Metrics
) -> StructuredOutput:
    """Models at one endpoint share its connections and its gate. Each finds out its own needs."""
    profile, local = profile_of(config, endpoint), endpoint.is_local
    always = {} if config.temperature is None else {"temperature": config.temperature}
    always |= config.extra_body or {}
    context = config.context_tokens or (LOCAL_CONTEXT_TOKENS if local else _HOSTED_CONTEXT_TOKENS)
    chat = OpenAIChat(
        api,
        gate,
        endpoint.model,
        _window(context, profile.quirks.reasoning_tokens),
        profile.quirks,
        foreground=LOCAL_FOREGROUND | always if local else always,
        background=LOCAL_BACKGROUND | always if local else always,
        background_patience=1 if config.model_timeout_seconds else 5,
    )
    modes = [config.structured_mode] if config.structured_mode else [*get_args(StructuredMode)]
    return StructuredOutput(chat, modes, metrics, schema_in_prompt=profile.writer != "small")


def _window(context: int, reasoning: int) -> Window:
    if context - reasoning < SMALLEST_WINDOW:
        raise SetupError(
            f"OFFHOURS_REASONING_TOKENS ({reasoning}) comes out of OFFHOURS_CONTEXT_TOKENS"
            f" ({context}), which leaves {max(0, context - reasoning)} tokens for a prompt and its"
            f" answer. They need {SMALLEST_WINDOW}: lower the first, or raise the second."
        )
    return Window(context, reasoning)
