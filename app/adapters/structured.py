"""The structured port: ask for an object, check it, and send a bad one back once."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from app.adapters.json_extraction import NoJsonError, extract_objects
from app.adapters.openai_chat import NoTextError, OpenAIChat
from app.adapters.openai_errors import SchemaBoundsError
from app.adapters.ports import Answer, BadOutputError, ChatMessage, Shape, TextModel, Usage
from app.adapters.repair import MESSAGE_OVERHEAD_TOKENS, REPAIR_TOKENS, repair_prompt
from app.adapters.strict_schema import strict_schema
from app.kit.text import estimate_tokens

StructuredMode = Literal["json_schema", "json_object", "prompt"]

# The template's markers for this many messages are kept out of the caller's budget.
_EXPECTED_MESSAGES = 24
# Callers may build a class for one call, so the cache of schemas needs a limit.
_CACHED_SHAPES = 256


@dataclass(frozen=True)
class _Contract:
    """The ways to tell an endpoint about one shape."""

    instruction: str
    instruction_tokens: int
    bounded_format: dict[str, Any]
    unbounded_format: dict[str, Any]


class _UnusableError(Exception):
    """The message is safe to show. `problem` may quote the output, so only the model sees it."""

    def __init__(self, message: str, *, problem: str, reply: Answer[str]) -> None:
        super().__init__(message)
        self.problem = problem
        self.reply = reply


class StructuredOutput:
    """`prompt` mode works on any text model. The other two need an OpenAIChat."""

    def __init__(
        self,
        chat: TextModel,
        *,
        mode: StructuredMode,
        context_tokens: int,
        schema_in_prompt: bool = True,
    ) -> None:
        openai_chat = chat if isinstance(chat, OpenAIChat) else None
        if mode != "prompt" and not openai_chat:
            raise TypeError(f"The {mode} mode needs an OpenAIChat.")
        self._chat = chat
        self._formatting_chat = None if mode == "prompt" else openai_chat
        self._mode = mode
        self._window = context_tokens - (openai_chat.reasoning_tokens if openai_chat else 0)
        # In the other modes the prompt is the model's only way to learn the shape.
        self._schema_in_prompt = schema_in_prompt or mode != "json_schema"
        self._endpoint_takes_bounds = True
        self._contract = lru_cache(_CACHED_SHAPES)(_draw_up_contract)

    def prompt_budget(self, shape: type[BaseModel], max_tokens: int) -> int:
        schema = self._contract(shape).instruction_tokens if self._schema_in_prompt else 0
        margin = _EXPECTED_MESSAGES * MESSAGE_OVERHEAD_TOKENS + REPAIR_TOKENS
        return max(0, self._window - max_tokens - schema - margin)

    async def generate(
        self,
        messages: Sequence[ChatMessage],
        shape: type[Shape],
        *,
        max_tokens: int,
        background: bool = False,
    ) -> Answer[Shape]:
        if self._schema_in_prompt:
            messages = _instructed(messages, self._contract(shape).instruction)
        try:
            return await self._attempt(messages, shape, max_tokens, background)
        except _UnusableError as failure:
            rejected, problem = failure.reply, failure.problem

        retry = repair_prompt(messages, rejected.value, problem, window=self._window - max_tokens)
        try:
            repaired = await self._attempt(retry, shape, max_tokens, background)
        except _UnusableError as failure:
            raise BadOutputError(f"{failure} A second try did not help.") from None
        return Answer(repaired.value, rejected.usage + repaired.usage)

    async def _attempt(
        self, messages: Sequence[ChatMessage], shape: type[Shape], max_tokens: int, background: bool
    ) -> Answer[Shape]:
        try:
            reply = await self._ask(messages, self._contract(shape), max_tokens, background)
        except BadOutputError as error:
            silence = Answer("", error.usage if isinstance(error, NoTextError) else Usage())
            raise _UnusableError(str(error), problem="it was empty", reply=silence) from None
        return Answer(_read_object(reply, shape), reply.usage)

    async def _ask(
        self,
        messages: Sequence[ChatMessage],
        contract: _Contract,
        max_tokens: int,
        background: bool,
    ) -> Answer[str]:
        chat = self._formatting_chat
        if chat is None:
            return await self._chat.complete(messages, max_tokens=max_tokens, background=background)

        async def ask_in(response_format: dict[str, Any]) -> Answer[str]:
            return await chat.complete(
                messages,
                max_tokens=max_tokens,
                background=background,
                response_format=response_format,
            )

        if self._mode == "json_object":
            return await ask_in({"type": "json_object"})
        if self._endpoint_takes_bounds:
            try:
                return await ask_in(contract.bounded_format)
            except SchemaBoundsError:
                # Strict modes differ on these keywords, and asking is the only way to find out.
                self._endpoint_takes_bounds = False
        return await ask_in(contract.unbounded_format)


def _draw_up_contract(shape: type[BaseModel]) -> _Contract:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", shape.__name__)[:64]

    def response_format(schema: dict[str, Any]) -> dict[str, Any]:
        named = {"name": name, "strict": True, "schema": schema}
        return {"type": "json_schema", "json_schema": named}

    schema = strict_schema(shape)
    compact = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    instruction = f"Answer with one JSON object and nothing else. Its JSON schema:\n{compact}"
    return _Contract(
        instruction=instruction,
        instruction_tokens=estimate_tokens(f"{instruction}\n\n"),
        bounded_format=response_format(schema),
        unbounded_format=response_format(strict_schema(shape, bounds=False)),
    )


def _instructed(messages: Sequence[ChatMessage], instruction: str) -> list[ChatMessage]:
    """The instruction leads: it never changes, so providers can cache it with what follows."""
    if messages and messages[0]["role"] == "system":
        instruction = f"{instruction}\n\n{messages[0]['content']}"
        messages = messages[1:]
    return [ChatMessage(role="system", content=instruction), *messages]


def _read_object(reply: Answer[str], shape: type[Shape]) -> Shape:
    try:
        candidates = extract_objects(reply.value)
    except NoJsonError as error:
        message = f"The model's answer was unusable: {error}."
        raise _UnusableError(message, problem=str(error), reply=reply) from None

    failures = []
    for candidate in candidates:
        try:
            return shape.model_validate(candidate)
        except ValidationError as error:
            failures.append(error)
    faults = failures[0].errors()
    kinds = ", ".join(sorted({fault["type"] for fault in faults}))
    problem = "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'object'}: {fault['msg']}" for fault in faults
    )
    message = f"The model's answer was not a valid {shape.__name__} ({kinds})."
    raise _UnusableError(message, problem=problem, reply=reply)
