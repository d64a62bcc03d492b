import pytest

from app.small.replies import phrases
from app.text.strings import plain_letters
from tests.support.api import Persona
from tests.support.media.samples import photo
from tests.support.module_server import module_server
from tests.support.scripted_model import error


@pytest.fixture(scope="module")
def small_server(request):
    with module_server(request, small_model=True, learning=False) as server:
        yield server


def shown(chat, text):
    replies = chat.send(text, wait=30)["replies"]
    return [one["text"] or (one["attachments"][0]["description"],) for one in replies]


def test_it_sends_what_is_asked_for_and_code_says_what_it_cannot(small_server, script, clock):
    mira = Persona.create(small_server, voice={"speech": "amy"})
    mira.add_picture("Miso the cat", photo())
    mira.add_picture("The harbour", photo(colour="grey"))
    chat, no_photo = mira.chat(), "Sorry, I don't have one that I can send right now."
    script[None] = "He is lazy."
    assert shown(chat, "Send me a pic of your cat") == ["He is lazy.", ("Miso the cat",)]
    assert "Mira sends a photo. It shows: Miso the cat." in script.last_prompt(None)
    assert shown(chat, "show me your cat") == [no_photo]
    script[None] = "Grey skies today."
    assert shown(chat, "got any photos?") == ["Grey skies today.", ("The harbour",)]
    script[None] = "Work was long."
    assert shown(chat, "can you send a voice note?") == [("Work was long.",)]
    script[None], script["Speech"] = "Sleep well.", error("down", 500)
    assert shown(chat, "say it out loud")[1] == "Sorry, I can't send a voice note right now."

    plain, script[None] = Persona.create(small_server).chat(), "I have sent it."
    assert shown(plain, "send a selfie") == ["Sorry, I can't send photos here."]
    assert shown(plain, "what's the weather in Oslo?")[0].startswith("No idea")
    script[None] = "Windy, as ever."
    assert shown(plain, "what's the weather like where you are?") == ["Windy, as ever."]


@pytest.mark.parametrize(
    ("text", "is_asked"),
    [
        ("Can I see a picture of Biscuit?", True),
        ("aww. send another cute pic", True),
        ("do you have any photos from the trip", True),
        ("I'll send you a photo", False),
        ("don't send me pics", False),
        ("did you take a photo?", False),
        ("I got a picture framed today", False),
        ("I want to take my photos to the printer", False),
    ],
)
def test_a_request_for_a_photo_is_told_from_talk_of_one(text, is_asked):
    assert bool(phrases.ASKS_FOR_A_PHOTO.search(plain_letters(text))) == is_asked
