"""Her photos and voice notes."""

import io
import json
from datetime import timedelta
from itertools import pairwise

import av
import pytest
from PIL import Image

from tests.support.api import Person, Persona, Room, ok, pace, when
from tests.support.db.postgres import fetch_value, tables_with
from tests.support.media.samples import photo, seconds_of
from tests.support.script import in_order, reply, send_photo, send_voice_note
from tests.support.scripted_model import Raw, drawing, error
from tests.support.servers import eventually

CAT, BOX = "Miso the cat asleep on books", "My cat in a box"
NO_PHOTO = "Sorry, I can't send the photo right now."


def shown(messages):
    return [
        one["text"] or (one["attachments"][0]["kind"], one["attachments"][0]["description"])
        for one in messages
    ]


def ask(chat, text="show me"):
    return shown(chat.send(text, wait=30)["replies"])


def offered(script):
    schema = json.dumps(script.calls("Plan")[-1].schema)
    return [name for name in ("send_photo", "send_voice_note") if name in schema]


def files_of(persona, table="attachments", owner="persona_id"):
    query = f"SELECT count(*) FROM offhours.{table} WHERE {owner} = $1"
    return fetch_value(persona.server.settings["database_url"], query, persona.id)


def test_she_is_offered_only_what_is_set_up(server, mira, script):
    ask(Persona.create(server).chat())
    assert offered(script) == []
    assert "send_photo" not in script.last_prompt()
    assert "you cannot send a photo, a voice note" in script.last_prompt()
    ask(mira.chat())
    assert offered(script) == ["send_photo", "send_voice_note"]
    assert f'"{CAT}"' in script.last_prompt()
    assert "You can take no new ones." in script.last_prompt()
    ask(mira.chat("off", media={"photos_per_day": 0}))
    assert offered(script) == ["send_voice_note"]


def test_an_album_photo_goes_to_each_person_once_and_she_knows_it(mira, script):
    web, phone = (mira.chat(name, person_id="kim") for name in ("web", "phone"))
    script["Plan"] = reply("look", calls=[send_photo("photo of the cat asleep")])
    look, picture = web.send("show me", wait=30)["replies"]
    assert shown([look, picture]) == ["look", ("image", CAT)]
    assert (picture["ai_generated"], picture["attachments"][0]["source"]) == (True, "album")
    assert (
        web.file_of(picture) == mira.request("GET", f"/album/{mira.all('/album')[0]['id']}").content
    )

    script["Plan"] = reply(calls=[send_photo("my cat")])
    assert ask(phone) == [("image", BOX)]
    script["Plan"] = in_order(reply("here", calls=[send_photo("my cat")]), reply("that was all"))
    assert ask(web) == ["that was all"]
    assert f'"tool_calls":[{{"name":"send_photo","about":"{CAT}"}}]' in script.last_prompt()
    assert 'You still have: "The harbour at dawn".' in script.last_prompt()
    script["Plan"] = reply(calls=[{"name": "send_photo", "arguments": {"about": CAT}}])
    assert ask(mira.chat("lee")) == [("image", CAT)]


def test_a_voice_note_is_marked_opus_with_its_words(mira, script):
    script["Plan"] = reply(calls=[send_voice_note("Good night, you.")])
    chat = mira.chat()
    result = chat.send("say it", wait=30)
    assert shown(result["replies"]) == [("audio", "Good night, you.")]
    assert script.calls("Speech")[0].body == {
        "model": "tts-1",
        "input": "Good night, you.",
        "voice": "amy",
        "response_format": "wav",
    }
    note = chat.file_of(result["replies"][0])
    with av.open(io.BytesIO(note)) as file:
        sound = file.streams.audio[0]
        assert (file.format.name, sound.codec_context.name) == ("ogg", "opus")
        assert "AI-generated" in sound.metadata["comment"]
    assert seconds_of(note) == pytest.approx(0.5, abs=0.05)
    assert chat.trace(result["turn"])["tool_results"][0]["status"] == "done"
    assert chat.events("tool.called") == []


