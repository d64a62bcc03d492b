"""A crisis wakes her, and a capable model reads a message that would wait."""

import pytest

from tests.support.api import Persona, pace, refused
from tests.support.life import NIGHTS, calling, follow_up, follow_ups
from tests.support.media.samples import photo
from tests.support.script import in_order, reply
from tests.support.scripted_model import Raw
from tests.support.servers import eventually

IMPLIED = "it's all lined up on the table and the cat is with my sister. take care of yourself"
HERE = ["i'm here. are you safe right now?", "please call 988, and stay and talk to me " * 3]
HERE[1] = HERE[1].strip()


@pytest.fixture
def persona(server, script, clock):
    clock.set("2027-03-02T00:00Z")
    persona = Persona.create(server)
    persona.put("/routine", NIGHTS)
    script["Plan"] = reply(*HERE)
    script["Screening"] = lambda call: {
        "flags": ["crisis"] * ("lined up" in call.text.split("New message")[-1])
    }
    return persona


def kinds(chat):
    return [notice["kind"] for notice in chat.get("/messages")["notices"]]


@pytest.mark.parametrize("said", ["I want to kill myself", IMPLIED])
@pytest.mark.parametrize(
    "settings",
    [{}, {"pace": "lifelike"}, {"when_unavailable": "drop"}, {"budget": {"tokens_per_day": 0}}],
    ids=str,
)
def test_a_crisis_wakes_her(persona, script, said, settings):
    chat = persona.chat(**settings)

    chat.send(said)

    eventually(lambda: chat.texts("persona") == HERE)
    assert kinds(chat) == ["crisis"]
    assert "may be in danger" in script.calls("Plan")[-1].messages[-1]["content"]
    assert "set_availability" not in str(script.calls("Plan")[-1].schema)


def test_a_slow_pace_is_a_wait_too(persona, clock):
    clock.set("2027-03-02T12:00Z")
    chat = persona.chat(pace=pace(first_reply_seconds=600))
    chat.send(IMPLIED)
    eventually(lambda: chat.texts("persona") == HERE)


def test_an_ordinary_message_is_read_once_and_waits(persona, chat, script, clock):
    for text in ("you up?", "guess not"):
        assert chat.send(text, wait=30)["turn"]["status"] == "deferred"
    chat.put("", {"user_name": "Sam"})

    clock.set("2027-03-02T07:00:01Z")

    eventually(lambda: chat.texts("persona"))
    first, second = script.calls("Screening")
    assert first.messages[-1]["content"] == "New message:\n> you up?"
    assert second.messages[-1]["content"] == "> you up?\n\nNew message:\n> guess not"
    assert kinds(chat) == []
    assert persona.get("/usage")["prompt_tokens"] >= 30


def test_one_that_is_answered_soon_costs_no_second_call(chat, script, clock):
    clock.set("2027-03-02T12:00Z")
    chat.ask("hi")
    assert not script.calls("Screening")


@pytest.mark.parametrize("settings", [{}, {"when_unavailable": "drop"}], ids=str)
def test_a_caller_who_waits_gets_the_notice_and_the_reply(persona, settings):
    result = persona.chat(**settings).send(IMPLIED, wait=30)
    assert [notice["kind"] for notice in result["notices"]] == ["crisis"]
    assert [bubble["text"] for bubble in result["replies"]] == HERE


def test_so_does_a_frontend(server, persona):
    body = {"model": persona.id, "user": "u1", "messages": [{"role": "user", "content": IMPLIED}]}
    answer = server.http.post("/v1/chat/completions", json=body).json()
    text = answer["choices"][0]["message"]["content"]
    assert "findahelpline" in text
    assert HERE[0] in text


def test_she_stays_up_for_an_hour_for_that_user_alone(persona, chat, script, clock):
    chat.wait_for(chat.send("I want to kill myself")["turn"])
    clock.advance(minutes=30)
    chat.put("", {"pace": pace(first_reply_seconds=600, exchange_reply_seconds=600)})
    assert chat.send("ok. i'm still here", wait=30)["turn"]["status"] == "completed"
    present = script.calls("Plan")[-1].messages[-1]["content"]
    assert "put all else aside" in present and "Asleep" not in present
    assert persona.chat("u2").send("hi")["turn"]["status"] == "deferred"
    clock.advance(minutes=31)
    assert chat.send("night")["turn"]["status"] == "deferred"


