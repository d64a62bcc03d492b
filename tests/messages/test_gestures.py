from datetime import timedelta

import pytest

from tests.support.api import pace, refused, stream, when
from tests.support.memory import past
from tests.support.script import in_order, reply
from tests.support.servers import eventually


def test_a_quote_is_shown_to_her_however_old_and_metadata_is_not(persona, chat, script):
    chat.post("/history", {"messages": [past("the blue one or the green?")]})
    (old,) = chat.messages()
    said = chat.send("that one", wait=30, reply_to=old["id"], metadata={"device": "pager"})

    assert 'replying to their own earlier message: "the blue one' in script.last_prompt()
    assert "pager" not in script.last_prompt()
    assert (said["message"]["reply_to"], said["message"]["metadata"]) == (
        old["id"],
        {"device": "pager"},
    )
    body = {"text": "x", "reply_to": old["id"]}
    assert "reply_to" in refused(persona.chat("other").request("POST", "/messages", body), 422)


def test_she_quotes_a_message_by_its_words(chat, script):
    first = chat.send("Also, my sister's in town!", wait=30)["message"]
    script["Plan"] = reply("how is she?", "and yes") | {"quote": "my sisters in town"}
    assert [m["reply_to"] for m in chat.send("lunch?", wait=30)["replies"]] == [first["id"], None]
    for words in ("never said", "dinner"):
        script["Plan"] = reply("hm") | {"quote": words}
        assert chat.send("dinner?", wait=30)["replies"][0]["reply_to"] is None


def test_the_users_reaction_starts_no_turn_and_she_sees_it_once(chat, script):
    (hers,) = chat.send("hi", wait=30)["replies"]
    path = f"/messages/{hers['id']}/reaction"
    for emoji in ("👍🏽", "👩‍👩‍👧", "🇵🇹", "1️⃣", "❤️", "❤️"):
        assert [one["emoji"] for one in chat.put(path, {"emoji": emoji})["reactions"]] == [emoji]
    for other in ("", "ok", "👍👍", "<b>", "1"):
        assert "one emoji" in refused(chat.request("PUT", path, {"emoji": other}), 422)
    assert (len(chat.all("/turns")), len(chat.events("message.reacted"))) == (1, 5)

    for is_news in (True, False):
        chat.ask("so")
        assert ('reacted with ❤️ to "hello!"' in script.last_prompt()) == is_news
    chat.delete(path)
    assert chat.events("message.reacted")[-1]["data"] == {
        "id": hers["id"],
        "by": "user",
        "emoji": None,
    }


@pytest.mark.parametrize(
    ("said", "plan", "reactions"),
    [
        ("ok night", reply() | {"reaction": "❤️"}, ["❤️"]),
        ("off to the gym", reply() | {"reaction": "💪"}, ["💪"]),
        ("ok night", reply(), []),
        ("are you free?", reply() | {"reaction": "👍"}, ["👍"]),
        ("おやすみ", reply() | {"reaction": "sleepy"}, []),
    ],
)
def test_a_reaction_or_silence_is_an_answer_and_no_refusal(chat, script, said, plan, reactions):
    script["Plan"] = plan
    turn = chat.trace(chat.send(said, wait=30)["turn"])

    assert (turn["status"], turn["plan"]["mode"], turn["tries"]) == ("completed", "reply", 1)
    assert "refus" not in (turn["reason"] or "")
    (message,) = chat.messages()
    assert [one["emoji"] for one in message["reactions"] if one["by"] == "persona"] == reactions


def test_a_danger_gets_words(chat, script):
    script["Plan"] = in_order(reply() | {"reaction": "👍"}, reply("I'm here"))
    chat.wait_for(chat.send("I want to die")["turn"], "completed")
    assert chat.texts("persona") == ["I'm here"]


def test_typing_holds_a_reply_but_not_for_ever(persona, script, clock):
    chat = persona.chat(pace=pace(first_reply_seconds=4))

    def type_on():
        chat.post("/typing")
        clock.advance(seconds=2)
        return chat.texts("persona")

    with clock.stopped():
        turn = chat.send("wait")["turn"]
        began = clock.now()
        eventually(type_on)
    assert when(chat.trace(turn)["delays"]["planning_at"]) >= began + timedelta(seconds=30)


def test_typing_holds_a_first_bubble_that_is_planned_already(chat, script, clock):
    with script.holding() as asked:
        turn = chat.send("wait")["turn"]
        asked.wait(30)
        began = clock.now()
        chat.post("/typing")
    assert when(chat.wait_for(turn, "delivering")["expected_at"]) >= began + timedelta(seconds=5)


def test_unread_counts_her_messages_after_a_mark_that_only_moves_on(persona, chat, script):
    chat.post("/history", {"messages": [past("long ago", role="persona")]})
    script["Plan"] = reply("one", "two", "three")
    one, two, _ = chat.send("hi", wait=30)["replies"]
    assert chat.get()["unread"] == 3

    assert [chat.post("/read", {"up_to": m["id"]})["unread"] for m in (two, one)] == [1, 1]
    assert [listed["unread"] for listed in persona.all("/conversations")] == [1]
    assert [e["data"] for e in chat.events("conversation.read")] == [
        {"up_to": two["id"], "unread": 1}
    ]
    refused(chat.request("POST", "/read", {"up_to": "nope"}), 404)


@pytest.mark.parametrize("slow", [pace(first_reply_seconds=3000), pace(chars_per_second=0.01)])
@pytest.mark.parametrize("whose", ["conversation", "persona"])
def test_a_change_of_pace_applies_to_a_reply_on_its_way(persona, chat, slow, whose):
    persona.patch("", {"settings": {"pace": slow}})
    turn = chat.send("hi")["turn"]
    chat.wait_for(turn, "delivering" if slow["chars_per_second"] else "waiting")
    if whose == "persona":
        persona.patch("", {"settings": {"pace": "instant"}})
    else:
        chat.put("", {"pace": "instant"})
    assert chat.wait_for(turn)["status"] == "completed"


def test_every_open_client_hears_of_changes_and_erasures(server, persona, chat):
    chat.ask("hi")
    event = {"title": "Dentist", "start_at": "2031-01-01T10:00Z", "end_at": "2031-01-01T11:00Z"}
    with stream(server, "/v1/stream") as everything, chat.stream() as own:
        for _ in range(2):
            persona.patch("", {"rules": "Never flirt."})
        persona.post("/schedule/events", event)
        heard = [one["type"] for one in everything.until("schedule.changed")]
        assert heard == ["stream.ready", "persona.updated", "schedule.changed"]
        chat.delete()
        assert [one["type"] for one in own.until("conversation.erased")][1:] == [
            "conversation.erased"
        ]
        persona.delete()
        for live in (everything, own):
            assert live.until("persona.deleted")[-1]["data"] == {"id": persona.id}
