"""Writing a chat request, with the extras that its endpoint takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from app.adapters.ports import ChatMessage
from app.adapters.profiles import CacheMarker, Quirks
from app.text.strings import clean

_MARKS = {"prompt_cache_breakpoint": {"mode": "explicit"}, "cache_control": {"type": "ephemeral"}}
_MOST_BREAKPOINTS = 4


@dataclass(frozen=True)
class Request:
    messages: Sequence[ChatMessage]
    max_tokens: int
    is_background: bool = False
    user: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """These outrank the extras."""

    def body(self, limit: int, quirks: Quirks) -> dict[str, Any]:
        extras: dict[str, Any] = {}
        if self.user and quirks.takes_safety_identifier:
            extras["safety_identifier"] = self.user
        if quirks.cache_marker == "prompt_cache_breakpoint":
            # Otherwise the whole prompt is stored, at a surcharge, and never read again.
            extras["prompt_cache_options"] = {"mode": "explicit"}
            extras |= {"prompt_cache_key": self.user} if self.user else {}
        marked = dict.fromkeys(_breakpoints(self.messages), quirks.cache_marker)
        messages = [_as_sent(one, marked.get(place)) for place, one in enumerate(self.messages)]
        return extras | self.fields | {"messages": messages, quirks.token_parameters[0]: limit}


def _as_sent(message: ChatMessage, marker: CacheMarker | None) -> dict[str, Any]:
    content: Any = clean(message["content"])
    if url := message.get("image_url"):
        image = {"type": "image_url", "image_url": {"url": url}}
        content = [image, {"type": "text", "text": content}]
    elif marker and content:
        content = [{"type": "text", "text": content, marker: _MARKS[marker]}]
    return {"role": message["role"], "content": content}


def _breakpoints(messages: Sequence[ChatMessage]) -> list[int]:
    """OpenAI reads its cache only at a breakpoint, so the last turns' are marked again."""
    marked = [place for place, one in enumerate(messages) if one.get("ends_prefix")]
    before = range(max(marked, default=0))
    earlier = [place for place in before if messages[place]["role"] == "assistant"]
    return [*dict.fromkeys(marked + earlier[::-1])][:_MOST_BREAKPOINTS]
