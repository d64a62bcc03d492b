"""Where a model is served."""

from dataclasses import dataclass, field

OPENAI_REASONING_TOKENS = 4000


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible API. No base URL means OpenAI's own; a private one may need no key."""

    base_url: str | None
    api_key: str | None = field(repr=False)
    model: str

    @property
    def is_openai(self) -> bool:
        return "api.openai.com" in (self.base_url or "api.openai.com")
