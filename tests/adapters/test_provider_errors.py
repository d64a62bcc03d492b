"""Each provider's way of saying no, as its docs or its users' reports give it."""

import traceback

import pytest
from pydantic import BaseModel, Field

from app.adapters.openai.media import describe
from app.adapters.openai.requests import Request
from app.adapters.openai.window import Window
from app.adapters.ports import (
    BadOutputError,
    ContentRefusedError,
    ModelError,
    OutOfCreditError,
    RateLimitError,
    Usage,
)
from tests.support.script import in_order
from tests.support.scripted_model import Raw, completion, error

pytestmark = pytest.mark.anyio

PROMPT = [{"role": "system", "content": "You are Mara."}, {"role": "user", "content": "private"}]
GOOD = {"messages": ["hi"]}


class Reply(BaseModel):
    messages: list[str] = Field(max_length=2)


class Other(Reply):
    pass


def choice(**fields):
    return Raw(body={"choices": [fields], "usage": {"prompt_tokens": 10, "completion_tokens": 0}})


def gemini(message, status):
    return Raw(status, [{"error": {"code": status, "message": message}}])


async def failure_of(model):
    with pytest.raises(ModelError) as raised:
        await model.generate(PROMPT, Reply, max_tokens=50)
    return raised.value


FLAGGED = {"reasons": ["sexual"], "flagged_input": "private insufficient_quota context length"}
CONTENT_REFUSALS = {
    "Gemini": choice(finish_reason="content_filter: PROHIBITED_CONTENT"),
    "Gemini, part-way": completion('{"messages": ["private', "content_filter: RECITATION"),
    "OpenAI's filter": completion(None, "content_filter"),
    "OpenAI's refusal": completion(None, refusal="private"),
    "a refusal as a part": completion([{"type": "refusal", "refusal": "private"}]),
    "OpenAI's policy": error("Invalid prompt: your prompt was flagged.", code="invalid_prompt"),
    "OpenAI's safety policy": error("Rejected.", code="cyber_policy"),
    "Azure": error("The response was filtered.", code="content_filter", param="prompt"),
    "Claude": completion("", "refusal"),
    "Claude's filter": error("Output blocked by content filtering policy"),
    "DeepSeek": error("Content Exists Risk", code="invalid_request_error"),
    "Qwen": error("Input data may contain inappropriate content.", code="data_inspection_failed"),
    "GLM": completion("", "sensitive"),
    "Bedrock": completion("Sorry.", "guardrail_intervened"),
    "OpenRouter's moderation": error("Forbidden", 403, code=403, metadata=FLAGGED),
    "OpenRouter, in a 200": error("Provider returned error", 200, code=403),
    "OpenRouter, passed on": error("PROHIBITED_CONTENT", 200, code=502),
    "OpenRouter, in the choice": choice(
        finish_reason="error", error={"code": 403, "message": "No"}
    ),
    "OpenRouter's native reason": choice(message={}, native_finish_reason="SAFETY"),
}


@pytest.mark.parametrize("refusal", CONTENT_REFUSALS.values(), ids=CONTENT_REFUSALS)
async def test_a_content_refusal_is_named_and_costs_one_call(provider, make_model, refusal):
    provider.respond = lambda _: refusal
    model = make_model(model="gpt-5.6-luna", user="someone")
    failure = await failure_of(model)
    assert (type(failure), failure.retryable, len(provider.calls)) == (
        ContentRefusedError,
        False,
        1,
    )
    assert "content filter refused" in str(failure)
    assert "private" not in "".join(traceback.format_exception(failure))
    with pytest.raises(ContentRefusedError):
        await model.write(PROMPT, max_tokens=50)


NO_CREDIT = {
    **{
        code: error("See your billing.", 429, code=code)
        for code in (
            "credit_balance_exhausted",
            "project_spend_limit_exceeded",
            "organization_spend_limit_exceeded",
            "organization_usage_limit_exceeded",
            "insufficient_quota",
            "billing_not_active",
        )
    },
    "Anthropic": error("Your credit balance is too low to access the Anthropic API."),
    "Anthropic's limit": error("You have reached your specified API usage limits."),
    "Gemini": gemini("Your prepayment credits are depleted.", 429),
    "Groq": error("Organization has been blocked.", code="blocked_api_access"),
    "DeepSeek": error("Insufficient Balance", 402),
    "OpenRouter's key": error("Key limit exceeded (total limit).", 403, code=403),
    "OpenRouter, in a 200": error("Payment Required", 200, code=402),
}


@pytest.mark.parametrize("refusal", NO_CREDIT.values(), ids=NO_CREDIT)
async def test_no_credit_is_named_and_waited_out(provider, make_model, refusal):
    provider.respond = lambda _: refusal
    failure = await failure_of(make_model())
    assert (type(failure), failure.is_passing, len(provider.calls)) == (OutOfCreditError, True, 1)
    assert "out of credit" in str(failure)
    assert "rate limit" not in str(failure)


QUOTED = "the content filter said my credit balance is past the context window"
LOOKALIKES = [
    (gemini("You exceeded your current quota, check your billing details.", 429), RateLimitError),
    (error("Rate limit reached. Upgrade at /settings/billing", 429), RateLimitError),
    (error("Rate limited upstream.", 200, code=429), RateLimitError),
    (choice(finish_reason="error", error={"code": 429, "message": "Slow down."}), RateLimitError),
    (error("Supported values are: 'text' and 'refusal'."), ModelError),
    (error("Your account has been flagged.", 403), ModelError),
    (error("The contents are not filtered", 500, code="content_filter_error"), ModelError),
    (error("Failed.", code="json_validate_failed", failed_generation=QUOTED), BadOutputError),
]


