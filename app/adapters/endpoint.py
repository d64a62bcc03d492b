"""Where a model is served."""

from dataclasses import dataclass, field

LOCAL = "local"
"""In usage, the address of the llama.cpp that this service started."""
LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
"""No proxy can reach these."""


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible API. No base URL means OpenAI's own; a private one may need no key."""

    base_url: str | None
    api_key: str | None = field(repr=False)
    model: str
    is_local: bool = False
    """It is the llama.cpp that this service started."""

    @property
    def is_openai(self) -> bool:
        return "api.openai.com" in (self.base_url or "api.openai.com")
