"""A reminder that the user asked for repeats, and is never lost without a word."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from app.conversations.agenda import next_time
from tests.support.api import Persona
from tests.support.life import calling, follow_up, follow_ups
from tests.support.script import in_order, reply
from tests.support.scripted_model import Raw
from tests.support.servers import eventually

MEDS = follow_up("2027-03-13T10:17", "take your meds", user_asked=True, repeat="daily")
PARCEL = follow_up("2027-03-12T18:00", user_asked=True)


@pytest.fixture(autouse=True)
def _start_before_the_clocks_change_in_new_york(clock):
    clock.set("2027-03-12T12:00Z")


def ask_for(chat, script, *calls):
    script["Plan"] = calling(*calls)
    result = chat.send("remind me", wait=30)
    script["Plan"] = reply("it's time")
    return result


def coming(chat):
    return [turn["expected_at"][5:16] for turn in follow_ups(chat)]


def missed(chat):
    listed = [one for one in chat.get("/messages")["notices"] if one["kind"] == "reminder_missed"]
    assert listed == [event["data"] for event in chat.events("notice")]
    return [notice["text"] for notice in listed]


def test_a_daily_one_keeps_its_hour_through_a_restart_until_it_is_dropped(
    start_server, script, clock
):
    server = start_server()
    chat = Persona.create(server).chat(timezone="America/New_York")
    ask_for(chat, script, MEDS)
    assert follow_ups(chat)[0]["repeat"] == "daily"

    for count, due in enumerate(["03-13T15:17", "03-14T14:17", "03-15T14:17"], 1):
        assert coming(chat) == [due]
        server.kill()
        clock.set(f"2027-{due}:01Z")
        server.start()
        eventually(lambda count=count: chat.texts("persona")[1:] == ["it's time"] * count)

    ask_for(chat, script, {"name": "drop_promise", "at": "2027-03-16T10:17"})
    assert "2027-03-16T10:17, repeat daily: take your meds" in script.last_prompt()
    assert coming(chat) == []


@pytest.mark.parametrize(
    ("repeat", "first", "times"),
    [
        ("daily", "2027-03-13T02:30", ["03-14 03:30", "03-15 02:30"]),
        ("daily", "2027-11-06T01:30", ["11-07 01:30", "11-08 01:30"]),
        ("weekdays", "2027-03-11T08:00", ["03-12 08:00", "03-15 08:00"]),
        ("weekly", "2027-03-11T08:00", ["03-18 08:00", "03-25 08:00"]),
        ("monthly", "2027-01-31T09:00", ["02-28 09:00", "03-31 09:00"]),
    ],
)
def test_each_time_is_on_the_users_clock(repeat, first, times):
    zone, first = ZoneInfo("America/New_York"), datetime.fromisoformat(first)
    second = next_time(repeat, first, zone, first.replace(tzinfo=zone))
    third = next_time(repeat, first, zone, second)
    assert [f"{at.astimezone(zone):%m-%d %H:%M}" for at in (second, third)] == times


def test_it_follows_the_user_to_another_zone(chat, script):
    ask_for(chat, script, MEDS)
    chat.put("", {"timezone": "Asia/Tokyo"})
    assert coming(chat) == ["03-13T01:17"]


def test_it_goes_on_after_a_restore_a_regeneration_and_an_interruption(server, chat, script, clock):
    ask_for(chat, script, MEDS)
    copy = server.http.post("/v1/personas/restore?id=copy", json=chat.persona.get("/export"))
    chat.persona.delete()
    chat = Persona(server, copy.json()["id"]).chat()

    clock.set("2027-03-13T10:17:01Z")
    (sent,) = eventually(lambda: follow_ups(chat, "completed"))
    chat.post(f"/turns/{sent['id']}/regenerate", {}, wait=30)
    assert coming(chat) == ["03-14T10:17"]
    with script.holding() as asked:
        clock.set("2027-03-14T10:17:01Z")
        assert asked.wait(30)
        turn = chat.send("morning")["turn"]

    chat.wait_for(turn)
    assert "It is about: take your meds" in script.last_prompt()
    assert coming(chat) == ["03-15T10:17"]


def test_it_ends_with_the_message_that_asked_for_it(chat, script, clock):
    message = ask_for(chat, script, MEDS)["message"]
    clock.set("2027-03-13T10:17:01Z")
    eventually(lambda: follow_ups(chat, "completed"))

    chat.delete(f"/messages/{message['id']}")
    chat.ask("hi")

    assert coming(chat) == []
    assert "meds" not in script.last_prompt()


@pytest.mark.parametrize(
    "answer",
    ["not json", reply(), {"mode": "silent"}, reply("tool_calls"), Raw(503), Raw(401)],
    ids=["garbage", "empty", "silent", "remains", "outage", "key"],
)
def test_at_worst_it_is_sent_in_its_own_words(chat, script, clock, answer):
    ask_for(chat, script, PARCEL)
    script["Plan"] = answer
    clock.set("2027-03-12T18:00:01Z")
    eventually(lambda: chat.texts("persona") == ["will do", "⏰ the parcel"])


def test_it_is_tried_again_first(chat, script, clock):
    ask_for(chat, script, PARCEL)
    script["Plan"] = in_order("not json", "not json", reply("parcel time"))
    clock.set("2027-03-12T18:00:01Z")
    eventually(lambda: chat.texts("persona") == ["will do", "parcel time"])


@pytest.mark.parametrize("status", [401, 503])
def test_it_does_not_fail_with_a_message_that_joined_it(chat, script, clock, status):
    ask_for(chat, script, PARCEL)
    script["Plan"] = Raw(status)
    with script.holding() as asked:
        clock.set("2027-03-12T18:00:01Z")
        assert asked.wait(30)
        chat.send("hey")
    eventually(lambda: chat.texts("persona") == ["will do", "⏰ the parcel"])


def test_a_spent_budget_does_not_hold_it_up(persona, script, clock):
    chat = persona.chat(budget={"tokens_per_day": 5})
    ask_for(chat, script, PARCEL)
    clock.set("2027-03-12T18:00:01Z")
    eventually(lambda: chat.texts("persona") == ["will do", "it's time"])


def test_after_days_of_outage_the_user_is_told_and_it_goes_on(chat, script, clock):
    ask_for(chat, script, MEDS)

    clock.set("2027-03-18T12:00Z")

    eventually(lambda: chat.texts("persona") == ["will do", "it's time"])
    assert "103 minutes late" in script.last_prompt() or "2 hours late" in script.last_prompt()
    assert missed(chat) == ["Mira cannot send your reminder for 2027-03-13 10:17."]
    assert coming(chat) == ["03-19T10:17"]


def test_the_user_is_told_when_follow_ups_are_turned_off(chat, script):
    ask_for(chat, script, PARCEL, follow_up("2027-03-12T19:00", "her own idea"))
    chat.put("", {"follow_ups": False})
    assert missed(chat) == ["Mira cannot send your reminder for 2027-03-12 18:00."]


def test_the_user_is_told_when_the_model_cannot_give_a_time(chat, script):
    result = ask_for(chat, script, follow_up("sixish", user_asked=True))
    assert missed(chat) == ["Mira could not set the reminder that you asked for."]
    assert [notice["kind"] for notice in result["notices"]] == ["reminder_missed"]


def test_moving_its_next_time_does_not_end_a_daily_one(chat, script):
    ask_for(chat, script, MEDS)
    ask_for(chat, script, follow_up("2027-03-13T11:00", "take your meds", replaces=MEDS["at"]))
    assert coming(chat) == ["03-13T11:00", "03-14T10:17"]

    daily = MEDS | {"at": "2027-03-14T09:00", "replaces": "2027-03-14T10:17"}
    ask_for(chat, script, daily)
    assert coming(chat) == ["03-13T11:00", "03-14T09:00"]


def test_a_late_reply_is_told_when_the_message_was_written(chat, script, clock):
    clock.set("2027-03-12T23:50Z")
    chat.persona.override("offline", end_at="2027-03-13T07:00Z")
    turn = chat.send("remind me tomorrow at 9")["turn"]
    clock.set("2027-03-13T07:00:01Z")
    chat.wait_for(turn)
    assert "when they wrote: Friday 2027-03-12T23:50" in script.last_prompt()


def test_it_is_not_taken_for_the_answer_to_a_message_that_waits(chat, script, clock):
    ask_for(chat, script, PARCEL)
    chat.persona.override("offline")
    chat.send("are you there?")
    clock.set("2027-03-12T18:00:01Z")
    eventually(lambda: follow_ups(chat, "completed"))
    assert script.last_prompt().endswith("This is not your answer to their last message.")
