"""A passing fault of the model is waited out."""

from datetime import timedelta

import pytest

from tests.support.api import Persona, ok, when
from tests.support.script import reply
from tests.support.scripted_model import Raw, completion
from tests.support.servers import eventually

DOWN = Raw(503, {"error": {"message": "Down."}})
LIMITED = Raw(429, {"error": {"message": "Slow down."}})


def failures(chat, count=1):
    def found():
        events = chat.events("turn.failed")
        return len(events) >= count and [event["data"] for event in events]

    return eventually(found)


@pytest.mark.parametrize("fault", [DOWN, LIMITED], ids=["503", "429"])
def test_the_reply_comes_late_with_no_word_from_the_user(chat, script, clock, fault):
    script["Plan"] = fault
    message = chat.send("hi")["message"]
    for count, minutes in enumerate((10, 40), 1):
        failed = failures(chat, count)[count - 1]
        assert when(failed["retry_at"]) > when(failed["ended_at"])
        if count == 2:
            script["Plan"] = reply("sorry, back now")
        clock.advance(minutes=minutes)

    eventually(lambda: chat.events("turn.completed"))
    assert chat.texts() == ["hi", "sorry, back now"]
    assert chat.events("turn.completed")[0]["data"]["message_ids"] == [message["id"]]
    assert chat.trace(failed)["retry_at"] == failed["retry_at"]


@pytest.mark.parametrize("then", [("/messages", {"text": "hello?"}), ("/turns", None)])
def test_a_caller_who_tries_again_first_gets_one_answer(chat, script, clock, then):
    script["Plan"] = DOWN
    message = chat.send("hi")["message"]
    failures(chat)
    script["Plan"] = reply("here")

    result = chat.post(*then, wait=30)

    assert result["turn"]["message_ids"][0] == message["id"]
    assert chat.texts("persona") == ["here"]
    assert all(turn["ended_at"] for turn in chat.all("/turns"))


@pytest.mark.parametrize("fault", [Raw(401, "No."), completion("")], ids=["key", "bad output"])
def test_a_fault_that_time_will_not_mend_is_not_waited_out(chat, script, fault):
    script["Plan"] = fault
    chat.send("hi")
    assert failures(chat)[0]["retry_at"] is None
    assert len(chat.all("/turns")) == 1


def test_it_gives_up_in_the_end_and_keeps_the_message(chat, script, clock):
    script["Plan"] = DOWN
    chat.send("one")
    failures(chat)
    clock.advance(hours=24)

    assert failures(chat, 2)[1]["retry_at"] is None
    script["Plan"] = reply("at last")
    assert len(chat.send("two", wait=30)["turn"]["message_ids"]) == 2


def test_a_turn_that_speaks_first_is_tried_again_only_while_it_is_timely(persona, script, clock):
    script["Plan"] = DOWN
    chat = persona.chat()
    chat.post("/turns", {"context": "Remind them of the dentist."})
    failures(chat)
    clock.advance(minutes=14)
    assert failures(chat, 2)[1]["retry_at"]
    assert "dentist" in script.last_prompt()
    clock.advance(minutes=2)
    assert failures(chat, 3)[2]["retry_at"] is None


def test_turns_that_failed_together_come_back_apart(persona, script):
    script["Plan"] = DOWN
    chats = [persona.chat(f"u{number}") for number in range(6)]
    for chat in chats:
        chat.send("hi")
    failed = [failures(chat)[0] for chat in chats]
    assert len({when(turn["retry_at"]) - when(turn["ended_at"]) for turn in failed}) == 6


def test_the_wait_survives_a_move_to_another_server(chat, script, clock, start_server):
    elsewhere = start_server(retry_hours=0)
    script["Plan"] = DOWN
    chat.send("hi")
    failures(chat)
    archive = chat.persona.get("/export")
    chat.persona.delete()
    script["Plan"] = reply("here")

    ok(elsewhere.http.post("/v1/personas/restore", json=archive))
    clock.advance(minutes=1)

    chat = chat.via(elsewhere)
    eventually(lambda: chat.texts("persona") == ["here"])
    script["Plan"] = DOWN
    chat.send("again")
    assert failures(chat)[0]["retry_at"] is None


def test_one_turns_rate_limit_holds_back_the_others(start_server, script):
    persona = Persona.create(start_server())
    script["Plan"] = Raw(429, "Slow down.", {"Retry-After": "100"})
    first, second = persona.chat("first"), persona.chat("second")
    turn = first.send("hi")["turn"]
    trace = eventually(lambda: (found := first.trace(turn))["reason"] and found)
    assert when(trace["expected_at"]) - when(trace["created_at"]) >= timedelta(seconds=100)

    held_back = second.send("hi", wait=1.2)["turn"]

    assert (held_back["status"], second.trace(held_back)["attempts"]) == ("waiting", 0)
    assert len(script.calls("Plan")) == 1
