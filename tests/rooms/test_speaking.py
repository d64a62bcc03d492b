"""Who speaks in a room, and when."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from app.rooms.speaking import RoomActivity, named_in
from tests.support.api import Persona, Room, pace
from tests.support.life import NIGHTS
from tests.support.script import in_order, reply
from tests.support.servers import eventually

SILENT = {"mode": "silent", "messages": []}


def test_she_answers_when_mentioned_named_or_quoted_and_nobody_else_does(room, persona, planners):
    assert room.say("Kim", "morning all", wait=30)["turns"] == []
    mentioned = room.say("Lee", "coffee?", wait=30, mentions=[persona.id])
    (answer,) = mentioned["replies"]
    assert answer["author"] == {"kind": "persona", "id": persona.id, "name": "Mira"}
    assert [turn["persona_id"] for turn in mentioned["turns"]] == [persona.id]
    room.say("Ana", "is that ben's bike?", wait=30)
    room.say("Sam", "agreed", wait=30, reply_to=answer["id"])
    room.say("Joe", "admirable, on the bench", wait=30)
    assert planners() == ["Mira", "Ben", "Mira"]


@pytest.mark.parametrize(
    ("name", "text", "is_named"),
    [
        *(("Mira", text, True) for text in ("@mira hi", "MIRA!!", "Miraさん、どう?", "Mira’s")),
        *(("Mira", text, False) for text in ("a miracle", "admiral", "")),
        ("こまつな", "こまつなさんは?", True),
        ("Zoë", "zoe?", True),
        ("Dr. Chen", "ask chen", True),
        ("The Oracle", "the end", False),
        ("🙂", "hello", False),
    ],
)
def test_a_name_is_found_as_people_type_it(name, text, is_named):
    assert bool(named_in(text, [name])) == is_named


def test_she_follows_the_person_she_is_talking_with(room, script, planners, clock):
    room.say("Kim", "Mira, how was work?", wait=30)
    room.say("Lee", "brb", wait=30)
    assert room.say("Kim", "and the cat?", wait=30)["replies"]
    assert not room.say("Kim", "you coming?", wait=30, mentions=["lee"])["turns"]
    assert not room.say("Kim", "at eight", wait=30)["turns"]

    room.say("Kim", "Mira?", wait=30)
    clock.advance(minutes=6)
    assert not room.say("Kim", "anyone seen my keys", wait=30)["turns"]
    script["Plan"] = SILENT
    room.say("Kim", "night Mira", wait=30)
    assert not room.say("Kim", "lights off", wait=30)["turns"]
    assert planners() == ["Mira"] * 4


@pytest.mark.parametrize("plan", [reply("you ok, Ana?"), reply("you ok?") | {"quote": "grim day"}])
def test_she_hears_the_answer_of_someone_she_turns_to(room, script, plan):
    room.say("Ana", "grim day")
    script["Plan"] = plan
    room.say("Lee", "Mira, hi", wait=30)
    assert room.say("Ana", "just tired")["turns"]


def test_two_who_are_asked_speak_in_turn_and_the_second_has_read_the_first(room, script, server):
    with script.holding() as asked:
        room.say("Kim", "Mira, Ben: pizza or curry?")
        asked.wait(30)
        eventually(lambda: {t["status"] for t in room.all("/turns")} == {"planning", "waiting"})
    eventually(lambda: len(room.texts("persona")) == 2)
    first, second = (call.text for call in script.calls("Plan"))
    assert "reply 1" not in first
    assert second.index("Kim> Mira, Ben") < second.index("> reply 1") < second.rindex("Kim> Mira")


def test_one_who_has_to_think_again_in_mid_reply_keeps_the_floor(room, script):
    room.put("", {"settings": {"pace": pace(chars_per_second=1)}})
    first = room.say("Ana", "morning")["message"]
    script["Plan"] = reply("a", "." * 60)
    with script.holding() as asked:
        room.say("Kim", "Mira?")
        asked.wait(30)
        room.say("Lee", "Ben?")
    eventually(lambda: room.texts("persona"))
    script["Plan"] = lambda call: reply(call.text.partition("You are ")[2][0])
    room.delete(f"/messages/{first['id']}")
    eventually(lambda: len(room.texts("persona")) == 3)
    assert room.texts("persona") == ["a", "M", "B"]


def test_a_mention_is_answered_though_it_cancels_her_regeneration(room, script, server, ben):
    turn = room.say("Kim", "Mira?", wait=30)["turns"][0]
    with script.holding() as asked:
        room.post("/turns", {"persona_id": ben.id})
        asked.wait(30)
        again = room.post(f"/turns/{turn['id']}/regenerate")["turn"]
        room.say("Lee", "Mira, tea?")
    server.settle()
    assert room.trace(again)["status"] == "cancelled"
    assert room.lines()[1:] == [
        "Mira: reply 1",
        "Lee: Mira, tea?",
        "Ben Okafor: reply 2",
        "Mira: reply 3",
    ]


@pytest.mark.parametrize("bubbles", [1, 2, 3])
def test_personas_stop_answering_each_other_until_a_person_joins_in(room, script, server, bubbles):
    script["Plan"] = lambda call: reply(*(f"Mira, Ben: {id(call)} {n}" for n in range(bubbles)))
    room.put("", {"settings": {"talkativeness": 1}})
    for total in (4, 8):
        room.say("Kim", "over to you, Ben")
        server.settle()
        assert len(room.texts("persona")) == total


def test_chatter_does_not_interrupt_her_but_more_from_the_same_person_does(room, script, server):
    with script.holding() as asked:
        first = room.say("Kim", "Mira, guess what")["turns"][0]
        asked.wait(30)
        for number in range(5):
            room.say("Lee", f"blah {number}", mentions=["kim"])
        assert room.trace(first)["status"] == "planning"
        room.say("Kim", "I got the job")
        assert room.trace(first)["status"] == "interrupted"
    server.settle()
    assert len(room.texts("persona")) == 1
    assert script.last_prompt().endswith("Kim> Mira, guess what\nKim> I got the job")


@pytest.mark.parametrize("is_for_her", [True, False])
def test_one_who_wakes_to_many_messages_answers_once_if_any_was_for_her(
    server, room, persona, script, clock, planners, is_for_her
):
    clock.set("2027-03-02T02:00Z")
    persona.put("/routine", NIGHTS)
    room.say("Kim", "Mira, can I borrow the drill?" if is_for_her else "who has a drill?")
    assert room.say("Lee", "Ben, are you up?", wait=30)["replies"]
    room.put("", {"persona_ids": [persona.id], "settings": {"talkativeness": 1}})
    for number in range(60):
        room.say(f"P{number % 3}", "Mira?" if is_for_her and number == 7 else f"chatter {number}")
    clock.advance(hours=8)
    server.settle()
    assert planners() == ["Ben", *["Mira"] * is_for_her]
    if is_for_her:
        assert "Kim> Mira, can I borrow the drill?\nP1> Mira?" in script.last_prompt()


@pytest.mark.parametrize("plan", [reply("ok"), SILENT], ids=["speaks", "silent"])
def test_unasked_she_takes_a_modest_share(server, persona, script, plan):
    room, random, script["Plan"] = Room(server, persona, talkativeness=None), Random(1), plan
    for number in range(60):
        room.say(random.choice(["Kim", "Lee"]), f"remark {number}", wait=30)
    assert 6 <= len(script.calls("Plan")) <= 28


def test_her_chance_follows_talkativeness_her_share_and_what_she_knows():
    activity, now = RoomActivity(), datetime(2027, 1, 1, tzinfo=UTC)
    for kind, id_ in [("person", "kim"), ("person", "lee")] * 4 + [("persona", "mira")]:
        activity.note(kind, id_, now)
    quiet, usual, keen = (activity.chance("mira", 1, one, knows=False) for one in (0, 0.5, 1))
    assert 0 == quiet < usual < activity.chance("mira", 1, 0.5, knows=True) < keen
    assert usual < activity.chance("ben", 1, 0.5, knows=False)

    activity.joined_in_at = now
    assert activity.is_open_to_remarks(now)
    for number in range(6):
        activity.note("person", str(number), now)
    assert not activity.is_open_to_remarks(now)
    assert activity.is_open_to_remarks(now + timedelta(minutes=1))


def test_the_one_who_knows_the_subject_is_the_one_who_joins_in(room, planners):
    room.put("", {"settings": {"talkativeness": 0.5}})
    room.say("Kim", "there's a swarm of bees on the balcony", wait=30)
    assert planners()[0] == "Ben"


def test_a_restart_loses_and_doubles_no_reply(start_server, script, clock):
    server = start_server()
    both = [Persona.create(server, display_name=name) for name in ("Mira", "Ben")]
    room = Room(server, *both, pace=pace(chars_per_second=1))
    script["Plan"] = lambda call: reply(*(f"{call.text[8:11]} {n} " + "." * 20 for n in (1, 2)))
    room.say("Kim", "Mira, Ben, hello")
    eventually(lambda: "delivering" in {turn["status"] for turn in room.all("/turns")})
    clock.advance(seconds=30)
    eventually(lambda: room.texts("persona"))
    server.kill()
    server.start()
    eventually(lambda: clock.advance(seconds=5) or len(room.texts("persona")) >= 4)
    server.settle()
    said = [text[:5] for text in room.texts("persona")]
    assert said in (["Mir 1", "Mir 2", "Ben 1", "Ben 2"], ["Ben 1", "Ben 2", "Mir 1", "Mir 2"])


def test_deleting_the_speaker_frees_the_floor(room, script, server, persona, clock):
    with script.holding() as asked:
        room.say("Kim", "Mira?")
        asked.wait(30)
        room.say("Lee", "Ben?")
        persona.delete()
    eventually(lambda: clock.advance(seconds=5) or room.texts("persona"))
    assert [one["display_name"] for one in room.get()["personas"]] == ["Ben Okafor"]


def test_the_small_model_takes_part(start_server, script):
    server = start_server(small_model=True)
    room = Room(server, Persona.create(server))
    script[None] = "Sounds good to me, count me in for it.\nLee: and me"
    room.say("Lee", "I am off to\nKim: the shop")
    assert room.say("Kim", "Mira, dinner at eight?", wait=30)["replies"]
    prompt = script.last_prompt(None)
    assert "Lee: I am off to Kim: the shop" in prompt
    assert "Kim: Mira, dinner at eight?" in prompt
    assert room.texts("persona") == ["Sounds good to me, count me in for it."]

    script[None] = in_order("My day was long, with a lot of bees.", "Mine was slow and dusty.")
    room.say("Lee", "My day was long, with a lot of bees.")
    room.say("Kim", "Mira, how was your day?", wait=30)
    assert room.texts("persona")[-1] == "Mine was slow and dusty."
