"""Calls to any OpenAI-compatible chat endpoint, adjusted to what it turns out to need."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import structlog

from app.adapters.endpoint import Endpoint
from app.adapters.gate import ModelGate
from app.adapters.openai.completions import Completion, read_completion
from app.adapters.openai.errors import RefusedRequestError
from app.adapters.openai.window import Window
from app.adapters.ports import (
    Answer,
    BadOutputError,
    ChatMessage,
    ContextOverflowError,
    Usage,
)
from app.kit.text import clean

TokenParameter = Literal["max_completion_tokens", "max_tokens"]

_ABOUT_THINKING = (
    "Raise OFFHOURS_REASONING_TOKENS, or turn its thinking off in OFFHOURS_EXTRA_BODY, as with"
    ' {"reasoning_effort": "none"}.'
)

log = structlog.get_logger()


class NoTextError(BadOutputError):
    """The model refused or said nothing. The call still took tokens."""

    def __init__(self, message: str, usage: Usage) -> None:
        super().__init__(message)
        self.usage = usage


class OutOfTokensError(BadOutputError):
    """The model thought until its limit. Showing it its mistake would not help."""


@dataclass(frozen=True)
class Options:
    """Fields to add to a request, the later ones outranking the earlier."""

    foreground: dict[str, Any] = field(default_factory=dict)
    background: dict[str, Any] = field(default_factory=dict)
    always: dict[str, Any] = field(default_factory=dict)


class OpenAIChat:
    """The deadline starts once the gate lets a call through: a queue is not a failure."""

    def __init__(
        self,
        endpoint: Endpoint,
        *,
        gate: ModelGate,
        window: Window,
        token_parameters: Sequence[TokenParameter],
        options: Options,
        timeout_seconds: float = 60,
        background_patience: int = 1,
    ) -> None:
        """Of several `token_parameters`, the first that the endpoint takes is kept.

        A background call may take `background_patience` times as long: its answers are longer, and
        nobody is watching it type.
        """
        from app.adapters.openai.api import OpenAIApi

        self.window = window
        self.advice: dict[str, str] = {}
        """What had to be worked around, by the setting that would spare the trouble."""
        self._api = OpenAIApi(endpoint, subject="model endpoint", timeout_seconds=timeout_seconds)
        self._model = endpoint.model
        self.gate = gate
        self._background_patience = background_patience
        self._token_parameters = list(token_parameters)
        self._options = options
        self._has_answered = False

    def named(self, model: str) -> Self:
        """It shares the connections and the gate, and finds out its own needs."""
        twin = copy(self)
        twin._model, twin.window, twin.advice = model, copy(self.window), {}
        return twin

    async def complete(
        self,
        messages: Sequence[ChatMessage],
        *,
        max_tokens: int,
        background: bool = False,
        **fields: Any,
    ) -> Answer[str]:
        had_room = self.window.thinks_unasked
        completion = await self._ask(messages, max_tokens, background, fields)
        if completion.ran_out_thinking and not had_room:
            self.window.thinks_unasked = True
            self.advise("OFFHOURS_REASONING_TOKENS", f"The model thinks first. {_ABOUT_THINKING}")
            again = await self._ask(messages, max_tokens, background, fields)
            completion = replace(again, usage=completion.usage + again.usage)

        if completion.is_refusal:
            raise NoTextError("The model refused to answer.", completion.usage)
        if completion.text:
            self._has_answered = True
            return Answer(completion.text, completion.usage, completion.is_cut_off)
        if completion.is_cut_off:
            message = f"The model ran out of tokens before it answered. {_ABOUT_THINKING}"
            raise OutOfTokensError(message, retryable=self._has_answered)
        raise NoTextError("The model's answer was empty.", completion.usage)

    def advise(self, setting: str, advice: str) -> None:
        if self.advice.get(setting) != advice:
            self.advice[setting] = advice
            log.warning("model.adjusted", setting=setting, advice=advice)

    async def aclose(self) -> None:
        await self._api.aclose()

    async def _ask(
        self,
        messages: Sequence[ChatMessage],
        max_tokens: int,
        background: bool,
        fields: dict[str, Any],
    ) -> Completion:
        body = {
            "model": self._model,
            **(self._options.background if background else self._options.foreground),
            **self._options.always,
            **fields,
            "messages": [
                {"role": one["role"], "content": clean(one["content"])} for one in messages
            ],
        }
        try:
            async with self.gate.slot(background=background):
                limit = self.window.limit_for(messages, max_tokens)
                payload = await self._post(
                    body, limit, self._background_patience if background else 1
                )
        except ContextOverflowError as error:
            advice = "Set OFFHOURS_CONTEXT_TOKENS to the model's window."
            self.advise("OFFHOURS_CONTEXT_TOKENS", f"The endpoint refused a long prompt. {advice}")
            will_fit = self.window.shrink_below(messages)
            raise ContextOverflowError(f"{error} {advice}", retryable=will_fit) from None

        last = messages[-1]
        completion = read_completion(payload, last["content"] * (last["role"] == "assistant"))
        if self.window.shrink_if_cut(messages, read := completion.usage.prompt_tokens):
            self.advise(
                "OFFHOURS_CONTEXT_TOKENS",
                f"The endpoint truncated a prompt to {read} tokens. Widen its context window, or"
                " set OFFHOURS_CONTEXT_TOKENS to it.",
            )
        return completion

    async def _post(self, body: dict[str, Any], limit: int, patience: int) -> dict[str, Any]:
        usual, *others = self._token_parameters
        try:
            return await self._api.post("/chat/completions", body | {usual: limit}, patience)
        except RefusedRequestError as error:
            if error.setting != "OFFHOURS_TOKEN_PARAMETER" or not others:
                raise
        payload = await self._api.post("/chat/completions", body | {others[0]: limit}, patience)
        self._token_parameters = others
        advice = f"The endpoint refuses `{usual}`. Set OFFHOURS_TOKEN_PARAMETER={others[0]}."
        self.advise("OFFHOURS_TOKEN_PARAMETER", advice)
        return payload
