"""The text port, over any OpenAI-compatible chat endpoint."""

from collections.abc import Sequence
from typing import Any, Literal

from app.adapters.endpoint import Endpoint
from app.adapters.gate import ModelGate
from app.adapters.ports import Answer, BadOutputError, ChatMessage, ModelError, Usage
from app.adapters.reasoning import strip_reasoning
from app.kit.text import clean

TokenParameter = Literal["max_completion_tokens", "max_tokens"]


class NoTextError(BadOutputError):
    """The model refused or said nothing. The call still took tokens."""

    def __init__(self, message: str, usage: Usage) -> None:
        super().__init__(message)
        self.usage = usage


class OpenAIChat:
    """The deadline starts once the gate lets a call through: a queue is not a failure."""

    def __init__(
        self,
        endpoint: Endpoint,
        *,
        gate: ModelGate,
        timeout_seconds: float = 60,
        token_parameter: TokenParameter,
        reasoning_tokens: int = 0,
        temperature: float | None = None,
        extra_body: dict[str, Any] | None = None,
    ) -> None:
        from app.adapters.openai_api import OpenAIApi

        self._api = OpenAIApi(endpoint, subject="model endpoint", timeout_seconds=timeout_seconds)
        self._gate = gate
        self._token_parameter = token_parameter
        self._reasoning_tokens = reasoning_tokens
        self._options: dict[str, Any] = {"model": endpoint.model, **(extra_body or {})}
        if temperature is not None:  # Reasoning models refuse any temperature.
            self._options["temperature"] = temperature

    @property
    def reasoning_tokens(self) -> int:
        return self._reasoning_tokens

    async def complete(
        self,
        messages: Sequence[ChatMessage],
        *,
        max_tokens: int,
        background: bool = False,
        response_format: dict[str, Any] | None = None,
    ) -> Answer[str]:
        body = {
            **self._options,
            "messages": [{**message, "content": clean(message["content"])} for message in messages],
            self._token_parameter: max_tokens + self._reasoning_tokens,
        }
        if response_format:
            body["response_format"] = response_format
        async with self._gate.slot(background=background):
            completion = await self._api.post("/chat/completions", body)
        return _read_answer(completion)

    async def aclose(self) -> None:
        await self._api.aclose()


def _read_answer(completion: dict[str, Any]) -> Answer[str]:
    match completion.get("choices"):
        case [{"message": dict(message)} as choice, *_]:
            finish_reason = choice.get("finish_reason")
        case _:
            raise ModelError("The model endpoint's answer holds no message.")
    if finish_reason == "error" or choice.get("error"):
        raise ModelError("The model endpoint failed part-way through its answer.")
    usage = _read_usage(completion)
    if message.get("refusal") or finish_reason == "content_filter":
        raise NoTextError("The model refused to answer.", usage)
    if text := strip_reasoning(clean(_read_text(message))):
        return Answer(text, usage)
    if finish_reason == "length":
        raise NoTextError(
            "The model ran out of tokens before it answered; raise OFFHOURS_REASONING_TOKENS.",
            usage,
        )
    raise NoTextError("The model's answer was empty.", usage)


def _read_text(message: dict[str, Any]) -> str:
    match message.get("content"):
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case list(parts):  # Parts of any other type are reasoning.
            return "".join(_read_text({"content": part}) for part in parts)
    return ""


def _read_usage(completion: dict[str, Any]) -> Usage:
    match completion.get("usage"):
        case {"prompt_tokens": int(prompt_tokens), "completion_tokens": int(completion_tokens)}:
            return Usage(max(0, prompt_tokens), max(0, completion_tokens))
    return Usage()
