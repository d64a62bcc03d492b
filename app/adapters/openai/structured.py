"""The chat port: ask for an object, check it, and send a bad one back once."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from app.adapters.json_extraction import NoJsonError, extract_beginning, extract_objects
from app.adapters.openai.chat import NoTextError, OpenAIChat, OutOfTokensError
from app.adapters.openai.errors import RefusedRequestError
from app.adapters.openai.repair import MESSAGE_OVERHEAD_TOKENS, REPAIR_TOKENS, repair_prompt
from app.adapters.openai.strict_schema import sketch, strict_schema
from app.adapters.ports import Answer, BadOutputError, ChatMessage, Salvageable, Shape, Usage
from app.kit.text import estimate_tokens

StructuredMode = Literal["json_schema", "json_object", "prompt"]

# The template's markers for this many messages are kept out of the caller's budget.
_EXPECTED_MESSAGES = 10
# Callers may build a class for one call, so the cache of schemas needs a limit.
_CACHED_SHAPES = 256
_ROOM_FOR_A_WHOLE_SCHEMA = 6000


@dataclass
class _Contract:
    """The ways to tell an endpoint about one shape."""

    in_full: str
    in_short: str
    formats: list[dict[str, Any]]
    """With bounds and then without, less any that the endpoint has refused."""


class _UnusableError(Exception):
    """The message is safe to show. `problem` may quote the output, so only the model sees it."""

    def __init__(self, message: str, *, problem: str, reply: Answer[str]) -> None:
        super().__init__(message)
        self.problem = problem
        self.reply = reply


class StructuredOutput:
    def __init__(
        self, chat: OpenAIChat, *, modes: Sequence[StructuredMode], schema_in_prompt: bool = True
    ) -> None:
        """Of several `modes`, the first that the endpoint takes is kept."""
        self.chat = chat
        self.modes = list(modes)
        self._schema_in_prompt = schema_in_prompt
        self._contract = lru_cache(_CACHED_SHAPES)(_draw_up_contract)

    def named(self, model: str) -> "StructuredOutput":
        chat, in_prompt = self.chat.named(model), self._schema_in_prompt
        return StructuredOutput(chat, modes=self.modes, schema_in_prompt=in_prompt)

    def prompt_budget(self, shape: type[BaseModel] | None, max_tokens: int) -> int:
        room = self.chat.window.prompt_room(max_tokens)
        if shape:
            room -= estimate_tokens(self._instruction(self._contract(shape), self.modes[0]))
        return max(0, room - _EXPECTED_MESSAGES * MESSAGE_OVERHEAD_TOKENS - REPAIR_TOKENS)

    async def write(
        self,
        messages: Sequence[ChatMessage],
        *,
        max_tokens: int,
        stop: Sequence[str] = (),
        temperature: float | None = None,
        background: bool = False,
    ) -> Answer[str]:
        fields: dict[str, Any] = {"stop": list(stop)} if stop else {}
        if temperature is not None:
            fields["temperature"] = temperature
        try:
            return await self.chat.complete(
                messages, max_tokens=max_tokens, background=background, **fields
            )
        except NoTextError as error:
            return Answer("", error.usage)

    async def generate(
        self,
        messages: Sequence[ChatMessage],
        shape: type[Shape],
        *,
        max_tokens: int,
        background: bool = False,
    ) -> Answer[Shape]:
        try:
            return await self._attempt(messages, shape, max_tokens, background)
        except _UnusableError as failure:
            rejected, problem = failure.reply, failure.problem

        instruction = self._instruction(self._contract(shape), self.modes[0])
        room = self.chat.window.prompt_room(max_tokens) - estimate_tokens(instruction)
        retry = repair_prompt(
            messages, rejected.value, problem, window=room - MESSAGE_OVERHEAD_TOKENS
        )
        try:
            repaired = await self._attempt(retry, shape, max_tokens, background)
        except _UnusableError as failure:
            raise BadOutputError(f"{failure} A second try did not help.") from None
        return Answer(repaired.value, rejected.usage + repaired.usage)

    def _instruction(self, contract: _Contract, mode: StructuredMode) -> str:
        """In the other modes the prompt is the model's only way to learn the shape."""
        if mode == "json_schema":
            return contract.in_short if self._schema_in_prompt else ""
        has_room = self.chat.window.prompt_room(0) >= _ROOM_FOR_A_WHOLE_SCHEMA
        return contract.in_full if has_room else contract.in_short

    async def _attempt(
        self, messages: Sequence[ChatMessage], shape: type[Shape], max_tokens: int, background: bool
    ) -> Answer[Shape]:
        try:
            reply = await self._ask(messages, self._contract(shape), max_tokens, background)
        except OutOfTokensError:
            raise
        except NoTextError as error:
            silence = Answer("", error.usage)
            raise _UnusableError(str(error), problem="it was empty", reply=silence) from None
        except BadOutputError as error:
            unseen = Answer("", Usage())
            raise _UnusableError(str(error), problem="it broke the schema", reply=unseen) from None
        if reply.is_cut_off and issubclass(shape, Salvageable):
            with suppress(ValueError):
                return Answer(shape.from_beginning(extract_beginning(reply.value)), reply.usage)
        return Answer(_read_object(reply, shape), reply.usage)

    async def _ask(
        self,
        messages: Sequence[ChatMessage],
        contract: _Contract,
        max_tokens: int,
        background: bool,
    ) -> Answer[str]:
        """Endpoints differ in the forms that they take, and asking is the only way to find out.

        A plainer form is kept only once it has worked, since a refusal may have another cause.
        """
        modes, formats = self.modes, contract.formats
        while True:
            fields: dict[str, Any] = {
                "json_schema": {"response_format": formats[0]},
                "json_object": {"response_format": {"type": "json_object"}},
                "prompt": {},
            }[modes[0]]
            instruction = self._instruction(contract, modes[0])
            prompt = _instructed(messages, instruction) if instruction else messages
            try:
                answer = await self.chat.complete(
                    prompt, max_tokens=max_tokens, background=background, **fields
                )
            except RefusedRequestError as error:
                if modes[0] == "json_schema" and formats[1:]:
                    formats = formats[1:]
                elif error.setting == "OFFHOURS_STRUCTURED_MODE" and modes[1:]:
                    modes = modes[1:]
                else:
                    raise
                continue
            if len(modes) < len(self.modes):
                advice = f"The endpoint needs OFFHOURS_STRUCTURED_MODE={modes[0]}."
                self.chat.advise("OFFHOURS_STRUCTURED_MODE", advice)
                self.modes = modes
            contract.formats = formats
            return answer


def _draw_up_contract(shape: type[BaseModel]) -> _Contract:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", shape.__name__)[:64]

    def response_format(schema: dict[str, Any]) -> dict[str, Any]:
        named = {"name": name, "strict": True, "schema": schema}
        return {"type": "json_schema", "json_schema": named}

    schema, plain = strict_schema(shape), strict_schema(shape, bounds=False)
    compact = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    order = "Answer with one line of JSON and nothing else."
    return _Contract(
        in_full=f"{order} Its JSON schema:\n{compact}\n\n",
        in_short=f"{order} Its type:\n{sketch(schema)}\n\n",
        formats=[*map(response_format, [schema] if schema == plain else [schema, plain])],
    )


def _instructed(messages: Sequence[ChatMessage], instruction: str) -> list[ChatMessage]:
    """The instruction leads: it never changes, so providers can cache it with what follows."""
    if messages and messages[0]["role"] == "system":
        instruction = instruction + messages[0]["content"]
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