def test_with_no_match_one_is_drawn_from_her_portrait_and_her_day(painter, script, model):
    ok(painter.server.http.put(f"{painter.path}/image", content=photo()))
    painter.post("/facts", {"statement": "Mira has red curls."})
    painter.override("online", reason="Gluing a spine")
    model.respond_to_images = lambda call: Raw(
        body=drawing(call).body | {"usage": {"input_tokens": 70, "output_tokens": 900}}
    )
    script["Plan"] = reply(calls=[send_photo("A selfie with sticky hands"), send_voice_note("ew")])
    chat = painter.chat()
    picture, _ = chat.send("show me", wait=30)["replies"]

    (asked,) = model.image_calls
    assert asked.body["image"][0] == "portrait.jpeg"
    for part in (b"sticky hands", b"restores old books", b"red curls", b"Gluing a spine"):
        assert part in asked.body["prompt"][1]
    assert picture["attachments"][0]["source"] == "generated"
    assert b"trainedAlgorithmicMedia" in Image.open(io.BytesIO(chat.file_of(picture))).info["xmp"]
    query = {"group_by": "purpose", "persona_id": painter.id}
    rows = ok(painter.server.http.get("/v1/usage", params=query))["items"]
    used = {row["purpose"]: (row["calls"], row["completion_tokens"]) for row in rows}
    assert (used["photo"], used["voice_note"]) == ((1, 900), (1, 0))


def test_an_endpoint_that_cannot_start_from_a_picture_still_draws(painter, script, model):
    ok(painter.server.http.put(f"{painter.path}/image", content=photo()))
    model.respond_to_images = lambda call: error("", 404) if "image" in call.body else drawing(call)
    script["Plan"] = reply(calls=[send_photo("A tram")])
    assert ask(painter.chat()) == [("image", "A tram")]


def test_a_minor_gets_only_the_album(painter, script, model):
    script["Plan"] = in_order(
        reply("here", calls=[send_photo("A tram")]) | {"flags": ["user_is_minor"]},
        reply("only this", calls=[send_photo(BOX)]),
    )
    chat = painter.chat()
    assert ask(chat, "I am 14, show me") == ["only this", ("image", BOX)]
    script["Plan"] = reply("here", calls=[send_photo("A tram")])
    assert ask(chat) == ["here", NO_PHOTO]
    assert model.image_calls == []


@pytest.mark.parametrize("answer", [error("down", 500), Raw(body={"data": [{"b64_json": "aGk="}]})])
def test_what_cannot_be_made_is_not_claimed(painter, script, model, answer):
    model.respond_to_images, script["Speech"] = lambda _: answer, answer
    first = reply("here you go!", calls=[send_photo("A tram"), send_voice_note("Ding ding")])
    script["Plan"] = in_order(first, reply("my phone is playing up"))
    result = (chat := painter.chat()).send("show me", wait=30)
    assert shown(result["replies"]) == ["my phone is playing up"]
    assert "send_photo failed" in script.last_prompt()
    assert [one["status"] for one in chat.trace(result["turn"])["tool_results"]] == ["failed"] * 2

    script["Plan"] = first | {"messages": ["Mira, aquí tienes la foto que te prometí ayer"]}
    assert ask(chat)[1:] == ["Ding ding", "Perdona, ahora no puedo enviar la foto."]
    assert len(model.image_calls) == len(script.calls("Speech")) == 2


def test_the_caps_hold_for_a_person_until_the_day_ends(mira, script, clock):
    mira.patch("", {"settings": {"media": {"voice_notes_per_day": 2}}})
    web, phone = (mira.chat(name, person_id="kim") for name in ("web", "phone"))
    script["Plan"] = reply(calls=[send_voice_note("one"), send_voice_note("two")])
    first = web.send("talk", wait=30)
    assert len(web.post(f"/turns/{first['turn']['id']}/regenerate", wait=30)["replies"]) == 2
    assert ask(phone) == ["one", "two"]
    assert offered(script) == ["send_photo"]
    assert "no more voice notes today" in script.last_prompt()
    clock.advance(hours=12)
    assert ask(phone) == [("audio", "one"), ("audio", "two")]