@pytest.mark.parametrize(("refusal", "kind"), LOOKALIKES)
async def test_other_faults_are_not_taken_for_those(provider, make_model, refusal, kind):
    provider.respond = lambda _: refusal
    failure = await failure_of(make_model())
    assert isinstance(failure, kind)
    assert not isinstance(failure, ContentRefusedError | OutOfCreditError)


async def test_a_bad_key_is_named_though_gemini_answers_400(provider, make_model):
    provider.respond = lambda _: gemini("Please pass a valid API key", 400)
    assert "refused the API key" in str(await failure_of(make_model()))
    assert len(provider.calls) == 1


async def test_a_failure_carries_the_tokens_of_the_calls_before_it(provider, make_model):
    provider.respond = in_order("prose", CONTENT_REFUSALS["Gemini"])
    model = make_model()
    assert (await failure_of(model)).usage == Usage(20, 5)
    counted = model.metrics.registry.get_sample_value
    assert counted("offhours_model_tokens_total", {"shape": "Reply", "part": "prompt"}) == 20
    assert counted("offhours_model_errors_total", {"cause": "content_refused"}) == 1


def thinking(text, **usage):
    answer = completion(text, "length")
    answer.body["usage"] |= usage
    return answer


def groq(generation):
    return error("Failed.", code="json_validate_failed", failed_generation=generation)


OUT_OF_TOKENS = {
    "Groq": groq("max completion tokens reached before generating a valid document"),
    "Groq, with nothing written": groq(""),
    "OpenAI": error("Could not finish because max_tokens or model output limit was reached."),
    "no text": thinking(None),
    "counted thoughts": thinking("A dog", completion_tokens_details={"reasoning_tokens": 112}),
    "thoughts only in the total": thinking("A dog", total_tokens=127),
}


@pytest.mark.parametrize("cut", OUT_OF_TOKENS.values(), ids=OUT_OF_TOKENS)
async def test_the_limit_grows_and_nothing_is_repaired(provider, make_model, cut):
    provider.respond = lambda call: GOOD if call.body["max_tokens"] > 500 else cut
    model = make_model()
    for _ in range(2):
        await model.generate(PROMPT, Reply, max_tokens=50)
    assert [call.body["max_tokens"] > 500 for call in provider.calls] == [False, True, True]
    assert provider.calls[0].messages == provider.calls[1].messages


@pytest.mark.parametrize("cut", [*OUT_OF_TOKENS.values(), thinking("A dog")])
async def test_a_vision_model_that_thinks_gets_more_room(provider, make_model, cut):
    provider.respond = lambda call: "A dog in snow." if call.body["max_tokens"] > 500 else cut
    seen = await describe(make_model(window=Window(16_000)), b"png", "image/png")
    assert (seen.value, len(provider.calls)) == ("A dog in snow.", 2)


async def test_thinking_that_only_the_total_shows_is_counted(provider, make_chat):
    provider.respond = lambda _: answer
    (answer := completion("hi")).body["usage"]["total_tokens"] = 127
    assert (await make_chat().complete(Request(PROMPT, 50))).usage == Usage(10, 117)


def modes_sent(provider):
    sent = [call.body.get("response_format", {"type": "prompt"})["type"] for call in provider.calls]
    provider.calls.clear()
    return sent


@pytest.mark.parametrize("refused", [["json_schema"], ["json_schema", "json_object"]])
async def test_openrouter_with_no_provider_for_a_mode_gets_the_next(provider, make_model, refused):
    no_route = error("No endpoints found that can handle the requested parameters.", 404, code=404)
    provider.respond = lambda call: (
        no_route if call.body.get("response_format", {}).get("type") in refused else GOOD
    )
    model = make_model(user="someone")
    await model.generate(PROMPT, Reply, max_tokens=50)
    *_, works = modes_sent(provider)
    await model.generate(PROMPT, Other, max_tokens=50)
    assert provider.calls[0].body["safety_identifier"] == "someone"
    assert modes_sent(provider) == [works] == ["json_object" if len(refused) == 1 else "prompt"]


@pytest.mark.parametrize(
    "message",
    [
        "Schemas contains too many parameters with union types (19 parameters, limit: 16).",
        "response_format.json_schema.schema: Schema is too complex for compilation.",
        "The compiled grammar is too large.",
        "Invalid schema for response_format 'Reply'.",
        "Request contains an invalid argument.",
    ],
)
async def test_a_schema_that_is_too_much_falls_back_for_that_shape_only(
    provider, make_model, message
):
    def claude(call):
        if call.body.get("response_format") == {"type": "json_object"}:
            return error("response_format.type: Input should be 'json_schema'")
        return error(message) if call.shape == "Reply" else GOOD

    provider.respond, model = claude, make_model()
    await model.generate(PROMPT, Reply, max_tokens=50)
    assert "messages" in provider.calls[-1].messages[0]["content"]
    provider.calls.clear()
    for shape in (Reply, Other):
        await model.generate(PROMPT, shape, max_tokens=50)
    assert modes_sent(provider) == ["prompt", "json_schema"]


async def test_a_refusal_with_another_cause_changes_nothing(provider, make_model):
    provider.respond = lambda _: error("No.")
    model = make_model(model="gpt-5.6-luna", user="someone")
    await failure_of(model)
    provider.respond = lambda _: GOOD
    await model.generate(PROMPT, Reply, max_tokens=50)
    assert provider.calls[-1].body == provider.calls[0].body
