"""Where a model is served."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible API. No base URL means OpenAI's own; a private one may need no key."""

    base_url: str | None
    api_key: str | None = field(repr=False)
    model: str