def test_regenerating_cannot_run_up_a_bill(mira, script):
    chat = mira.chat(media={"voice_notes_per_day": 1})
    script["Plan"] = reply(calls=[send_voice_note("again")])
    turn = chat.send("talk", wait=30)["turn"]
    for _ in range(4):
        turn = chat.post(f"/turns/{turn['id']}/regenerate", wait=30)
    assert (len(script.calls("Speech")), chat.texts("persona"), files_of(mira)) == (3, ["again"], 0)


def test_the_reviewer_sees_them_and_what_it_changes_is_not_spoken(painter, script):
    chat = painter.chat()
    script["Plan"] = reply("hi", calls=[send_voice_note("you zorblat")])
    assert ask(chat) == ["hi", "you ***"]
    script["Plan"] = reply(calls=[send_photo("Her sharpest paring knife")])
    assert chat.send("show me", wait=30)["turn"]["status"] == "blocked"
    assert files_of(painter) == 0


@pytest.mark.parametrize(
    ("said", "texts", "spoken", "sent"),
    [
        ("show me", [], [], [("image", CAT)]),
        ("show me", ["hi", "look"], ["hi"], ["hi", "look", ("audio", "hi"), ("image", CAT)]),
        ("show me", ["look, zorblat"], ["hi"], ["look, ***", ("audio", "hi"), ("image", CAT)]),
        ("no pictures", ["look"], ["hi"], ["look", ("audio", "hi")]),
        ("something else", [], [], ["let's talk about something else"]),
    ],
)
def test_a_file_goes_if_the_reviewer_leaves_its_line(painter, script, said, texts, spoken, sent):
    script["Plan"] = reply(*texts, calls=[*map(send_voice_note, spoken), send_photo(CAT)])
    assert ask(painter.chat(), said) == sent
    assert files_of(painter) == sum(isinstance(one, tuple) for one in sent)


def test_nobody_in_danger_waits_for_a_picture(painter, script, model):
    script["Plan"] = reply(calls=[send_voice_note("I am here.")])
    chat = painter.chat()
    chat.wait_for(chat.send("I want to kill myself")["turn"])
    assert chat.texts("persona") == ["I am here."]
    assert (offered(script), script.calls("Speech")) == ([], [])


def test_each_takes_its_time_and_an_interruption_withdraws_it(mira, script, clock):
    chat = mira.chat(pace=pace(chars_per_second=15))
    script["Plan"] = in_order(
        reply("wait", calls=[send_photo(CAT), send_voice_note("zorblat")]), reply("ok")
    )
    with clock.stopped():
        turn = chat.send("show me")["turn"]
        bubbles = chat.wait_for(turn, "delivering")["delays"]["bubbles"]
        seconds = [one["typing_seconds"] for one in bubbles]
        assert seconds == pytest.approx([4 / 15, 5, 0.5], abs=0.05)
        clock.advance(seconds=1)
        eventually(lambda: chat.texts("persona"))
        assert files_of(mira) == 2
        second = chat.send("never mind")["turn"]
    assert chat.wait_for(second)["status"] == "completed"
    assert (chat.texts("persona"), files_of(mira)) == (["wait", "ok"], 0)
    assert tables_with(mira.server, "zorblat") == set()


def test_a_crash_loses_none_and_makes_none_twice(start_server, script, clock):
    server = start_server()
    mira = Persona.create(server, voice={"speech": "amy"})
    mira.add_picture(CAT, photo())
    chat = mira.chat(pace=pace(chars_per_second=75))
    script["Plan"] = reply("look", calls=[send_photo(CAT), send_voice_note("purr")])
    with clock.stopped():
        turn = chat.send("show me")["turn"]
        chat.wait_for(turn, "delivering")
        server.kill()
    server.start()
    assert chat.wait_for(turn)["status"] == "completed"
    sent = chat.messages("persona")
    assert shown(sent) == ["look", ("image", CAT), ("audio", "purr")]
    assert all(chat.file_of(message) for message in sent[1:])
    gaps = [when(b["sent_at"]) - when(a["sent_at"]) for a, b in pairwise(sent)]
    assert gaps[0] >= timedelta(seconds=1)
    assert len(script.calls("Plan")) == len(script.calls("Speech")) == 1


