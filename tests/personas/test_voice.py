"""A persona's voice, rules and greeting."""

from tests.cards.samples import imported, prompt_for, sample
from tests.support.api import Persona, ok, refused
from tests.support.script import DEFAULTS

VOICE = {"style": "Clipped.", "samples": ["aye", "no, {{user}}"]}


def test_every_persona_has_a_voice(server, script):
    script["Biography"] = DEFAULTS["Biography"] | {
        "voice": {"style": "Breezy.", "samples": ["Mira: 'hiya'"]}
    }
    grown, given = (Persona.create(server, seed="Mira sails.", voice=v) for v in (None, VOICE))
    plain, carded = Persona.create(server), imported(server, sample())

    assert grown.get()["voice"] == {"style": "Breezy.", "samples": ["hiya"]}
    assert given.get()["voice"] == VOICE
    assert carded.get()["voice"]["samples"] == ["Lumpy. Nobody fell in."]
    # A capable model is not told to be brief: the moment sets the length.
    assert plain.get()["voice"]["style"] not in prompt_for(plain, script, "hi")
    prompt = prompt_for(given, script, "hi", user_name="Sam")
    assert "Clipped." in prompt and "- aye\n- no, Sam" in prompt


def test_rules_hold_beside_a_conversations_instructions(server, script):
    persona = Persona.create(server, rules="Never flirt.", settings={"instructions": "Be terse."})

    prompt = prompt_for(persona, script, "hi", instructions="Sam is level A2.")
    assert [text in prompt for text in ("Never flirt.", "level A2", "terse")] == [True, True, False]

    ok(persona.request("PATCH", body={"rules": None}))
    assert "flirt" not in prompt_for(persona, script, "hi")


def test_a_cards_system_prompt_holds_in_the_same_way(server, script):
    persona = imported(server, sample())
    prompt = prompt_for(persona, script, "hi", instructions="Sam is level A2.")
    assert "Never use exclamation marks." in prompt and "level A2" in prompt
    assert prompt_for(persona, script, "hi", "u2").count("Never use exclamation marks.") == 1


def test_the_greeting_is_sent_once_as_written_with_no_model(server, model):
    chat = Persona.create(server, greeting="*waves* Hello, {{user}}.").chat(user_name="Sam")

    turns = [chat.post("/turns", {"greeting": True}, wait=30) for _ in range(2)]

    assert turns[0]["id"] == turns[1]["id"]
    assert chat.texts() == [turns[0]["replies"][0]["text"]] == ["*waves* Hello, Sam."]
    assert not model.calls


def test_a_cards_first_message_is_its_greeting(server):
    chat = imported(server, sample(first_mes="{{char}} here.")).chat(pace="instant")
    assert chat.post("/turns", {"greeting": True}, wait=30)["replies"][0]["text"] == "Odile here."


def test_a_greeting_that_cannot_be_sent_says_why(chat):
    assert "no `greeting`" in refused(chat.request("POST", "/turns", {"greeting": True}), 409)
    both = {"greeting": True, "context": "say hi"}
    assert "context" in refused(chat.request("POST", "/turns", both), 422)


def test_all_three_travel_in_an_archive_and_a_card(server):
    fields = {"voice": VOICE, "rules": "Never flirt.", "greeting": "hello"}
    persona = Persona.create(server, **fields)

    restored = ok(server.http.post("/v1/personas/restore?id=copy", json=persona.get("/export")))
    carded = imported(server, persona.get("/card")).get()

    assert {name: restored[name] for name in fields} == fields
    assert (carded["voice"]["samples"], carded["greeting"]) == (VOICE["samples"], "hello")
    assert carded["settings"]["instructions"] == "Never flirt."
