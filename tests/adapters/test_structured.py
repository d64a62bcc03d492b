import traceback

import pytest
from pydantic import BaseModel, Field

from app.adapters.openai.repair import prompt_tokens
from app.adapters.openai.window import Window
from app.adapters.ports import Answer, BadOutputError, ModelError, Usage
from app.text.strings import estimate_tokens
from tests.support.scripted_model import Raw, completion

pytestmark = pytest.mark.anyio

PROMPT = [{"role": "system", "content": "You are Mara."}, {"role": "user", "content": "hello"}]
GOOD = {"messages": ["hi"]}
BAD_OUTPUTS = [
    completion('{"messages": ["private', "length"),
    completion(""),
    completion("private prose"),
    completion({"messages": "private"}),
    completion({"messages": ["private"] * 3}),
]


class Reply(BaseModel):
    messages: list[str] = Field(max_length=2)


def in_turn(*answers):
    remaining = iter(answers)
    return lambda _: next(remaining)


@pytest.mark.parametrize("mode", ["json_schema", "json_object", "prompt"])
async def test_every_mode_finds_the_object(provider, make_model, mode):
    provider.respond = in_turn(
        '<think>try {x} or {"messages": []}</think>Sure!\n```json\n{"messages": ["hi"]}\n```'
    )
    answer = await make_model(mode).generate(PROMPT, Reply, max_tokens=50)
    [call] = provider.calls
    assert answer == Answer(Reply(messages=["hi"]), Usage(10, 5))
    assert call.body.get("response_format", {"type": "prompt"})["type"] == mode
    assert "{messages: Array<string> (max 2)}" in call.messages[0]["content"]
    assert call.messages[0]["content"].endswith("You are Mara.")
    assert PROMPT[0]["content"] == "You are Mara."


async def test_the_schema_can_stay_out_of_the_prompt(provider, make_model):
    provider.respond = in_turn(GOOD)
    await make_model(schema_in_prompt=False).generate(PROMPT, Reply, max_tokens=50)
    [call] = provider.calls
    assert (call.messages, call.shape) == (PROMPT, "Reply")


@pytest.mark.parametrize("bad", BAD_OUTPUTS)
async def test_bad_output_is_repaired(provider, make_model, bad):
    provider.respond = in_turn(bad, GOOD)
    answer = await make_model().generate(PROMPT, Reply, max_tokens=50)
    roles = [message["role"] for message in provider.calls[1].messages]
    assert answer == Answer(Reply(messages=["hi"]), Usage(20, 10))
    assert "could not be used" in provider.calls[1].messages[-1]["content"]
    assert roles in (["system", "user"], ["system", "user", "assistant", "user"])


@pytest.mark.parametrize("bad", BAD_OUTPUTS)
async def test_repair_is_tried_once_and_the_error_quotes_nothing(provider, make_model, bad):
    provider.respond = lambda _: bad
    with pytest.raises(BadOutputError) as raised:
        await make_model().generate(PROMPT, Reply, max_tokens=50)
    assert (len(provider.calls), raised.value.usage) == (2, Usage(20, 10))
    assert "private" not in "".join(traceback.format_exception(raised.value))


async def test_an_endpoint_failure_is_left_to_the_caller(provider, make_model):
    provider.respond = lambda _: Raw(503)
    with pytest.raises(ModelError, match="503"):
        await make_model().generate(PROMPT, Reply, max_tokens=50)
    assert len(provider.calls) == 1


@pytest.mark.parametrize("count", [1, 10])
async def test_a_full_prompt_and_its_repair_fit_the_window(provider, make_model, count):
    model = make_model()
    content = "7" * (model.prompt_budget(Reply, 300) // count)
    assert estimate_tokens(content) == len(content) > 0
    provider.respond = in_turn({"messages": list(range(500))}, GOOD)
    await model.generate([{"role": "user", "content": content}] * count, Reply, max_tokens=300)
    assert max(prompt_tokens(call.messages) for call in provider.calls) + 300 <= 2048


async def test_reasoning_tokens_come_out_of_the_budget(make_model):
    thinker = make_model("prompt", window=Window(2048, 500))
    assert thinker.prompt_budget(Reply, 50) == make_model().prompt_budget(Reply, 50) - 500


async def test_bounds_are_dropped_for_an_endpoint_that_refuses_them(provider, make_model):
    refusal = Raw(400, {"error": {"message": "Invalid schema: 'maxItems' is not permitted."}})
    provider.respond = lambda call: refusal if "maxItems" in str(call.schema) else GOOD
    model = make_model()
    for _ in range(2):
        await model.generate(PROMPT, Reply, max_tokens=50)
    assert ["maxItems" in str(call.schema) for call in provider.calls] == [True, False, False]
