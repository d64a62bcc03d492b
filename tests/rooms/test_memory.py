"""What she knows of a room, where she knows it, and how it is exported and erased."""

import pytest

from tests.support.api import Person, Persona, Room, ok, refused
from tests.support.db.postgres import tables_with
from tests.support.media.samples import photo
from tests.support.memory import lesson, lessons, recalled


@pytest.fixture
def told(room, script, go_quiet):
    """Kim's and Lee's news, which both personas have learned."""
    found = lessons(lesson("Kim has a dog called Zorblat.", 0), lesson("Lee rows a skiff.", 1))
    script["Lessons"] = found | {"summary": "They talk of Zorblat."}
    said = room.say("Kim", "my dog is called Zorblat"), room.say("Lee", "I bought a skiff")
    go_quiet()
    script["Lessons"] = lessons()
    return [one["message"] for one in said]


def test_she_knows_who_said_what_in_the_room_and_in_a_members_dm(
    told, room, persona, script, clock
):
    assert 'user "Kim": "my dog is called Zorblat"' in script.last_prompt("Lessons")
    lee = persona.chat("lee", person_id="lee")
    lee.ask("hey")
    prompt = script.last_prompt()
    assert '- Kim: "my dog is called Zorblat"' in prompt
    assert "They talk of" not in prompt

    clock.advance(days=3)
    lee.ask("what did Kim say about her dog?")
    assert 'in a group chat, Kim said: "my dog is called Zorblat"' in script.last_prompt()
    assert "Lee rows a skiff." in script.calls("Plan")[-1].messages[0]["content"]

    room.delete("/members/lee")
    assert "Zorblat" not in str(lee.get("/export"))
    lee.ask("and the dog?")
    assert "Zorblat" not in script.last_prompt()


def test_erasing_a_person_takes_their_words_and_name_out_of_every_room(
    told, server, room, persona, go_quiet
):
    other = Room(server, persona, room_id="club")
    other.send_file(photo(), "Zorblat again", person_id="kim")
    other.delete("/members/kim")
    room.say("Lee", "Mira, nice isn't it", wait=30, mentions=["kim"], reply_to=told[0]["id"])
    room.put(f"/messages/{told[1]['id']}/reaction", {"person_id": "kim", "emoji": "👍"})
    persona.chat("lee", person_id="lee").ask("what is the dog called?")
    for number in range(105):
        room.say("Kim", f"Zorblat {number}")
    exported = Person(server).get("/export")["rooms"]
    assert [(one["room_id"], len(one["messages"])) for one in exported] == [
        ("club", 1),
        ("flat", 106),
    ]
    assert len(exported[0]["attachments"]) == 1
    assert [fact["statement"] for fact in exported[1]["facts"]] == [
        "Kim has a dog called Zorblat."
    ] * 2
    assert "skiff" not in str(exported)

    Person(server).delete()
    server.settle()
    assert tables_with(server, "Zorblat", "kim", "Kim") == set()
    assert room.lines() == ["Lee: I bought a skiff", "Lee: Mira, nice isn't it", "Mira: reply 1"]
    assert "Lee rows a skiff." in recalled(persona, "skiff", "lee")
    assert len(room.events("message.deleted")) == 106


def test_a_room_is_exported_whole_and_erased_whole(told, server, room, persona, ben):
    room.send_file(photo(), "Mira, look", person_id="kim")
    persona.chat("kim", person_id="kim").ask("what is my dog called?")
    exported = room.get("/export")
    assert [one["text"] for one in exported["messages"]] == room.texts()
    assert [one["person_id"] for one in exported["members"]] == ["kim", "lee"]
    assert [len(one["turns"]) for one in exported["personas"]] == [1, 0]
    assert "Lee rows a skiff." in str(exported["personas"][1]["facts"])
    assert len(exported["attachments"]) == 1

    archive = ben.get("/export")
    assert "Zorblat" not in str(archive)
    ok(server.http.post("/v1/personas/restore?id=copy", json=archive), 201)

    room.delete()
    server.settle()
    assert tables_with(server, "Zorblat", "skiff", "Flat 3", "ginger") == set()
    refused(room.request("GET", "/messages"), 404)
    room.delete()
    assert Room(server, persona).messages() == []


def test_a_persona_who_is_taken_out_forgets_the_room(told, server, room, persona, ben):
    dm = ben.chat("kim", person_id="kim")
    dm.ask("what is my dog called?")
    room.put("", {"persona_ids": [persona.id]})
    assert "Zorblat" not in str(dm.get("/export")) + str(recalled(ben, "Zorblat", "kim"))
    assert len(room.messages()) == 2


def test_of_a_flood_she_learns_from_the_start_and_can_recall_the_rest(server, script, go_quiet):
    persona = Persona.create(server)
    room = Room(server, persona)
    for number in range(130):
        room.say(["Kim", "Lee"][number % 2], f"remark number{number}")
    go_quiet()
    assert "number120" not in "".join(call.text for call in script.calls("Lessons"))
    assert "number119" in "".join(call.text for call in script.calls("Lessons"))
    persona.chat(person_id="kim")
    assert recalled(persona, "number129", limit=1) == ["remark number129"]
