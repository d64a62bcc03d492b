import json

import pytest

from app.text.strings import estimate_tokens
from tests.support.api import Persona, refused
from tests.support.history import seed_history
from tests.support.script import in_order, reply
from tests.support.scripted_model import PROMPT_TOKENS, Raw, completion
from tests.support.servers import eventually

FAULTS = {
    "cut off": completion('{"mode": "reply", "messages": ["he', finish_reason="length"),
    "empty": completion(""),
    "rate limit": Raw(429, {"error": {"message": "Slow down."}}),
    "error in a 200": Raw(200, {"error": {"message": "Upstream broke."}}),
    "only remains of the JSON": completion(reply("tool_calls")),
}


def test_reasoning_and_preamble_never_reach_the_user(chat, script):
    fenced = json.dumps(reply("the answer"))
    script["Plan"] = f"<think>try {{x}}</think>Here you go:\n```json\n{fenced}\n```"
    assert chat.ask("hi") == ["the answer"]


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_passing_fault_is_repaired_or_retried(chat, script, fault):
    script["Plan"] = in_order(fault, fault, fault, reply("fine"))
    assert chat.ask("hi") == ["fine"]


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_lasting_fault_fails_the_turn_and_the_message_joins_the_next(chat, script, fault):
    script["Plan"] = fault
    assert "model" in refused(chat.request("POST", "/messages", {"text": "one"}, wait=30), 502)
    assert chat.events("turn.failed")[0]["data"]["reason"]
    assert chat.texts("persona") == []

    script["Plan"] = reply("sorry")
    assert len(chat.send("two", wait=30)["turn"]["message_ids"]) == 2
    assert script.calls("Plan")[-1].messages[-1]["content"].endswith("\n> one\n> two")


def test_a_refused_key_is_not_retried(chat, script):
    script["Plan"] = Raw(401, {"error": {"message": "Bad key."}})
    refused(chat.request("POST", "/messages", {"text": "hi"}, wait=30), 502)
    assert len(script.calls("Plan")) == 1


def test_a_dead_embedder_does_not_stop_a_reply(start_server, model):
    chat = Persona.create(start_server()).chat()
    model.fail_embeddings = True
    assert chat.ask("hi") == ["hello!"]


def test_unstorable_characters_in_model_output_are_cleaned(chat, script):
    script["Plan"] = '{"mode": "reply", "messages": ["a\\u0000b \\ud83d"], "tool_calls": []}'
    assert chat.ask("hi") == ["ab \ufffd"]


@pytest.mark.parametrize("paste", ["lorem ipsum " * 2500, "猫" * 9000], ids=["latin", "han"])
def test_a_long_history_and_a_long_paste_fit_a_small_window(start_server, script, paste):
    server = start_server(context_tokens=4096)
    chat = Persona.create(server, biography="Mira mends books. " * 1500).chat()
    seed_history(chat, [f"message {number} " + "words " * 30 for number in range(2000)])

    assert chat.ask(f"{paste} What do you think?") == ["hello!"]

    for call in script.calls("Plan") + script.calls("Selection"):
        size = sum(estimate_tokens(message["content"]) + 5 for message in call.messages)
        assert size + call.body["max_tokens"] <= 4096
    assert "You are Mira" in script.last_prompt()
    assert "Mira mends books." in script.last_prompt()
    assert script.last_prompt().endswith("What do you think?")


def test_the_trace_and_usage_count_every_answer_that_was_paid_for(chat, script):
    def counted():
        return chat.server.http.get("/v1/usage", params={"persona_id": chat.persona.id}).json()

    # An attempt and its repair fail. So do the second asking, and its repair, of the next attempt.
    script["Plan"] = in_order("no", "no", reply("Mira:"), "no", "no", reply("hi"))
    turn = chat.send("hello", wait=30)["turn"]
    assert len(script.calls("Plan")) == 6
    assert chat.trace(turn)["tokens"]["prompt_tokens"] == 6 * PROMPT_TOKENS
    assert counted()["items"][0]["prompt_tokens"] == 6 * PROMPT_TOKENS

    with script.holding() as asked:
        turn = chat.send("never mind")["turn"]
        assert asked.wait(30)
        chat.delete(f"/turns/{turn['id']}")
    eventually(lambda: counted()["items"][0]["prompt_tokens"] >= 7 * PROMPT_TOKENS)
