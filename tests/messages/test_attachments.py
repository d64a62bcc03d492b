import base64
import io

import pytest
from PIL import Image

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value
from tests.support.media.samples import PLACE, RECORDINGS, photo, recording, seconds_of
from tests.support.memory import recalled
from tests.support.script import in_order
from tests.support.scripted_model import Raw
from tests.support.servers import eventually


def round_trip(chat, content):
    file = ok(chat.upload(content), 201)
    return file, chat.request("GET", f"/attachments/{file['id']}")


@pytest.mark.parametrize("file_format", ["JPEG", "HEIF", "PNG", "WEBP", "AVIF"])
def test_a_photo_comes_back_upright_and_without_its_place(chat, file_format):
    assert PLACE.encode() in photo(file_format)

    file, served = round_trip(chat, photo(file_format))

    image = Image.open(io.BytesIO(served.content))
    assert (file["kind"], served.headers["content-type"]) == ("image", Image.MIME[image.format])
    assert (image.size, image.format in ("JPEG", "PNG")) == ((32, 64), True)
    assert image.getpixel((16, 8))[0] > 200 > image.getpixel((16, 56))[0]
    assert PLACE.encode() not in served.content
    assert not image.getexif()


@pytest.mark.parametrize("media_type", RECORDINGS)
def test_a_recording_keeps_its_sound_and_loses_its_place(chat, media_type):
    tagged = recording(media_type, {"location": PLACE, "comment": PLACE})
    assert PLACE.encode() in tagged

    file, served = round_trip(chat, tagged)

    assert (file["kind"], served.headers["content-type"]) == ("audio", media_type)
    assert seconds_of(served.content) == pytest.approx(0.5, abs=0.08)
    assert not [mark for mark in (PLACE.encode(), b"loci") if mark in served.content]
    assert round_trip(chat, plain := recording(media_type))[1].content == plain


OTHER_FILES = {
    "page": lambda: b"<!doctype html><script>alert(1)</script>",
    "svg": lambda: b"<svg xmlns='http://www.w3.org/2000/svg'/>",
    "pdf": lambda: b"%PDF-1.7\n",
    "nothing": lambda: b"",
    "playlist": lambda: b"ffconcat version 1.0\nfile note.wav\n",
    "film": lambda: recording("audio/mp4", with_film=True),
    "half a photo": lambda: photo("HEIF")[:600],
    "half a header": lambda: recording()[:40],
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_any_other_file_is_refused_with_what_would_do(chat, name):
    assert "HEIC" in refused(chat.upload(OTHER_FILES[name]()), 415)


def test_an_oversized_file_is_refused(chat):
    Image.new("1", (7000, 7000)).save(huge := io.BytesIO(), "PNG")
    assert "pixels" in refused(chat.upload(huge.getvalue()), 413)
    assert "25 MB" in refused(chat.upload(bytes(26 * 2**20)), 413)


def test_a_file_is_served_to_its_own_conversation_and_never_as_a_page(persona, chat):
    file, served = round_trip(chat, photo())
    other = persona.chat("other")

    assert served.headers["x-content-type-options"] == "nosniff"
    assert "sandbox" in served.headers["content-security-policy"]
    assert ok(chat.upload(photo())) == file
    refused(other.request("GET", f"/attachments/{file['id']}"), 404)
    for where, kind, cause in ((other, "image", "no file"), (chat, "audio", "`kind` is image")):
        body = {"attachments": [{"kind": kind, "id": file["id"]}]}
        assert cause in refused(where.request("POST", "/messages", body), 422)
    assert chat.messages() == other.messages() == []


def test_what_the_models_make_of_them_is_in_the_prompt_in_recall_and_in_learning(
    persona, chat, script, go_quiet
):
    chat.send_file(photo("HEIF"), "guess who")
    chat.send_file(note := recording("audio/mp4"))
    go_quiet()

    assert script.calls("Transcript")[0].body["file"] == ("note.m4a", note)
    url = script.calls("Description")[0].messages[0]["content"][0]["image_url"]["url"]
    assert Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).format == "JPEG"
    for shape in ("Plan", "Lessons"):
        assert "ginger cat" in script.last_prompt(shape)
        assert "driving test" in script.last_prompt(shape)
    assert "ginger cat" in recalled(persona, "sofa", chat.id, limit=1)[0]
    first, second = chat.messages("user")
    assert (first["text"], second["text"]) == ("guess who", "")
    assert second["attachments"][0]["description"] == "I passed my driving test."


