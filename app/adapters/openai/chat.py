"""Calls to any OpenAI-compatible chat endpoint, adjusted to what it turns out to need."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from typing import Any

import structlog

from app.adapters.gate import ModelGate
from app.adapters.metered import note_call
from app.adapters.openai.api import OpenAIApi
from app.adapters.openai.completions import Completion, read_completion
from app.adapters.openai.errors import OutOfTokensError, RefusedRequestError
from app.adapters.openai.requests import Request
from app.adapters.openai.window import Window
from app.adapters.ports import Answer, ContextOverflowError, ModelError
from app.adapters.profiles import Quirks

_ABOUT_THINKING = (
    "Raise OFFHOURS_REASONING_TOKENS, or turn its thinking off in OFFHOURS_EXTRA_BODY, as with"
    ' {"reasoning_effort": "none"}.'
)

log = structlog.get_logger()


@dataclass
class OpenAIChat:
    """The deadline starts once the gate lets a call through: a queue is not a failure."""

    api: OpenAIApi
    gate: ModelGate
    model: str
    window: Window
    quirks: Quirks
    foreground: dict[str, Any] = field(default_factory=dict)
    """Fields to add to each request that someone is waiting for."""
    background: dict[str, Any] = field(default_factory=dict)
    background_patience: int = 1
    """A background call may take this many times as long, since its answers are longer."""
    advice: dict[str, str] = field(default_factory=dict, init=False)
    """What had to be worked around, by the setting that would spare the trouble."""
    _has_answered: bool = field(default=False, init=False)

    async def complete(self, request: Request) -> Answer[str]:
        """It may be empty. A model that thinks until its limit is asked again with more room."""
        options = self.background if request.is_background else self.foreground
        request = replace(request, fields={"model": self.model, **options, **request.fields})
        had_room = self.window.thinks_unasked
        completion = await self._ask(request)
        used = completion.usage
        try:
            if completion.ran_out_thinking and not had_room:
                self.window.thinks_unasked = True
                advice = f"The model thinks first. {_ABOUT_THINKING}"
                self.advise("OFFHOURS_REASONING_TOKENS", advice)
                completion = await self._ask(request)
                used += completion.usage
            if completion.is_cut_off and not completion.text:
                message = f"The model ran out of tokens before it answered. {_ABOUT_THINKING}"
                raise OutOfTokensError(message, retryable=self._has_answered)
        except ModelError as error:
            error.usage += used
            raise
        self._has_answered |= bool(completion.text)
        return Answer(completion.text, used, completion.is_cut_off)

    def advise(self, setting: str, advice: str) -> None:
        if self.advice.get(setting) != advice:
            self.advice[setting] = advice
            log.warning("model.adjusted", setting=setting, advice=advice)

    async def _ask(self, request: Request) -> Completion:
        messages, last = request.messages, request.messages[-1]
        prefill = last["content"] if last["role"] == "assistant" else ""
        try:
            async with self.gate.slot(background=request.is_background):
                completion = await self._call(request, prefill)
        except OutOfTokensError as error:
            return Completion("", error.usage, is_cut_off=True, has_thoughts=False)
        except ContextOverflowError as error:
            advice = "Set OFFHOURS_CONTEXT_TOKENS to the model's window."
            self.advise("OFFHOURS_CONTEXT_TOKENS", f"The endpoint refused a long prompt. {advice}")
            will_fit = self.window.shrink_below(messages)
            raise ContextOverflowError(f"{error} {advice}", retryable=will_fit) from None

        if self.window.shrink_if_cut(messages, read := completion.usage.prompt_tokens):
            self.advise(
                "OFFHOURS_CONTEXT_TOKENS",
                f"The endpoint truncated a prompt to {read} tokens. Widen its context window, or"
                " set OFFHOURS_CONTEXT_TOKENS to it.",
            )
        return completion

    async def _call(self, request: Request, prefill: str) -> Completion:
        try:
            completion = read_completion(await self._post(request), prefill)
        except ModelError as error:
            note_call(self.model, self.api.address, error.usage, is_failed=True)
            raise
        is_empty = completion.is_cut_off and not completion.text
        note_call(self.model, self.api.address, completion.usage, is_failed=is_empty)
        return completion

    async def _post(self, request: Request) -> dict[str, Any]:
        """A plainer request is kept only once it has worked: a refusal may have another cause."""
        limit = self.window.limit_for(request.messages, request.max_tokens)
        patience = self.background_patience if request.is_background else 1
        expected = quirks = self.quirks
        while True:
            body = request.body(limit, quirks)
            try:
                payload = await self.api.post("/chat/completions", body, patience)
                break
            except RefusedRequestError as error:
                quirks = _without(quirks, error.suspects)
                if request.body(limit, quirks) == body:
                    raise
        if quirks != expected:
            self.quirks = quirks
            log.info("model.request_simplified", **vars(quirks))
        if (name := quirks.token_parameters[0]) != expected.token_parameters[0]:
            advice = f"The endpoint needs OFFHOURS_TOKEN_PARAMETER={name}."
            self.advise("OFFHOURS_TOKEN_PARAMETER", advice)
        return payload


def _without(quirks: Quirks, refused: Set[str]) -> Quirks:
    if "max_tokens" in refused:
        quirks = replace(quirks, token_parameters=quirks.token_parameters[-1:])
    if "safety_identifier" in refused:
        quirks = replace(quirks, takes_safety_identifier=False)
    return replace(quirks, cache_marker=None) if "cache" in refused else quirks
