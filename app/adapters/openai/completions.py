"""Reading a chat completion, in each of the ways that endpoints write one."""

from dataclasses import dataclass
from typing import Any

from app.adapters.ports import ModelError, Usage
from app.adapters.reasoning import strip_reasoning
from app.kit.text import clean


@dataclass(frozen=True)
class Completion:
    text: str
    usage: Usage
    is_refusal: bool
    is_cut_off: bool
    has_thoughts: bool

    @property
    def ran_out_thinking(self) -> bool:
        return self.is_cut_off and (self.has_thoughts or not self.text)


def read_completion(payload: dict[str, Any], prefill: str = "") -> Completion:
    """`prefill` is the start of the answer that the prompt gave, which llama.cpp sends back."""
    match payload.get("choices"):
        case [{"message": dict(message)} as choice, *_]:
            finish_reason = choice.get("finish_reason")
        case _:
            raise ModelError("The model endpoint's answer holds no message.")
    if finish_reason == "error" or choice.get("error"):
        raise ModelError("The model endpoint failed part-way through its answer.")
    written = clean(_read_text(message)).strip()
    text = strip_reasoning(written.split(prefill.strip(), 1)[-1] if prefill else written)
    counts = payload.get("usage")
    return Completion(
        text=text,
        usage=Usage(
            _count(counts, "prompt_tokens"),
            _count(counts, "completion_tokens"),
            _count(counts, "prompt_tokens_details", "cached_tokens")
            or _count(counts, "prompt_cache_hit_tokens"),
        ),
        is_refusal=bool(message.get("refusal")) or finish_reason == "content_filter",
        is_cut_off=finish_reason == "length",
        has_thoughts=(text != written and not prefill)
        or bool(message.get("reasoning_content") or message.get("reasoning"))
        or _count(counts, "completion_tokens_details", "reasoning_tokens") > 0,
    )


def _read_text(message: dict[str, Any]) -> str:
    match message.get("content"):
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case list(parts):  # Parts of any other type are reasoning.
            return "".join(_read_text({"content": part}) for part in parts)
    return ""


def _count(counts: Any, *path: str) -> int:
    for key in path:
        counts = counts.get(key) if isinstance(counts, dict) else None
    return max(0, counts) if isinstance(counts, int) else 0
