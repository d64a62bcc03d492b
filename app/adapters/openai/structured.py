"""The chat port: ask for an object, check it, and send a bad one back once."""

import json
import re
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from cachetools import LRUCache
from pydantic import BaseModel, ValidationError

from app.adapters.json_extraction import NoJsonError, extract_beginning, extract_objects
from app.adapters.metered import meter, note_unusable
from app.adapters.openai.chat import OpenAIChat
from app.adapters.openai.errors import InvalidObjectError, RefusedRequestError
from app.adapters.openai.repair import MESSAGE_OVERHEAD_TOKENS, REPAIR_TOKENS, repair_prompt
from app.adapters.openai.requests import Request
from app.adapters.openai.strict_schema import sketch, strict_schema
from app.adapters.ports import Answer, ChatMessage, ModelError, Salvageable, Shape, Usage
from app.kit.metrics import Metrics
from app.text.strings import estimate_tokens

StructuredMode = Literal["json_schema", "json_object", "prompt"]

# The template's markers for this many messages are kept out of the caller's budget.
_EXPECTED_MESSAGES = 10
# Callers may build a class for one call, so the cache of schemas needs a limit.
_CACHED_SHAPES = 256
_ROOM_FOR_A_WHOLE_SCHEMA = 6000


@dataclass(frozen=True)
class _Form:
    """One way to ask for a shape."""

    mode: StructuredMode
    instruction: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class StructuredOutput:
    """A copy for another `user` shares all that has been found out about the endpoint."""

    chat: OpenAIChat
    modes: list[StructuredMode]
    """Those that the endpoint has not refused, the strictest first."""
    metrics: Metrics
    schema_in_prompt: bool = True
    user: str | None = None
    _forms: LRUCache[type, list[_Form]] = field(default_factory=partial(LRUCache, _CACHED_SHAPES))

    def prompt_budget(self, shape: type[BaseModel] | None, max_tokens: int) -> int:
        room = self._room(shape, max_tokens)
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
        request = Request(messages, max_tokens, background, self.user, fields)
        return await meter(self.metrics, "text", self.chat.complete(request))

    async def generate(
        self,
        messages: Sequence[ChatMessage],
        shape: type[Shape],
        *,
        max_tokens: int,
        background: bool = False,
    ) -> Answer[Shape]:
        request = Request(messages, max_tokens, background, self.user)
        return await meter(self.metrics, shape.__name__, self._ask_and_repair(request, shape))

    async def _ask_and_repair(self, first: Request, shape: type[Shape]) -> Answer[Shape]:
        request, wasted = first, Usage()
        while True:
            reply = Answer("", Usage())
            try:
                reply = await self._ask(request, shape)
                return Answer(_read_object(reply, shape), wasted + reply.usage)
            except ModelError as error:
                wasted = error.usage = wasted + reply.usage + error.usage
                if isinstance(error, InvalidObjectError):
                    note_unusable()
                if request is not first or not isinstance(error, InvalidObjectError):
                    raise
                if reply.value and not reply.is_cut_off:
                    # A gateway may take a schema and drop it.
                    self.chat.quirks = replace(self.chat.quirks, shows_schema=False)
                room = self._room(shape, first.max_tokens) - MESSAGE_OVERHEAD_TOKENS
                prompt = repair_prompt(first.messages, reply.value, error.problem, window=room)
                request = replace(first, messages=prompt)

    async def _ask(self, request: Request, shape: type[Shape]) -> Answer[str]:
        """Endpoints differ in the forms that they take, and asking is the only way to find out.

        A plainer form is kept only once it has worked, since a refusal may have another cause. It
        is kept for this shape alone, unless the endpoint objected to the mode itself.
        """
        forms = self._forms_of(shape)
        suspects: dict[StructuredMode, Set[str]] = {}
        while True:
            form, *plainer = forms
            if form.mode == "json_schema" and self.chat.quirks.shows_schema:
                form = replace(form, instruction="")
            try:
                answer = await self.chat.complete(_in_form(request, form))
                break
            except RefusedRequestError as error:
                bounds = {"bounds"} if plainer and plainer[0].mode == form.mode else set()
                if not (plainer and error.suspects & {"schema", "response_format", *bounds}):
                    raise
                forms, suspects[form.mode] = plainer, error.suspects
        if suspects:
            self._forms[shape] = forms
            refused = {mode for mode, parts in suspects.items() if "response_format" in parts}
            self._stop_using(refused - {form.mode})
        if suspects.keys() - {form.mode} and form.mode != self.modes[0]:
            advice = f"The endpoint refuses the schema of {shape.__name__}, so it gets {form.mode}."
            self.chat.advise(shape.__name__, advice)
        return answer

    def _stop_using(self, refused: Set[StructuredMode]) -> None:
        strictest = self.modes[0]
        self.modes[:] = [mode for mode in self.modes if mode not in refused]
        if strictest != self.modes[0]:
            advice = f"The endpoint needs OFFHOURS_STRUCTURED_MODE={self.modes[0]}."
            self.chat.advise("OFFHOURS_STRUCTURED_MODE", advice)

    def _room(self, shape: type[BaseModel] | None, max_tokens: int) -> int:
        instruction = self._forms_of(shape)[0].instruction if shape else ""
        return self.chat.window.prompt_room(max_tokens) - estimate_tokens(instruction)

    def _forms_of(self, shape: type[BaseModel]) -> list[_Form]:
        if (forms := self._forms.get(shape)) is None:
            has_room = self.chat.window.prompt_room(0) >= _ROOM_FOR_A_WHOLE_SCHEMA
            forms = self._forms[shape] = _every_form(shape, self.schema_in_prompt, has_room)
        return [form for form in forms if form.mode in self.modes]