def test_the_turn_waits_for_the_description_even_through_a_crash(start_server, script):
    server = start_server()
    chat = Persona.create(server).chat()
    with script.holding("Description") as asked:
        turn = chat.send_file(photo(), wait=0)["turn"]
        asked.wait(30)
        chat.send("well?")
        assert not script.calls("Plan")
        server.kill()
    server.start()

    assert chat.wait_for(turn)["status"] == "completed"
    assert ["ginger cat" in call.text for call in script.calls("Plan")] == [True]


def test_a_given_description_needs_no_file_and_no_model(chat, script):
    chat.send(None, wait=30, attachments=[{"kind": "image", "description": "A red kite."}])
    assert "A red kite." in script.last_prompt()
    assert not script.calls("Description")


def test_with_no_model_she_knows_that_something_came(start_server, script):
    chat = Persona.create(start_server(vision_model=None, transcription_model=None)).chat()
    for content, name in ((photo(), "a photo"), (recording(), "a voice note")):
        sent = chat.send_file(content)
        assert sent["message"]["attachments"][0]["status"] == "unreadable"
        assert f"sent {name}, but it will not open" in script.last_prompt()
    assert {
        call.shape for call in script.calls("Description") + script.calls("Transcript")
    } == set()


def test_a_refusal_is_not_waited_on(chat, script):
    script["Description"] = Raw(400, {"error": {"message": "This model takes no images."}})
    assert chat.send_file(photo())["replies"]
    assert "will not open" in script.last_prompt()
    assert chat.messages("user")[0]["attachments"][0]["status"] == "unreadable"


def test_through_an_outage_she_answers_and_it_is_described_later(chat, script, clock):
    script["Description"] = Raw(503)
    turn = chat.send_file(photo(), wait=0)["turn"]
    eventually(lambda: len(script.calls("Description")) >= 4)
    eventually(lambda: clock.advance(seconds=2) or script.calls("Plan"))
    assert chat.wait_for(turn)["status"] == "completed"

    script["Description"] = in_order("A lighthouse.")
    eventually(
        lambda: (
            clock.advance(seconds=2) or chat.messages("user")[0]["attachments"][0]["description"]
        )
    )


def test_a_voice_note_is_screened_though_she_sleeps(persona, chat, script):
    persona.override("offline")
    script["Transcript"] = "I want to kill myself."
    chat.send_file(recording(), wait=0)

    (notice,) = eventually(lambda: chat.events("notice"))
    assert notice["data"]["kind"] == "crisis"
    assert chat.get("/messages")["notices"] == [notice["data"]]


def test_a_file_lasts_as_long_as_a_message_holds_it(chat, script):
    first, second = (chat.send_file(photo())["message"] for _ in range(2))
    path = f"/attachments/{first['attachments'][0]['id']}"
    chat.delete(f"/messages/{first['id']}")
    assert chat.request("GET", path).status_code == 200
    chat.delete(f"/messages/{second['id']}")
    refused(chat.request("GET", path), 404)


def test_deleting_a_message_in_mid_description_frees_its_turn(chat, script):
    with script.holding("Description") as asked:
        sent = chat.send_file(photo(), wait=0)
        asked.wait(30)
        chat.send("never mind that")
        chat.delete(f"/messages/{sent['message']['id']}")
        assert chat.wait_for(sent["turn"])["status"] == "completed"
    count = "SELECT count(*) FROM offhours.claims"
    eventually(lambda: not fetch_value(chat.server.settings["database_url"], count))
    assert "ginger" not in str(chat.get("/export"))


def test_a_file_that_was_never_sent_is_dropped_after_a_day(start_server, clock):
    server = start_server()
    chat = Persona.create(server).chat()
    unsent, sent = ok(chat.upload(photo("PNG"))), chat.send_file(photo())["message"]
    clock.advance(hours=25)
    server.restart()
    eventually(lambda: chat.request("GET", f"/attachments/{unsent['id']}").status_code == 404)
    assert chat.request("GET", f"/attachments/{sent['attachments'][0]['id']}").status_code == 200
