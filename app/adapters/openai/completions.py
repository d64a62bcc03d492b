"""Reading a chat completion, in each of the ways that endpoints write one."""

from dataclasses import dataclass
from typing import Any

from app.adapters.openai.errors import CONTENT_FILTER, FILTERED, translate_error_in_answer
from app.adapters.ports import ContentRefusedError, ModelError, Usage
from app.adapters.reasoning import strip_reasoning
from app.text.strings import clean


@dataclass(frozen=True)
class Completion:
    text: str
    usage: Usage
    is_cut_off: bool
    has_thoughts: bool

    @property
    def ran_out_thinking(self) -> bool:
        return self.is_cut_off and (self.has_thoughts or not self.text)


def read_completion(payload: dict[str, Any], prefill: str = "") -> Completion:
    """`prefill` is the start of the answer that the prompt gave, which llama.cpp sends back."""
    choices, counts = payload.get("choices"), payload.get("usage")
    choice = choices[0] if isinstance(choices, list) and choices else None
    usage = _read_usage(counts)
    if error := _fault_in(choice := choice if isinstance(choice, dict) else {}):
        error.usage = usage
        raise error
    message = choice["message"]
    written = clean(_read_text(message)).strip()
    text = strip_reasoning(written.split(prefill.strip(), 1)[-1] if prefill else written)
    return Completion(
        text=text,
        usage=usage,
        is_cut_off=choice.get("finish_reason") == "length",
        has_thoughts=(text != written and not prefill)
        or bool(message.get("reasoning_content") or message.get("reasoning"))
        or _count(counts, "completion_tokens_details", "reasoning_tokens") > 0
        or usage.completion_tokens > _count(counts, "completion_tokens"),
    )


def _fault_in(choice: dict[str, Any]) -> ModelError | None:
    reasons = [str(choice.get(name)) for name in ("finish_reason", "native_finish_reason")]
    if any(map(CONTENT_FILTER.search, reasons)):
        return ContentRefusedError(f"{FILTERED}.")
    match choice:
        case {"error": error} if error:
            return translate_error_in_answer("model endpoint", error)
        case {"finish_reason": "error"}:
            return ModelError("The model endpoint failed part-way through its answer.")
        case {"message": {"content": [{"refusal": words}, *_]} | {"refusal": words}} if words:
            return ContentRefusedError(f"{FILTERED}.")
        case {"message": dict()}:
            return None
    return ModelError("The model endpoint's answer holds no message.")


def _read_usage(counts: Any) -> Usage:
    prompt = _count(counts, "prompt_tokens")
    rest = prompt and _count(counts, "total_tokens") - prompt  # Gemini's thinking is only in this.
    return Usage(
        prompt,
        max(_count(counts, "completion_tokens"), rest),
        _count(counts, "prompt_tokens_details", "cached_tokens")
        or _count(counts, "prompt_cache_hit_tokens"),
        _count(counts, "prompt_tokens_details", "cache_write_tokens")
        or _count(counts, "cache_creation_input_tokens"),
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
