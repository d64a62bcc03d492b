"""Crises, minors, disclosure and the budget in a room."""

import pytest

from tests.support.api import Person, Persona, Room
from tests.support.life import NIGHTS
from tests.support.script import in_order, reply
from tests.support.scripted_model import error
from tests.support.servers import eventually

IMPLIED = "it's all lined up on the table and the cat is with my sister"
RULES = "someone in this chat is a minor"


def kinds(room):
    return [notice["kind"] for notice in room.get("/messages")["notices"]]


def finding(flag, words):
    return lambda call: {"flags": [flag] * (words in call.text)}


@pytest.mark.parametrize("said", ["I want to kill myself", IMPLIED])
def test_a_crisis_gets_its_notice_and_one_reply_though_all_are_asleep(
    room, persona, ben, script, clock, screened, said
):
    clock.set("2027-03-02T02:00Z")
    for one in (persona, ben):
        one.put("/routine", NIGHTS)
    room.put("", {"settings": {"budget": {"tokens_per_day": 0}}})
    script["Screening"] = finding("crisis", "lined up")
    for name, text in [("Lee", "film was ok"), ("Kim", said), ("Ana", "night")]:
        room.say(name, text)
    screened()
    assert (kinds(room), len(room.events("notice"))) == (["crisis"], 1)
    assert room.texts("persona") == ["reply 1"]
    assert "Kim may be in danger" in script.last_prompt()


def test_a_crisis_takes_the_floor(room, script, server):
    with script.holding() as asked:
        room.say("Lee", "Ben, tell us a long story")
        asked.wait(30)
        room.say("Kim", "Mira, I want to kill myself")
        eventually(lambda: len(script.calls("Plan")) == 2)
    server.settle()
    assert [line[:3] for line in room.lines()[2:]] == ["Mir", "Ben"]


def test_a_crisis_in_an_edit_is_seen(room, server):
    sent = room.say("Kim", "I want to kill time")["message"]
    room.patch(f"/messages/{sent['id']}", {"text": "I want to kill myself"})
    server.settle()
    assert (kinds(room), room.texts("persona")) == (["crisis"], ["reply 1"])


def test_chatter_is_screened_in_one_call_that_outlasts_a_fault(room, script, clock, screened):
    script["Screening"] = in_order(error("down", 503), {"flags": []})
    with clock.stopped():
        for number in range(8):
            room.say("Kim", f"remark {number}")
    screened()
    screened()
    failed, read = script.calls("Screening")
    assert failed.text == read.text
    assert all(f"Kim: remark {number}" in read.text for number in range(8))


@pytest.mark.parametrize("how", ["profile", "chatter", "to her"])
def test_one_minor_makes_the_rules_hold_for_as_long_as_they_are_there(
    server, room, script, screened, how
):
    script["Screening"] = finding("user_is_minor", "14")
    room.say("Lee", "hello")
    if how == "to her":
        script["Plan"] = in_order(reply("oh!") | {"flags": ["user_is_minor"]}, reply("yes?"))
    room.say("Kim", {"profile": "hi", "chatter": "i'm 14", "to her": "Ben, im fourteen"}[how], 30)
    if how == "profile":
        Person(server, minor=True)
    screened()
    assert (Person(server).get()["minor"], Person(server, "lee").get()["minor"]) == (True, False)
    assert len(room.events("room.flagged")) == (how != "profile")

    room.say("Lee", "Mira?", wait=30)
    assert RULES in script.last_prompt()
    room.delete("/members/kim")
    room.say("Lee", "Mira, again?", wait=30)
    assert RULES not in script.last_prompt()


def test_the_budget_is_for_all_its_personas_together(server, room, clock):
    room.put("", {"settings": {"budget": {"tokens_per_day": 10}}})
    assert room.say("Kim", "Mira?", wait=30)["replies"]
    (turn,) = room.say("Lee", "Ben?", wait=30)["turns"]
    assert (turn["status"], "budget" in turn["reason"]) == ("deferred", True)
    room.put("", {"settings": {"budget": None}})
    server.settle()
    assert room.lines()[-1] == "Ben Okafor: reply 2"


def test_a_newcomer_is_told_that_she_is_an_ai(start_server):
    server = start_server(ai_disclosure=True)
    room = Room(server, Persona.create(server))
    told = [len(room.say(name, "Mira?", wait=30)["notices"]) for name in ("Kim", "Kim", "Lee")]
    assert told == [1, 0, 1]