def _every_form(shape: type[BaseModel], schema_in_prompt: bool, has_room: bool) -> list[_Form]:
    """From the strictest to the plainest. Where no schema is enforced, the prompt must give it."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", shape.__name__)[:64]
    schema, unbounded = strict_schema(shape), strict_schema(shape, bounds=False)
    compact = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    order = "Answer with one line of JSON and nothing else."
    short = f"{order} Its type:\n{sketch(schema)}\n\n"
    full = f"{order} Its JSON schema:\n{compact}\n\n" if has_room else short

    def enforcing(schema: dict[str, Any]) -> _Form:
        named = {"name": name, "strict": True, "schema": schema}
        fields = {"response_format": {"type": "json_schema", "json_schema": named}}
        return _Form("json_schema", short if schema_in_prompt else "", fields)

    return [
        *map(enforcing, [schema] if schema == unbounded else [schema, unbounded]),
        _Form("json_object", full, {"response_format": {"type": "json_object"}}),
        _Form("prompt", full, {}),
    ]


def _in_form(request: Request, form: _Form) -> Request:
    """The instruction leads: it never changes, so providers can cache it with what follows."""
    messages = list(request.messages)
    if messages[0]["role"] == "system":
        messages[0] = {**messages[0], "content": form.instruction + messages[0]["content"]}
    elif form.instruction:
        messages.insert(0, {"role": "system", "content": form.instruction})
    return replace(request, messages=messages, fields=form.fields)


def _read_object(reply: Answer[str], shape: type[Shape]) -> Shape:
    if reply.is_cut_off and issubclass(shape, Salvageable):
        with suppress(ValueError):
            return shape.from_beginning(extract_beginning(reply.value))
    try:
        candidates = extract_objects(reply.value)
    except NoJsonError as error:
        problem = str(error) if reply.value else "it was empty"
        message = f"The model's answer was unusable: {problem}."
        raise InvalidObjectError(message, problem=problem) from None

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
    raise InvalidObjectError(message, problem=problem)
