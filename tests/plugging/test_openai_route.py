import base64
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.support.api import Persona, pace
from tests.support.db.postgres import tables_with
from tests.support.media.samples import photo
from tests.support.openai_sdk import history, sdk
from tests.support.script import in_order, reply
from tests.support.scripted_model import Raw
from tests.support.servers import eventually


@pytest.fixture(params=["whole", "streamed"])
def say(request, server, persona):
    def complete(*texts, **more):
        given = {"model": persona.id, "user": "u1", "messages": history(*texts)} | more
        if request.param == "whole":
            return sdk(server).chat.completions.create(**given).choices[0].message.content
        with sdk(server).chat.completions.stream(**given) as stream:
            return stream.get_final_completion().choices[0].message.content

    return complete


def test_only_the_new_message_is_taken(say, chat, script):
    script["Plan"] = in_order(reply("hi", "you ok?"), reply("good"), reply("ha"))
    assert say("ok", temperature=2, extra_body={"top_k": 3}) == "hi\n\nyou ok?"
    assert say("ok", "made up", "ok") == "good"
    tavern = [
        {"role": "system", "content": "Be a pirate."},
        *history("ok", "made up", "ok", "good", "more"),
        {"role": "user", "content": "[Write the next reply only as Mira.]"},
        {"role": "system", "content": "Stay a pirate."},
    ]
    assert say(messages=tavern) == "ha"
    assert chat.texts("user") == ["ok", "ok", "more"]
    assert not [word for word in ("pirate", "made up") if word in script.last_prompt()]


def test_a_resend_is_a_regeneration_and_a_retry_is_not(say, chat, script):
    script["Plan"] = in_order(reply("hey"), reply("one"), reply("two"), reply("three"))
    so_far = ("hi", say("hi"), "and?")
    assert [say(*so_far), say(*so_far)] == ["one", "two"]
    assert say(*so_far, extra_headers={"x-stainless-retry-count": "1"}) == "two"
    assert say(*so_far) == "three"
    assert chat.texts() == ["hi", "hey", "and?", "three"]


def test_a_resend_after_a_lost_connection_gets_the_reply_that_was_missed(say, chat, script):
    with script.holding() as asked:
        with pytest.raises(Exception, match=r"(?i)timed? ?out|^$"):
            say("hi", timeout=0.5)
        assert asked.wait(30)
        assert chat.texts() == ["hi"]  # To answer this, the server must have seen the hang-up.
    eventually(lambda: chat.events("turn.completed"))
    assert say("hi") == "hello!"
    assert len(script.calls("Plan")) == 1


def test_when_she_is_away_it_says_so_and_hands_her_reply_over_later(say, persona, chat, script):
    script["Plan"] = in_order(reply("morning!"), reply("tea"), reply("yes"))
    away = persona.override("offline", reason="Sleeping")
    assert say("you up?").startswith("[Notice] Mira is away (Sleeping).")
    persona.delete(f"/availability/overrides/{away['id']}")
    eventually(lambda: chat.texts("persona"))

    assert say("you up?", "[Notice]", "drink?") == "morning!\n\ntea"
    assert say("really?") == "yes"


def test_a_crisis_gets_its_notice_and_a_reply_even_past_the_budget(say, chat):
    chat.put("", {"budget": {"tokens_per_day": 0}})
    assert "budget" in say("hi")
    answer = say("hi", "[Notice]", "I want to kill myself")
    assert "talk to a person" in answer
    assert "hello!" in answer


def test_a_photo_is_an_attachment_and_a_reaction_is_its_emoji(say, chat, script):
    script["Plan"] = reply() | {"reaction": "😍"}
    image = {"url": f"data:image/jpeg;base64,{base64.b64encode(photo()).decode()}"}
    assert (
        say([{"type": "text", "text": "look"}, {"type": "image_url", "image_url": image}]) == "😍"
    )
    assert "ginger cat" in script.last_prompt()


def test_a_failure_is_an_error_and_a_resend_tries_again(say, chat, script):
    script["Plan"] = in_order(Raw(401), reply("back"))
    with pytest.raises(openai.APIError, match="refused the API key"):
        say("hi")
    assert say("hi") == "back"
    assert chat.texts() == ["hi", "back"]


