"""Her photos and voice notes, on each network."""

import asyncio
import io
from contextlib import ExitStack

import asyncpg
import numpy as np
import pytest
from PIL import Image

from tests.channels.steps import heard, only_chat, until_all_is_sent
from tests.support.api import Persona, Room, ok
from tests.support.db.postgres import WAITING_FOR_LOCKS, fetch_value
from tests.support.media import speech, whisper
from tests.support.media.samples import photo, seconds_of
from tests.support.networks.matrix import LARGEST_UPLOAD, Matrix
from tests.support.script import reply, send_photo, send_voice_note
from tests.support.servers import eventually

CAT, WORDS = "Miso the cat asleep on books", "Good night, and I will see you in the morning."
NO_PHOTO = "[Notice] A photo could not be sent here."
LINKS = "offhours.channel_messages"
END_THOSE_WAITING = WAITING_FOR_LOCKS.replace("*", "pg_terminate_backend(pid, 10000)")


def with_album(server, picture=None, voice="amy"):
    persona = Persona.create(server, voice={"speech": voice})
    persona.add_picture(CAT, picture or photo())
    return persona


def only_room(server):
    (found,) = ok(server.http.get("/v1/rooms"))["items"]
    return Room(server, room_id=found["id"])


@pytest.fixture
def synthesizer(network, tmp_path):
    """The settings for it. Where the network is real, so is the voice."""
    with ExitStack() as stack:
        yield (
            stack.enter_context(speech.speech_server(tmp_path)) if network.kind == "matrix" else {}
        )


def test_an_album_photo_a_drawn_one_and_a_voice_note_arrive(
    start_server, network, synthesizer, model, script
):
    server = start_server(image_base_url=model.url, **synthesizer)
    persona = with_album(server, voice=speech.VOICE)
    network.connect(server, persona)
    dm = network.dm("Kim")
    calls = [send_photo(CAT), send_photo("the tram outside"), send_voice_note(WORDS)]
    script["Plan"] = reply("look", calls=calls)
    network.write(dm, "Kim", "show me")
    heard(dm, 4)
    assert dm.shown() == ["look", "image", "image", "audio"]
    chat = only_chat(persona)
    ours = chat.messages()[2:]
    assert [one["attachments"][0]["source"] for one in ours] == ["album", "generated", "generated"]
    assert [one.file.content for one in dm.bubbles[1:]] == [*map(chat.file_of, ours)]
    note = dm.bubbles[3].file
    assert note.seconds == pytest.approx(
        seconds_of(note.content), abs=1 if network.kind == "telegram" else 0.05
    )
    if network.kind != "telegram":
        assert len(note.waveform) == pytest.approx(10 * note.seconds, abs=1)
        assert max(note.waveform) == {"discord": 255, "matrix": 1024}[network.kind]
    if synthesizer:
        assert {"night", "see", "morning"} <= {*whisper.heard(note.content).split()}

    until_all_is_sent(server)
    script["Plan"] = reply("he does")
    network.write(dm, "Kim", "he looks cosy", reply_to=dm.bubbles[1].id)
    heard(dm, 5)
    assert chat.messages()[5]["reply_to"] == ours[0]["id"]
    for one in ours[1:]:
        chat.patch(f"/messages/{one['id']}", {"text": "a caption"})
    chat.delete(f"/messages/{ours[1]['id']}")
    eventually(lambda: dm.shown() == ["look", "image", "audio", "he does", "a caption"])


def test_a_crash_as_a_file_is_sent_loses_none_and_only_telegram_doubles_it(
    start_server, database_url, network, script, clock
):
    server = start_server()
    network.connect(server, with_album(server))
    dm, script["Plan"] = network.dm("Kim"), reply(calls=[send_photo(CAT), send_voice_note(WORDS)])
    with asyncio.Runner() as runner:
        holder = runner.run(asyncpg.connect(database_url))
        try:
            with script.holding() as asked:
                network.write(dm, "Kim", "show me")
                asked.wait(30)
                eventually(lambda: fetch_value(database_url, f"SELECT count(*) FROM {LINKS}"))
                runner.run(holder.execute(f"BEGIN; LOCK {LINKS} IN EXCLUSIVE MODE"))
            heard(dm, 1)
            eventually(lambda: fetch_value(database_url, WAITING_FOR_LOCKS))
            server.kill()
            fetch_value(database_url, END_THOSE_WAITING)
        finally:
            runner.run(holder.close())
    assert fetch_value(database_url, f"SELECT count(*) FROM {LINKS} WHERE role = 'her_file'") == 0

    clock.advance(seconds=11)
    server.start()
    eventually(lambda: "audio" in dm.shown())
    assert dm.shown() == ["image"] * (2 if network.kind == "telegram" else 1) + ["audio"]


