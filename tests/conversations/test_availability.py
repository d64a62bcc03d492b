from datetime import timedelta

from tests.support.api import Persona, ok, pace, refused, when
from tests.support.script import reply
from tests.support.servers import eventually


def leaving(minutes):
    call = {"name": "set_availability", "mode": "offline", "minutes": minutes, "reason": "your cat"}
    return {"mode": "refuse", "messages": ["bye"], "tool_calls": [call]}


def test_offline_defers_with_no_model_call_until_the_override_ends(persona, script, clock):
    back = clock.now() + timedelta(hours=2)
    persona.override("offline", reason="at the cinema", end_at=back.isoformat())
    chat = persona.chat(pace=pace(first_reply_seconds=0.25))

    turn = ok(chat.request("POST", "/messages", {"text": "hi"}, wait=30), 202)["turn"]

    assert (turn["status"], when(turn["expected_at"])) == ("deferred", back)
    assert "at the cinema" in chat.events("turn.deferred")[0]["data"]["reason"]
    assert chat.send("hello?")["turn"]["id"] == turn["id"]
    chat.server.settle()
    assert not script.calls("Plan")
    clock.set(back)
    chat.wait_for(turn, "completed")
    (bubble,) = chat.messages("persona")
    assert when(bubble["due_at"]) == back + timedelta(seconds=0.25)
    assert "wrote 2 hours ago" in script.last_prompt()


def test_a_change_that_makes_the_persona_available_wakes_deferred_turns(persona):
    override = persona.override("offline")
    turns = {chat: chat.send("hi")["turn"] for chat in (persona.chat("a"), persona.chat("b"))}
    assert [turn["expected_at"] for turn in turns.values()] == [None, None]

    persona.delete(f"/availability/overrides/{override['id']}")

    assert [chat.wait_for(turn)["status"] for chat, turn in turns.items()] == ["completed"] * 2
    refused(persona.request("DELETE", f"/availability/overrides/{override['id']}"), 404)


def test_drop_ends_the_turn_with_an_event(persona, script):
    persona.override("offline")
    chat = persona.chat(when_unavailable="drop")

    assert chat.send("hi", wait=30)["turn"]["status"] == "blocked"
    assert "offline" in chat.events("turn.blocked")[0]["data"]["reason"]
    assert not script.calls("Plan")


def test_max_wait_answers_even_while_offline(persona):
    persona.override("offline")
    chat = persona.chat(max_wait_seconds=0.2)
    turn = chat.send("hi")["turn"]
    assert (turn["status"], chat.wait_for(turn)["status"]) == ("deferred", "completed")


def test_busy_is_rolled_but_not_inside_an_exchange(persona, clock):
    talking = persona.chat("talking", busy_reply_probability=0)
    talking.ask("hi")
    persona.override("do_not_disturb")

    assert talking.ask("still there?") == ["hello!"]
    assert (
        persona.chat("never", busy_reply_probability=0).send("hi")["turn"]["status"] == "deferred"
    )
    lucky = persona.chat("lucky", busy_reply_probability=1, pace=pace(busy_reply_seconds=0.1))
    assert lucky.wait_for(lucky.send("hi")["turn"])["delays"]["wait_seconds"] == 0.1
    clock.advance(minutes=6)
    assert talking.send("and now?")["turn"]["status"] == "deferred"


def test_availability_is_checked_again_when_the_delay_ends(persona, script, clock):
    chat = persona.chat(pace=pace(first_reply_seconds=300))
    turn = chat.send("hi")["turn"]
    persona.override("offline")

    clock.advance(seconds=310)

    assert chat.wait_for(turn, "deferred")
    assert not script.calls("Plan")


def test_a_goodbye_takes_the_persona_away_from_that_conversation_only(persona, chat, script):
    script["Plan"] = leaving(minutes=100_000)

    (goodbye,) = chat.send("you are boring", wait=30)["replies"]

    current = chat.get()["availability"]["current"]
    assert (current["mode"], current["source"]) == ("offline", "tool")
    assert when(current["until"]) == when(goodbye["sent_at"]) + timedelta(hours=12)
    assert persona.get("/availability")["current"]["mode"] == "online"
    assert eventually(lambda: chat.events("availability.changed"))
    assert persona.chat("u2").events() == []


def test_a_persona_wide_goodbye_keeps_its_reason_private(server, script):
    persona = Persona.create(server, tool_scope="persona")
    chat, other = persona.chat("u1"), persona.chat("u2")
    script["Plan"] = leaving(minutes=30)
    chat.ask("my cat is ill")

    assert other.send("hi")["turn"]["status"] == "deferred"
    eventually(lambda: other.events("availability.changed"))
    assert "your cat" not in str([other.get(), other.events(), persona.get("/availability")])
    assert chat.get()["availability"]["current"]["reason"] == "your cat"

    (public,) = persona.get("/availability/overrides")["items"]
    persona.delete(f"/availability/overrides/{public['id']}")
    assert chat.get()["availability"]["current"]["mode"] == "online"


def test_a_silent_refusal_completes_with_no_bubble(chat, script):
    script["Plan"] = reply() | {"mode": "refuse"}
    result = chat.send("hi", wait=30)
    assert (result["turn"]["status"], result["replies"]) == ("completed", [])


def test_the_snapshot_gives_the_newest_override_and_the_next_change(persona, server):
    persona.override("offline", start_at="2030-01-01T10:00Z", end_at="2030-01-01T14:00Z")
    persona.override("online", start_at="2030-01-01T20:00+09:00", end_at="2030-01-01T12:00Z")

    def at(time):
        snapshot = persona.get("/availability", at=f"2030-01-01T{time}Z")
        return snapshot["current"]["mode"], snapshot["next"] and snapshot["next"]["at"][11:16]

    assert [at(time) for time in ("09:00", "10:00", "11:00", "12:00", "14:00")] == [
        *[("online", "10:00"), ("offline", "11:00"), ("online", "12:00")],
        *[("offline", "14:00"), ("online", None)],
    ]
    (listed,) = ok(server.http.get("/v1/availability"))["items"]
    assert (listed["persona_id"], listed["next"]["source"]) == (persona.id, "manual")