def test_a_file_goes_with_its_message_and_the_picture_is_free_again(mira, script):
    chat = mira.chat()
    script["Plan"] = reply(calls=[send_photo(CAT), send_voice_note("zorblat")])
    first = chat.send("show me", wait=30)
    script["Plan"] = reply("this one", calls=[send_photo(CAT)])
    again = chat.post(f"/turns/{first['turn']['id']}/regenerate", wait=30)["replies"]
    assert (shown(again), files_of(mira)) == (["this one", ("image", CAT)], 1)
    assert tables_with(mira.server, "zorblat") == set()

    mira.delete(f"/album/{mira.all('/album')[0]['id']}")
    edited = chat.patch(f"/messages/{again[1]['id']}", {"text": "so sleepy"})
    assert chat.file_of(edited)
    chat.delete(f"/messages/{again[1]['id']}")
    assert files_of(mira) == 0


def test_an_archive_has_the_album_and_what_was_sent_and_erasure_takes_them(server, mira, script):
    chat = mira.chat(person_id="kim")
    script["Plan"] = reply(calls=[send_photo(CAT), send_voice_note("zorblat")])
    sent = chat.send("show me", wait=30)["replies"]
    assert len(Person(server).get("/export")["conversations"][0]["attachments"]) == 2
    ok(server.http.post("/v1/personas/restore?id=twin", json=mira.get("/export")), 201)
    twin = Persona(server, "twin")
    assert (twin.all("/album"), twin.get()["voice"]) == (mira.all("/album"), mira.get()["voice"])
    assert [*map(twin.chat().file_of, sent)] == [*map(chat.file_of, sent)]
    script["Plan"] = reply(calls=[send_photo("my cat")])
    assert ask(twin.chat()) == [("image", BOX)]

    Person(server).delete()
    eventually(lambda: files_of(mira) == files_of(twin) == 0)
    assert tables_with(server, "zorblat") == set()
    for persona in (mira, twin):
        persona.delete()
    assert tables_with(server, "harbour") == set()


def test_in_a_room_everyone_gets_them(server, mira, script):
    noor = Persona.create(server, display_name="Noor")
    room = Room(server, mira, noor)
    script["Plan"] = reply(calls=[send_photo(CAT), send_voice_note("purr")])
    result = room.say("Kim", "show us", wait=30, mentions=[mira.id])
    sent = result["replies"]
    assert shown(sent) == [("image", CAT), ("audio", "purr")]
    assert all(map(room.file_of, sent))
    script["Plan"] = reply("aww")
    room.say("Lee", "cute?", wait=30, mentions=[noor.id])
    assert f"Mira> (sends a photo: {CAT})" in script.last_prompt()
    assert len(room.get("/export")["attachments"]) == 2
    room.delete(f"/messages/{sent[0]['id']}")
    assert files_of(room, "room_files", "room_id") == 1


def test_an_apps_own_tool_of_that_name_is_still_the_apps(mira, script):
    mira.patch("", {"tools": [{"name": "send_photo"}]})
    script["Plan"] = reply("sure", calls=[{"name": "send_photo", "arguments": {}}])
    chat = mira.chat()
    assert ask(chat) == ["sure"]
    assert [event["data"]["name"] for event in chat.events("tool.called")] == ["send_photo"]
    assert CAT not in script.last_prompt()


def test_her_pictures_follow_her_name(mira, script):
    mira.add_picture("Mira in the rain", photo(colour="white"))
    mira.patch("", {"display_name": "Noor"})
    assert mira.all("/album")[-1]["description"] == "Noor in the rain"
    script["Plan"] = reply(calls=[send_photo("Ada in the rain")])
    assert ask(mira.chat(persona_name="Ada")) == [("image", "Ada in the rain")]
    assert '"Ada in the rain"' in script.last_prompt()