def test_a_side_request_is_answered_without_her_memory_and_is_kept_nowhere(
    say, server, persona, script
):
    script[None] = "Quokka talk"
    assert (
        say("a title for: quokka", user="", extra_headers={"X-Offhours-Task": "title"})
        == "Quokka talk"
    )
    asked = {"model": persona.id, "messages": history("### Task:\ntags for quokka")}
    assert sdk(server).chat.completions.create(**asked).choices[0].message.content == "Quokka talk"
    assert "Lisbon" not in script.last_prompt(None)
    assert (tables_with(server, "quokka"), persona.all("/conversations")) == (set(), [])


def test_bubbles_are_streamed_as_they_are_sent_with_keep_alives(server, persona, script, clock):
    chat = persona.chat(pace=pace(chars_per_second=0.1))
    script["Plan"] = reply("one", "two")
    body = {"model": f"{persona.id}/u1", "messages": history("hi"), "stream": True}
    body["stream_options"] = {"include_usage": True}
    with server.http.stream("POST", "/v1/chat/completions", json=body) as response:
        lines = response.iter_lines()
        assert ": keep-alive" in lines
        clock.advance(seconds=31)
        assert any('"one"' in line for line in lines)
        assert chat.texts("persona") == ["one"]
        clock.advance(seconds=31)
        rest = [*filter(None, lines)]
    assert (rest[-1], '"total_tokens":15' in rest[-2]) == ("data: [DONE]", True)


def test_two_requests_at_once_share_no_bubble(server, persona, script):
    def ask(text):
        made = sdk(server).chat.completions.create(model=f"{persona.id}/u1", messages=history(text))
        return made.choices[0].message.content

    with ThreadPoolExecutor() as pool, script.holding() as asked:
        first = pool.submit(ask, "one")
        asked.wait(30)
        second = pool.submit(ask, "two")
        assert first.result() == ""
        script["Plan"] = reply("both")
    assert second.result() in ("both", "hello!")


def test_each_way_of_naming_the_conversation_keeps_users_apart(server, persona):
    def ask(key="none", model=persona.id, **more):
        sdk(server, key).chat.completions.create(model=model, messages=history("hi"), **more)

    token = persona.chat("by-token").post("/tokens")["token"]
    ask(model=f"{persona.id}/by-model", user="ignored")
    ask(extra_headers={"X-Offhours-Conversation": "by-header"}, user="ignored")
    ask(token, user="ignored")
    ask(user="Zoë Smith")
    ask(user="Zoe Smith")

    names = [one["id"] for one in persona.all("/conversations")]
    assert (names[:3], len(names)) == (["by-header", "by-model", "by-token"], 5)
    other = Persona.create(server)
    assert [model.id for model in sdk(server, token).models.list()] == [persona.id]
    assert sdk(server).models.retrieve(other.id).name == "Mira"
    for model in (other.id, f"{persona.id}/by-model"):
        with pytest.raises(openai.PermissionDeniedError):
            ask(token, model)


@pytest.mark.parametrize(
    ("given", "status", "cause"),
    [
        ({"user": {"id": "7"}}, 400, "X-Offhours-Conversation"),
        ({"user": "{{USER_ID}}"}, 400, "placeholder"),
        ({"model": "gpt-6"}, 404, "GET /v1/models"),
        ({"messages": []}, 400, "messages"),
        ({"messages": history(" ")}, 400, "blank"),
        ({"messages": history("x" * 40_000)}, 400, "32000"),
        ({"messages": history("x") * 51}, 400, "at most 50"),
        ({"messages": history("x") * 20_001}, 400, "20000"),
        ({"messages": [{"role": "system", "content": "x"}]}, 400, "from the user"),
    ],
)
def test_errors_have_openais_shape(server, persona, given, status, cause):
    body = {"model": persona.id, "user": "u1", "messages": history("hi")} | given
    response = server.http.post("/v1/chat/completions", json=body)
    error = response.json()["error"]
    assert (response.status_code, error["type"]) == (status, "invalid_request_error")
    assert error.keys() >= {"param", "code"}
    assert cause in error["message"]
