"""What the service assumes of a chat model, and of the endpoint that serves it."""

import re
from dataclasses import dataclass
from typing import Literal

from app.adapters.endpoint import Endpoint

TokenParameter = Literal["max_completion_tokens", "max_tokens"]
CacheMarker = Literal["prompt_cache_breakpoint", "cache_control"]

# Gateways put a vendor before the name. Azure's gpt-35-turbo is not a 35th version.
_GPT_VERSION = re.compile(r"\bgpt-(\d)(?:\.(\d+))?(?!\d)")
_FIRST_GPT_WITH_BREAKPOINTS = (5, 6)
# A model that people run themselves may have such a word in its name, but not at its start.
_SHOWN_THE_SCHEMA = re.compile(r"(?:^|/)(?:gpt-\d|claude-)")


@dataclass(frozen=True)
class Quirks:
    """What an endpoint is expected to take. Whatever it then refuses is left out."""

    token_parameters: tuple[TokenParameter, ...] = ("max_tokens", "max_completion_tokens")
    """Names for the answer's limit, the likeliest first."""
    reasoning_tokens: int = 0
    takes_safety_identifier: bool = True
    cache_marker: CacheMarker | None = None
    shows_schema: bool = False
    """It shows the model the schema that it enforces. A grammar, as in llama.cpp, does not."""


@dataclass(frozen=True)
class Profile:
    writer: Literal["structured", "small"]
    """A capable model answers with structured plans. A small one writes plain lines."""
    prompt_tokens: int
    """The most that one prompt may take, however wide the window is."""
    continues_text: bool
    """It carries on from an answer that the prompt begins, as llama.cpp does."""
    quirks: Quirks = Quirks()


def quirks_of(endpoint: Endpoint) -> Quirks:
    if endpoint.is_local:
        return Quirks(takes_safety_identifier=False)
    marker = _cache_marker(endpoint)
    if endpoint.is_openai:
        limits: tuple[TokenParameter, ...] = ("max_completion_tokens", "max_tokens")
        return Quirks(limits, 4000, cache_marker=marker, shows_schema=True)
    shows_schema = bool(_SHOWN_THE_SCHEMA.search(endpoint.model.lower()))
    return Quirks(cache_marker=marker, shows_schema=shows_schema)


def _cache_marker(endpoint: Endpoint) -> CacheMarker | None:
    """By the model's name, since a gateway may stand before its maker."""
    if "claude" in (name := endpoint.model.lower()):
        # Anthropic's own OpenAI-compatible API has no prompt caching.
        return None if "api.anthropic.com" in (endpoint.base_url or "") else "cache_control"
    gpt = _GPT_VERSION.search(name)
    is_recent = gpt and (int(gpt[1]), int(gpt[2] or 0)) >= _FIRST_GPT_WITH_BREAKPOINTS
    return "prompt_cache_breakpoint" if is_recent else None
