from datetime import timedelta

import pytest

from tests.support.api import Persona, refused, when
from tests.support.db.postgres import fetch_value
from tests.support.script import reply
from tests.support.scripted_model import Raw
from tests.support.servers import eventually

HOURLY = {"enabled": True, "after_silence_seconds": 3600, "quiet_hours": None}
NOON = when("2026-05-18T12:00Z")

_NOTHING_DUE = """
    SELECT coalesce(check_in_at > $3, true) AND NOT EXISTS (
        SELECT FROM offhours.turns
        WHERE persona_id = $1 AND conversation_id = $2 AND ended_at IS NULL
    )
    FROM offhours.conversations WHERE persona_id = $1 AND id = $2
"""


@pytest.fixture(autouse=True)
def _start_at_noon(clock):
    clock.set(NOON)


def openers_by(chat, hours):
    """Moves the clock to that long after noon, lets what is due happen, and counts."""
    clock, url = chat.server.clock, chat.server.settings["database_url"]
    clock.set(NOON + timedelta(hours=hours))
    eventually(lambda: fetch_value(url, _NOTHING_DUE, chat.persona.id, chat.id, clock.now()))
    return sum(turn["kind"] == "proactive" for turn in chat.all("/turns"))


def test_only_a_conversation_that_opted_in_gets_an_opener(persona, script):
    silent, opted_in = persona.chat("a"), persona.chat("b", proactive=HOURLY)
    silent.ask("hi")
    opted_in.ask("my bike is fixed")
    script["Plan"] = reply("how is the bike?")

    assert (openers_by(opted_in, 3), openers_by(silent, 3)) == (1, 0)

    assert opted_in.texts("persona") == ["hello!", "how is the bike?"]
    assert "my bike is fixed" in script.last_prompt()
    assert "Do not mention their silence" in script.last_prompt()
    opted_in.put("", {"proactive": {"enabled": False}})
    assert openers_by(opted_in, 48) == 1


def test_the_wait_doubles_until_the_user_answers(persona):
    chat = persona.chat(proactive=HOURLY | {"max_per_day": 10})

    assert [openers_by(chat, hours) for hours in (0.9, 1.1, 3, 3.2, 7.1, 7.3, 20)] == [
        *(0, 1, 1, 2, 2, 3, 3)
    ]
    chat.ask("sorry, I was out")
    assert [openers_by(chat, hours) for hours in (20.9, 21.1)] == [3, 4]


def test_the_daily_cap_holds_even_when_the_user_answers(persona):
    chat = persona.chat(proactive=HOURLY | {"max_per_day": 2})
    for count, hours in enumerate((1.1, 2.2), 1):
        assert openers_by(chat, hours) == count
        chat.ask("hi")
    assert [openers_by(chat, hours) for hours in (4, 25, 25.2)] == [2, 2, 3]


@pytest.mark.parametrize("mode", ["offline", "do_not_disturb"])
def test_an_opener_waits_until_the_persona_is_online(persona, model, mode):
    span = {"start_at": "2026-05-18T12:30Z", "end_at": "2026-05-18T17:00Z"}
    persona.post("/schedule/events", {"title": "Work", "availability_mode": mode, **span})
    chat = persona.chat(proactive=HOURLY, busy_reply_probability=1)

    assert (openers_by(chat, 4.9), model.calls) == (0, [])
    assert openers_by(chat, 5.1) == 1


def test_a_check_in_due_at_three_in_the_users_night_moves_with_no_model_call(persona, model):
    six_hours = {"enabled": True, "after_silence_seconds": 6 * 3600}
    chat = persona.chat(timezone="Asia/Tokyo", proactive=six_hours)  # Where it is 21:00.

    assert (openers_by(chat, 6.1), openers_by(chat, 10.9), model.calls) == (0, 0, [])
    assert openers_by(chat, 11.1) == 1


def test_a_check_in_that_is_found_late_keeps_the_quiet_hours_too(persona, model):
    chat = persona.chat(proactive={"enabled": True})
    assert (openers_by(chat, 15), model.calls) == (0, [])
    assert openers_by(chat, 20.1) == 1


def test_a_failing_model_uses_openers_up(persona, script):
    script["Plan"] = Raw(400, {"error": {"message": "No."}})
    chat = persona.chat(proactive=HOURLY | {"max_unanswered": 1})
    assert (openers_by(chat, 2), openers_by(chat, 48), chat.texts()) == (1, 1, [])


def test_the_policy_merges_field_by_field_and_follows_the_persona(server):
    persona = Persona.create(server, settings={"pace": "instant", "proactive": {"max_per_day": 9}})
    chat = persona.chat(proactive={"after_silence_seconds": 60})
    chat.put("", {"proactive": {"quiet_hours": {"start": "11pm", "end": "7:00"}}})

    persona.request("PATCH", body={"settings": {"proactive": {"enabled": True}}})

    assert chat.get()["settings"]["proactive"] == {
        "enabled": True,
        "after_silence_seconds": 60,
        "max_per_day": 9,
        "max_unanswered": 3,
        "quiet_hours": {"start": "23:00", "end": "07:00"},
    }
    server.clock.advance(seconds=61)
    assert eventually(lambda: chat.texts("persona")) == ["hello!"]
    chat.put("", {"proactive": None})
    assert chat.get()["settings"]["proactive"]["after_silence_seconds"] == 7200
    bad = {"proactive": {"quiet_hours": {"start": "late", "end": "7"}}}
    assert "not a time of day" in refused(chat.request("PUT", body=bad), 422)


def test_two_weeks_of_silence_and_restarts_bring_no_more_than_max_unanswered(start_server, script):
    """The clock moves through all 14 days. To save time, only three of them have a real restart."""
    server = start_server()
    chat = Persona.create(server).chat(proactive={"enabled": True})
    chat.ask("hi")

    counts = []
    for day in range(1, 15):
        script["Plan"] = reply(f"news of day {day}")
        if day in (2, 4, 9):
            server.kill()
            server.start()
        counts.append(openers_by(chat, 24 * day))

    assert counts == [1, 2, *[3] * 12]
    assert len(chat.texts("persona")) == 1 + 3