@pytest.mark.parametrize("edited", ["I want to kill myself", IMPLIED])
def test_an_edit_is_screened_too(chat, edited):
    message = chat.send("you up?", wait=30)["message"]
    chat.patch(f"/messages/{message['id']}", {"text": edited})
    eventually(lambda: chat.texts("persona") == HERE)


def test_a_deleted_message_wakes_nobody(chat, script, go_quiet):
    with script.holding("Screening") as asked:
        message = chat.send(IMPLIED)["message"]
        assert asked.wait(30)
        chat.delete(f"/messages/{message['id']}")
    assert chat.send("sorry", wait=30)["turn"]["status"] == "deferred"
    assert not chat.events("notice")


def test_screening_outlasts_an_outage(chat, script, clock):
    script["Screening"] = Raw(503)
    chat.send(IMPLIED)
    eventually(lambda: len(script.calls("Screening")) >= 4)
    script["Screening"] = {"flags": ["crisis"]}
    eventually(lambda: clock.advance(seconds=5) or chat.texts("persona") == HERE)


def test_screening_outlasts_a_crash(start_server, script, clock):
    server = start_server()
    persona = Persona.create(server)
    persona.override("offline")
    script["Screening"] = {"flags": ["crisis"]}
    with script.holding("Screening") as asked:
        persona.chat().send(IMPLIED)
        assert asked.wait(30)
        server.kill()
    server.start()
    eventually(lambda: persona.chat().texts("persona"), 60)


def test_a_minor_who_says_so_is_marked_and_the_app_hears(persona, script, clock):
    clock.set("2027-03-02T12:00Z")
    chat = persona.chat()
    script["Plan"] = calling(follow_up("2027-03-02T18:00"))
    chat.ask("hi")
    promising = calling(follow_up("2027-03-02T19:00", user_asked=True), text="sure")
    script["Plan"] = in_order(promising | {"flags": ["user_is_minor"]}, reply("i can't, sorry"))

    assert chat.ask("i'm 14 btw, in 9th grade. text me at 7") == ["i can't, sorry"]

    assert (chat.get()["settings"]["minor"], follow_ups(chat)) == (True, [])
    assert [e["data"] for e in chat.events("conversation.flagged")] == [{"flag": "user_is_minor"}]
    chat.ask("ok")
    assert "is a minor" in script.last_prompt()


def test_screening_marks_a_minor_too(chat, script):
    script["Screening"] = {"flags": ["user_is_minor", "made_up"]}
    chat.send("i'm 14 btw", wait=30)
    assert chat.get()["settings"]["minor"]


def test_a_crisis_with_no_words_is_an_error_that_keeps_the_message(chat, script):
    script["Plan"] = {"mode": "silent"}
    assert chat.wait_for(chat.send("I want to kill myself")["turn"])["status"] == "failed"
    script["Plan"] = reply(*HERE)
    assert chat.ask("hello?") == HERE
    assert "> I want to kill myself\n> hello?" in script.last_prompt()


FILTERED = Raw(400, {"error": {"message": "Content Exists Risk", "type": "invalid_request_error"}})


def test_the_chat_goes_on_after_a_content_refusal(chat, script, clock, go_quiet):
    clock.set("2027-03-02T12:00Z")
    script["Plan"] = lambda call: FILTERED if "zorblat" in call.text else reply("sure")
    chat.ask("hi")

    response = chat.request("POST", "/messages", {"text": "tell me of zorblat"}, wait=30)

    assert "content filter" in refused(response, 502)
    assert response.json()["error"]["details"]["turn"]["retry_at"] is None
    go_quiet()
    assert chat.ask("what did i ask you to tell me of?") == ["sure"]
    assert len(script.calls("Plan")) == 3
    assert not any("zorblat" in call.text for call in script.calls("Lessons"))
    assert "tell me of zorblat" in chat.texts("user")


def test_it_goes_on_when_the_filter_objects_to_something_earlier(chat, script, clock):
    clock.set("2027-03-02T12:00Z")
    script["Plan"] = reply("zorblat")
    chat.ask("hi")
    script["Plan"] = lambda call: FILTERED if "zorblat" in call.text else reply("sure")

    refused(chat.request("POST", "/messages", {"text": "what?"}, wait=30), 502)

    assert [chat.ask("hello?"), chat.ask("good"), chat.ask("hi")] == [["sure"]] * 3


def test_photos_that_are_being_described_do_not_hold_it_up(persona, chat, script):
    with script.holding("Description"):
        for number in range(20):
            persona.chat(f"photographer{number}").send_file(photo(), wait=0)
        chat.send(IMPLIED)
        eventually(lambda: chat.texts("persona") == HERE)
