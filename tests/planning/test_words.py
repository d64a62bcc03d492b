import json

import pytest

from tests.cards.samples import imported, sample
from tests.support.api import Persona, refused
from tests.support.module_server import module_server
from tests.support.script import in_order, reply
from tests.support.scripted_model import Raw, completion

LINE = "I spent the whole day on one torn map."


def test_what_is_sent_and_stored_is_clean(persona, script):
    chat = persona.chat(user_name="Sam")
    script["Plan"] = reply("Mira: sure", LINE, LINE, "tool_calls", "you?\nSam: awful")
    assert chat.ask("hi") == chat.texts("persona") == ["sure", LINE, "you?"]
    assert len(script.calls("Plan")) == 1


def test_a_voice_or_a_card_that_acts_keeps_a_small_models_stage_directions(start_server, script):
    server, script[None] = start_server(small_model=True), "Mira: *smiles* sure"
    assert Persona.create(server).chat().ask("hi") == ["sure"]
    voiced = Persona.create(server, voice={"samples": ["*waves* hello"]})
    carded = imported(server, sample(name="Mira", first_mes="*looks up* You came."))
    assert [p.chat(pace="instant").ask("hi") for p in (voiced, carded)] == [["*smiles* sure"]] * 2


def test_a_repeat_gets_a_second_try(chat, script):
    script["Plan"] = in_order(reply(LINE), reply(LINE.lower()), reply("ok", "And you?"))
    chat.ask("hi")

    result = chat.send("and?", wait=30)

    assert [bubble["text"] for bubble in result["replies"]] == ["ok", "And you?"]
    assert chat.trace(result["turn"])["tries"] == 2
    assert "You have already said" in script.last_prompt()


@pytest.mark.parametrize("second", [reply(LINE), Raw(503)], ids=["repeat", "fault"])
def test_a_message_is_answered_even_if_the_second_try_is_no_better(chat, script, second):
    script["Plan"] = in_order(reply(LINE), reply(LINE), second)
    assert [chat.ask("what did you do?"), chat.ask("sorry, what?")] == [[LINE]] * 2


def test_the_same_opener_is_sent_once(chat, script):
    script["Plan"] = reply(LINE)
    turns = [chat.post("/turns", body, wait=30) for body in ({}, {}, {})]
    assert chat.texts("persona") == [LINE]
    assert (turns[2]["status"], turns[2]["reason"]) == (
        "completed",
        "The persona had nothing new to say.",
    )


def test_nothing_usable_gets_a_second_try_and_then_fails_the_turn(chat, script):
    script["Plan"] = in_order(reply("Mira:"), reply("yes"), reply("tool_calls"))
    assert chat.ask("hi") == ["yes"]
    assert "nothing" in refused(chat.request("POST", "/messages", {"text": "so?"}, wait=30), 502)


def test_a_reply_that_reaches_its_limit_ends_at_a_sentence(chat, script):
    whole = json.dumps(reply("Guess what.", "It rained. So we stayed in and played cards."))
    script["Plan"] = completion(whole[: whole.index("yed cards")], "length")
    assert chat.ask("hi") == ["Guess what.", "It rained."]
    assert "maxLength" not in str(script.calls("Plan")[0].schema["properties"]["messages"])


@pytest.mark.parametrize("form", ["chat", "letter"])
def test_a_long_letter_is_delivered(persona, script, form):
    letter = "Dear Sam,\n\n" + " ".join(f"On day {n} I mended a page." for n in range(100))
    script["Plan"] = reply(letter)
    assert len(letter) > 2400
    assert persona.chat(form=form).ask("write to me") == [letter]
    assert ("You write letters" in script.last_prompt()) == (form == "letter")


def test_a_letter_is_one_message_and_a_chat_at_most_six(persona, script):
    script["Plan"] = reply(*"abcdefgh")
    assert persona.chat("a", form="letter").ask("hi") == ["\n\n".join("abcdefgh")]
    assert persona.chat("b").ask("hi") == [*"abcde", "f\ng\nh"]


def test_a_small_model_writes_plain_lines(request, script):
    script[None] = completion(
        "Mira: Oh, that is wonderful news.\nWhen do you start? I can", "length"
    )
    with module_server(request, small_model=True) as server:
        bubbles = Persona.create(server).chat().ask("i got the job!!!")
    assert bubbles == ["Oh, that is wonderful news.", "When do you start?"]
    assert script.calls(None)[0].messages[-1]["role"] == "user"