def test_a_file_reaches_a_group_and_quotes(server, network, script):
    network.connect(server, with_album(server))
    group = network.group("Kim", "Lee")
    asked = network.write(group, "Kim", "where is zorblat?", mentions=True)
    heard(group, 1)
    script["Plan"] = reply(calls=[send_voice_note(WORDS), send_photo(CAT)]) | {"quote": "zorblat"}
    network.write(group, "Kim", "show me", mentions=True)
    heard(group, 3)
    assert group.shown() == ["reply 1", "audio", "image"]
    assert [one.reply_to for one in group.bubbles] == [None, asked, None]


@pytest.mark.parametrize(
    ("name", "advice"), [("telegram", "send photos"), ("discord", "Attach Files")]
)
def test_without_the_permission_words_go_instead_and_the_status_says_so(
    server, script, request, name, advice
):
    network, persona = request.getfixturevalue(name), with_album(server)
    persona.add_picture("The harbour at dawn", photo(colour="grey"))
    channel, group = network.connect(server, persona), network.group("Kim", "Lee")
    group.takes_files, script["Plan"] = False, reply(calls=[send_photo(CAT)])
    network.write(group, "Kim", "show me", mentions=True)
    assert heard(group, 1) == [NO_PHOTO]
    eventually(lambda: channel.get()["status"] == "limited")
    assert advice in channel.get()["reason"]
    group.takes_files, script["Plan"] = True, reply(calls=[send_photo("The harbour at dawn")])
    network.write(group, "Kim", "try again", mentions=True)
    eventually(lambda: group.shown() == [NO_PHOTO, "image"])
    eventually(lambda: channel.get()["status"] == "connected")


def test_someone_who_refuses_voice_notes_gets_the_words(server, telegram, script):
    persona = with_album(server)
    channel, dm = telegram.connect(server, persona), telegram.dm("Kim")
    dm.takes_files, script["Plan"] = False, reply(calls=[send_voice_note(WORDS)])
    telegram.write(dm, "Kim", "say it")
    assert heard(dm, 1) == [WORDS]
    until_all_is_sent(server)
    assert channel.get()["status"] == "connected"
    chat = only_chat(persona)
    chat.delete(f"/messages/{chat.messages()[1]['id']}")
    eventually(lambda: not dm.bubbles)


def test_a_photo_too_large_for_the_homeserver_holds_nothing_up(server, matrix, script):
    noise, file = np.random.default_rng(0).bytes(2 * LARGEST_UPLOAD), io.BytesIO()
    Image.frombytes("L", (1000, len(noise) // 1000), noise).save(file, "PNG")
    matrix.connect(server, with_album(server, file.getvalue()))
    dm, script["Plan"] = matrix.dm("Kim"), reply(calls=[send_photo(CAT), send_voice_note(WORDS)])
    matrix.write(dm, "Kim", "show me")
    heard(dm, 2)
    assert dm.shown() == [NO_PHOTO, "audio"]


def test_another_personas_bot_does_not_take_her_photo_for_a_users(server, matrix, synapse, script):
    ben, matrix.is_encrypted = Persona.create(server, display_name="Ben"), False
    with Matrix(synapse) as other:
        matrix.connect(server, with_album(server))
        other.connect(server, ben)
        group = matrix.group("Kim", other_bots=[other])
        script["Plan"] = reply(calls=[send_photo(CAT)])
        matrix.write(group, "Kim", "show me", mentions=True)
        heard(group, 1)
        last = matrix.write(group, "Kim", "nice")
        has_it = "SELECT 1 FROM offhours.channel_messages WHERE persona_id = $1 AND theirs = $2"
        eventually(lambda: fetch_value(server.settings["database_url"], has_it, ben.id, last))
    said = only_room(server).messages()
    assert group.shown()[0] == "image"
    assert [one["text"] for one in said if one["role"] == "user"] == ["show me", "nice"]
