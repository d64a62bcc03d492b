"""Cache breakpoints and the safety identifier."""

import json

import pytest
from pydantic import BaseModel

from app.adapters.endpoint import Endpoint
from app.adapters.openai.requests import Request
from app.adapters.ports import Usage
from app.adapters.profiles import quirks_of
from tests.support.script import in_order
from tests.support.scripted_model import completion, error

pytestmark = pytest.mark.anyio

GOOD = {"text": "hi"}


class Reply(BaseModel):
    text: str


def prompt(exchanges=1):
    messages = [{"role": "system", "content": "You are Mara."}]
    for number in range(exchanges):
        messages += [{"role": role, "content": f"{number}"} for role in ("user", "assistant")]
    for end in (0, -1):
        messages[end]["ends_prefix"] = True
    return [*messages, {"role": "user", "content": "[It is noon.] hello"}]


def marked(call, marker):
    sent = enumerate(message["content"] for message in call.body["messages"])
    return [place for place, parts in sent if isinstance(parts, list) and marker in parts[0]]


@pytest.mark.parametrize(
    ("url", "model", "marker"),
    [
        (None, "gpt-5.6-luna", "prompt_cache_breakpoint"),
        (None, "gpt-6-luna", "prompt_cache_breakpoint"),
        ("https://gateway.example/v1", "openai/gpt-5.10", "prompt_cache_breakpoint"),
        ("https://gateway.example/v1", "anthropic/claude-sonnet-5.5", "cache_control"),
        ("https://api.anthropic.com/v1", "claude-sonnet-5-5", None),
        *((None, name, None) for name in ("gpt-5.5", "gpt-4o", "gpt-35-turbo", "gpt-oss-120b")),
    ],
)
def test_the_models_name_says_how_a_prefix_is_marked(url, model, marker):
    assert quirks_of(Endpoint(url, None, model)).cache_marker == marker


@pytest.mark.parametrize("mode", ["json_schema", "prompt"])
@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("gpt-5.6-luna", {"prompt_cache_breakpoint": {"mode": "explicit"}}),
        ("anthropic/claude-haiku-5.5", {"cache_control": {"type": "ephemeral"}}),
    ],
)
async def test_marks_outlast_the_instruction_and_a_repair(provider, make_model, mode, name, mark):
    provider.respond = in_order("prose", GOOD)
    await make_model(mode, model=name).generate(prompt(), Reply, max_tokens=50)
    assert [marked(call, *mark) for call in provider.calls] == [[0, 2], [0, 2]]
    for call in provider.calls:
        assert call.body["messages"][2]["content"] == [{"type": "text", "text": "0", **mark}]
        assert ("prompt_cache_options" in call.body) == name.startswith("gpt")
        assert "ends_prefix" not in json.dumps(call.body)


async def test_another_model_gets_plain_messages(provider, make_chat):
    await make_chat().complete(Request(prompt(), 5))
    plain = [{"role": one["role"], "content": one["content"]} for one in prompt()]
    assert provider.calls[0].body == {"model": "tiny", "messages": plain, "max_tokens": 5}


async def test_each_turn_has_a_breakpoint_where_the_last_one_wrote(provider, make_chat):
    chat = make_chat(model="gpt-5.6-luna")
    for exchanges in (20, 21):
        await chat.complete(Request(prompt(exchanges), 5))
    first, second = (marked(call, "prompt_cache_breakpoint") for call in provider.calls)
    assert (first, second) == ([0, 36, 38, 40], [0, 38, 40, 42])


@pytest.mark.parametrize(
    ("unknown", "refusal", "kept"),
    [
        ("safety_identifier", error("Unsupported parameter: safety_identifier"), "prompt_cache"),
        ("safety_identifier", error('Unknown name "safety_identifier"', 500), "prompt_cache"),
        ("prompt_cache", error("prompt_cache_breakpoint is not supported"), "safety_identifier"),
        ("prompt_cache", error("Extra inputs are not permitted", 422), "json_schema"),
        ("safety_identifier", error(""), "json_schema"),
    ],
)
async def test_a_refused_extra_is_dropped_for_good(provider, make_model, unknown, refusal, kept):
    provider.respond = lambda call: refusal if unknown in json.dumps(call.body) else GOOD
    model = make_model(model="gpt-5.6-luna", user="someone")
    for _ in range(2):
        await model.generate(prompt(), Reply, max_tokens=50)
    assert len(provider.calls) == 3
    assert kept in json.dumps(provider.calls[-1].body)


@pytest.mark.parametrize(
    "counts",
    [
        {"prompt_tokens_details": {"cached_tokens": 6, "cache_write_tokens": 3}},
        {"prompt_tokens_details": {"cached_tokens": 6}, "cache_creation_input_tokens": 3},
    ],
)
async def test_cache_writes_are_counted(provider, make_model, counts):
    provider.respond = lambda _: answer
    (answer := completion(GOOD)).body["usage"] |= counts
    model = make_model()
    assert (await model.generate(prompt(), Reply, max_tokens=50)).usage == Usage(10, 5, 6, 3)
    labels = {"shape": "Reply", "part": "cache_write"}
    assert model.metrics.registry.get_sample_value("offhours_model_tokens_total", labels) == 3
