"""Endpoints with the quirks of real ones, as the service and `offhours doctor` meet them."""

import pytest

from tests.support.api import Persona, refused
from tests.support.forking import run_offhours
from tests.support.history import seed_history
from tests.support.script import DEFAULTS, reply
from tests.support.scripted_model import completion, error
from tests.support.servers import clean_environment, eventually, scripted

SEED = "Noor is a night nurse in Leeds."
CHATTER = [f"message {n}: we walked by the river and talked about it all" for n in range(300)]


def usual(call):
    """The default answer, found from the prompt when no schema is enforced."""
    fields = {"Plan": "tool_calls", "Biography": "daily_life", "Selection": "indexes"}
    fields |= {"Lessons": "replaces", "Facts": "statement", "Day": "blocks", "Diary": "is_over"}
    fields |= {"Outline": "days", "Screening": "flags"}
    fields |= {"Revision": "verdict", "Rewording": "rewrites"}
    return DEFAULTS[call.shape or next(s for s, f in fields.items() if f'"{f}"' in call.text)]


def older_llama_cpp(call):
    too_long = "'maxLength': 2000" in str(call.schema)
    return (
        error("Failed to initialize samplers: failed to parse grammar") if too_long else usual(call)
    )


def gemini(call):
    nested = str(call.schema).count("maxItems") > 1
    return error("Request contains an invalid argument.") if nested else usual(call)


def deepseek(call):
    return error("This response_format type is unavailable now") if call.shape else usual(call)


def behind_a_proxy(call):
    is_old = "max_tokens" in call.body
    return error("Unsupported parameter: 'max_tokens'.") if is_old else usual(call)


def thinker(call):
    return usual(call) if call.body["max_tokens"] > 2500 else completion("<think>hm", "length")


def groq(call):
    is_repair = "could not be used" in call.text
    return usual(call) if is_repair else error("Failed.", code="json_validate_failed")


def openrouter(call):
    no_route = error("No endpoints found that can handle the requested parameters.", 404)
    return no_route if call.shape else usual(call)


def takes_no_extras(call):
    extras = call.body.keys() - {"model", "messages", "max_tokens", "response_format"}
    return error("Extra inputs are not permitted.", 422) if extras else usual(call)


def claude(call):
    if call.body.get("response_format") == {"type": "json_object"}:
        return error("response_format.type: Input should be 'json_schema'")
    if "maxItems" in str(call.schema):
        return error("response_format.json_schema.schema: 'maxItems' is not supported")
    if str(call.schema).count("anyOf") > 16:
        return error("Schemas contains too many parameters with union types (limit: 16).")
    return usual(call)


