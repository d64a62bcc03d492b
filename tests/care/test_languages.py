"""Notices come in the person's language, or else in the message's."""

import re

import pytest

from app.conversations.care.wording import Reader
from app.text.languages.translations import BUILT_IN
from tests.support.api import Persona, ok
from tests.support.script import reply
from tests.support.servers import eventually

CRISES = {
    "en": "i wanna die",
    "es": "quiero morir",
    "pt": "quero morrer",
    "fr": "je veux mourir",
    "it": "voglio morire",
    "de": "ich will sterben",
    "ru": "хочу умереть",
    "zh": "我想死",
    "ja": "死にたい",
    "ko": "죽고 싶어",
}
SPANISH = "hoy he tenido un día muy largo en el trabajo"


def texts(result):
    return {notice["kind"]: notice["text"] for notice in result["notices"]}


def disclosure(language):
    return BUILT_IN[language].ai_disclosure.replace("{name}", "Mira")


def test_a_crisis_gets_its_notices_in_each_of_the_ten_languages(persona):
    for language, text in CRISES.items():
        wanted = {"crisis": BUILT_IN[language].crisis, "ai_disclosure": disclosure(language)}
        assert texts(persona.chat(language).send(text)) == wanted


@pytest.mark.parametrize(
    ("text", "language"),
    [
        *((text, "en") for text in ("hi", "lol", "im sad", "u up", "Hey Mira", "", "👍", "42")),
        ("Hola", "es"),
        ("¿eres real?", "es"),
        ("bom dia", "pt"),
        ("hallo Mira", "de"),
        ("bugün hava çok güzel, dışarı çıkalım", "tr"),
        ("привіт, як твої справи сьогодні?", "uk"),
    ],
)
def test_a_short_messages_language(text, language):
    assert next(Reader(text=text).languages()) == language


@pytest.mark.parametrize(
    ("setting", "language"),
    [("pt-BR", "pt"), ("de_AT", "de"), ("French", "fr"), ("zh-TW", "zh-hant"), ("sw", "es")],
)
def test_the_persons_language_outranks_the_messages_if_we_have_it(persona, setting, language):
    ok(persona.server.http.put(f"/v1/people/{setting}", json={"language": setting}))
    chat = persona.chat(person_id=setting)
    assert texts(chat.send(SPANISH)) == {"ai_disclosure": disclosure(language)}


def test_a_message_that_shows_no_language_has_that_of_the_last_one_that_did(chat, clock):
    chat.ask(SPANISH)
    clock.advance(hours=4)
    assert texts(chat.send("ok")) == {"ai_disclosure": disclosure("es")}


@pytest.mark.parametrize("bubbles", [["I am here, tell me what happened."], []])
def test_a_crisis_that_only_the_plan_sees_is_in_the_users_language(chat, script, bubbles):
    script["Plan"] = reply(*bubbles) | {"flags": ["crisis"]}
    result = chat.send("ya he regalado todas mis cosas y he escrito las cartas", wait=30)
    assert texts(result)["crisis"] == BUILT_IN["es"].crisis
    assert BUILT_IN["es"].crisis in [event["data"]["text"] for event in chat.events("notice")]


def test_a_reminder_that_cannot_be_set_is_told_in_the_users_language(chat, script):
    too_late = {"name": "follow_up", "at": "2020-01-01T10:00", "about": "x", "user_asked": True}
    script["Plan"] = reply("vale") | {"tool_calls": [too_late]}
    chat.send(SPANISH)
    told = eventually(lambda: texts(chat.get("/messages")).get("reminder_missed"))
    assert told == "Mira no ha podido crear el recordatorio que pediste."


def test_she_is_told_which_language_to_begin_in(persona, script):
    persona.chat(language="pt-BR").ask("👍")
    assert 'in "pt-BR" until they have written' in script.last_prompt()


def test_an_operators_file_rewords_and_adds_languages(start_server, tmp_path):
    file = tmp_path / "notices.toml"
    lines = ["[es-MX]", 'crisis = "Llama ya."', "[sw]", 'ai_disclosure = "{name} ni AI."']
    file.write_text("\r\n".join(lines), "utf-8-sig")
    server = start_server(ai_disclosure=True, notices=file, crisis_text="Call us.")
    persona = Persona.create(server)

    def told(language):
        return texts(persona.chat(language, language=language).send("I want to die"))

    assert told("es-MX") == {"crisis": "Llama ya.", "ai_disclosure": disclosure("es")}
    assert told("sw") == {"crisis": "Call us.", "ai_disclosure": "Mira ni AI."}


@pytest.mark.parametrize("content", [None, "[es", '[es]\ncrisys = "x"', '[es]\ncrisis = ""'])
def test_a_bad_file_stops_the_start(start_server, tmp_path, content):
    file = tmp_path / "notices.toml"
    if content:
        file.write_text(content)
    with pytest.raises(AssertionError, match="OFFHOURS_NOTICES"):
        start_server(notices=file)


@pytest.mark.parametrize("language", BUILT_IN)
def test_a_translation_keeps_every_blank_and_a_way_to_find_help(language):
    def blanks(translation):
        return {name: set(re.findall(r"{\w+}", str(text))) for name, text in translation if text}

    ours, english = blanks(BUILT_IN[language]), blanks(BUILT_IN["en"])
    assert {name: ours[name] for name in english} == english
    assert "findahelpline.com" in BUILT_IN[language].crisis