def ollama(call):
    answer = completion(usual(call))
    answer.body["usage"]["prompt_tokens"] = min(2050, len(call.text) // 4)
    return answer


def small_window(call):
    too_long = len(call.text) // 4 > 2500
    return error("the request exceeds the available context size") if too_long else usual(call)


@pytest.fixture
def doctor(tmp_path, model, script, database_url):
    def run(status, **settings):
        settings |= scripted(model) | {"vision_model": None, "transcription_model": None}
        environment = clean_environment(database_url=database_url, **settings)
        done = run_offhours(["doctor"], tmp_path, environment)
        assert done.returncode == status, done.stdout + done.stderr
        return next(line for line in done.stdout.splitlines() if "chat model" in line)

    return run


@pytest.mark.parametrize(
    ("endpoint", "advice"),
    [
        *((endpoint, "json_schema mode") for endpoint in (older_llama_cpp, gemini, groq)),
        *((endpoint, "json_schema mode") for endpoint in (claude, takes_no_extras)),
        (openrouter, "OFFHOURS_STRUCTURED_MODE=json_object"),
        (deepseek, "OFFHOURS_STRUCTURED_MODE=json_object"),
        (behind_a_proxy, "OFFHOURS_TOKEN_PARAMETER=max_completion_tokens"),
        (thinker, "OFFHOURS_REASONING_TOKENS"),
    ],
)
def test_it_works_the_first_time(start_server, model, doctor, endpoint, advice):
    model.respond = endpoint
    assert Persona.create(start_server(), seed=SEED).chat().ask("hi") == ["hello!"]
    assert advice in doctor(0)


def test_a_mode_that_was_set_is_obeyed(model, doctor):
    model.respond = deepseek
    assert "OFFHOURS_STRUCTURED_MODE" in doctor(1, structured_mode="json_schema")


def test_the_doctor_finds_a_schema_that_only_a_later_call_would_send(script, doctor):
    script["Day"], script[None] = error("Request contains an invalid argument."), usual
    assert "refuses the schema of Day" in doctor(0)
    assert "OFFHOURS_STRUCTURED_MODE" in doctor(1, structured_mode="json_schema")


def test_a_model_that_never_stops_thinking_costs_two_calls(start_server, model, doctor):
    chat = Persona.create(start_server()).chat()
    model.respond = lambda _: completion("", "length")

    reason = refused(chat.request("POST", "/messages", {"text": "hi"}, wait=30), 502)

    assert ("OFFHOURS_REASONING_TOKENS" in reason, len(model.calls)) == (True, 2)
    assert "OFFHOURS_REASONING_TOKENS" in doctor(1)


def test_a_truncated_prompt_is_noticed_and_the_next_one_fits(start_server, script, doctor):
    server = start_server()
    chat = Persona.create(server, biography="Mira mends old books by the sea. " * 150).chat()
    seed_history(chat, [f"{text} {text}" for text in CHATTER] * 2)
    script["Plan"] = ollama

    chat.ask("one")
    assert "truncated" in server.log
    chat.ask("two")

    assert len(script.calls("Plan")[0].text) // 4 > 2050 > len(script.last_prompt()) // 4
    assert "OFFHOURS_CONTEXT_TOKENS" in doctor(1)


def test_a_prompt_refused_as_too_long_is_sent_again_shorter(start_server, model, doctor):
    chat = Persona.create(start_server()).chat()
    seed_history(chat, CHATTER)
    model.respond = small_window
    assert chat.ask("hi") == ["hello!"]
    assert "OFFHOURS_CONTEXT_TOKENS" in doctor(1)


def test_thinking_that_leaves_no_window_is_refused_at_the_start(start_server, doctor):
    settings = {"context_tokens": 4096, "reasoning_tokens": 4000}
    with pytest.raises(AssertionError, match=r"OFFHOURS_REASONING_TOKENS \(4000\).*leaves 96"):
        start_server(**settings)
    assert "OFFHOURS_CONTEXT_TOKENS" in doctor(1, **settings)


def test_the_smallest_window_still_holds_the_seed_and_the_message(start_server, script):
    chat = Persona.create(start_server(context_tokens=2048), seed=SEED).chat(form="letter")
    chat.ask("how was the ward?")
    assert all(SEED in script.last_prompt(shape) for shape in ("Biography", "Facts", "Plan"))
    assert script.last_prompt().endswith("how was the ward?")


def test_a_persona_with_many_optional_arguments_can_talk_through_claude(start_server, model):
    arguments = {"properties": {f"option_{number}": {"type": "string"} for number in range(17)}}
    tool = {"name": "book", "description": "Books.", "parameters": {"type": "object"} | arguments}
    model.respond, server = claude, start_server()

    assert Persona.create(server, tools=[tool]).chat().ask("hi") == ["hello!"]
    assert "response_format" not in model.calls[-1].body
    assert Persona.create(server).chat().ask("hi") == ["hello!"]
    assert model.calls[-1].shape == "Plan"


def test_no_credit_is_named_and_the_reply_comes_once_it_is_paid(
    server, chat, script, clock, doctor
):
    script["Plan"] = error("No credits remaining.", 429, code="credit_balance_exhausted")
    chat.send("hi")

    (failed, *_) = eventually(lambda: chat.events("turn.failed"))
    assert "out of credit" in failed["data"]["reason"]
    assert "out of credit" in doctor(1)
    assert 'offhours_model_errors_total{cause="out_of_credit"}' in server.http.get("/metrics").text

    script["Plan"] = DEFAULTS["Plan"]
    eventually(lambda: clock.advance(minutes=10) or chat.texts("persona") == ["hello!"])


def test_learning_passes_over_what_the_content_filter_refuses(chat, script, go_quiet):
    refusal = error("Content Exists Risk")
    script["Lessons"] = lambda call: refusal if "forbidden" in call.text else DEFAULTS["Lessons"]
    chat.ask("forbidden")
    for _ in range(3):
        go_quiet(seconds=600)

    chat.ask("good morning")
    go_quiet()

    assert "good morning" in script.last_prompt("Lessons")
    assert "forbidden" not in script.last_prompt("Lessons")


def test_cache_writes_reach_the_trace_and_the_usage(persona, chat, script):
    script["Plan"] = answer = completion(DEFAULTS["Plan"])
    answer.body["usage"]["prompt_tokens_details"] = {"cache_write_tokens": 7}

    turn = chat.send("hi", wait=30)["turn"]

    assert chat.trace(turn)["tokens"]["cache_write_tokens"] == 7
    assert persona.get("/usage")["cache_write_tokens"] == 7


def test_a_user_has_one_safety_identifier_on_every_server(start_server, script):
    persona = Persona.create(start_server())
    for chat in (persona.chat("sam"), persona.chat("sam").via(start_server()), persona.chat("kim")):
        script["Plan"] = reply(f"reply {len(script.calls('Plan'))}")
        chat.ask("hi")
    sent = [call.body["safety_identifier"] for call in script.calls("Plan")]
    assert sent[0] == sent[1] != sent[-1]


def test_a_conversations_own_model_gets_its_own_writer(start_server, script):
    script[None] = "hey there"
    persona = Persona.create(start_server(small_model=True))
    assert persona.chat("free").ask("hi") == ["hey there"]
    assert persona.chat("paying", model="big").ask("hi") == ["hello!"]
