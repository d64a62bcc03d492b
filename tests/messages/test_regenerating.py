from datetime import timedelta

from tests.support.api import Persona, pace, refused
from tests.support.db.postgres import tables_with
from tests.support.life import calling, follow_up, follow_ups
from tests.support.script import in_order, reply
from tests.support.scripted_model import Raw
from tests.support.servers import eventually


def regenerate(chat, turn, **body):
    return chat.post(f"/turns/{turn['id']}/regenerate", body, wait=30)


def test_the_latest_reply_is_replaced_by_a_different_one(server, chat, script):
    dull = "the quokka is a small marsupial"
    script["Plan"] = in_order(reply(dull, "yes"), reply(dull, "Yes"), reply("guess!"))
    first = chat.send("tell me something", wait=30)

    new = regenerate(chat, first["turn"], hint="be playful")

    assert chat.texts() == ["tell me something", "guess!"]
    assert "be playful" in script.calls("Plan")[1].text
    assert dull not in script.calls("Plan")[1].text
    assert [e["data"]["id"] for e in chat.events("message.deleted")] == [
        bubble["id"] for bubble in first["replies"]
    ]
    assert chat.trace(first["turn"])["superseded_by"] == new["id"]
    assert regenerate(chat, first["turn"], hint="be playful") == new
    assert tables_with(server, "quokka") <= {"traces"}


def test_only_the_latest_reply_can_be(chat, script):
    first, second = (chat.send(text, wait=30)["turn"] for text in ("one", "two"))
    assert "latest" in refused(chat.request("POST", f"/turns/{first['id']}/regenerate"), 409)
    refused(chat.request("POST", "/turns/nope/regenerate"), 404)
    with script.holding():
        third = chat.send("three")["turn"]
        for turn in (second, third):
            refused(chat.request("POST", f"/turns/{turn['id']}/regenerate"), 409)
    chat.wait_for(third)
    assert len(chat.texts("persona")) == 3


def test_the_old_replys_promise_and_walking_out_go_with_it(chat, script, clock):
    leave = {"name": "set_availability", "mode": "offline", "minutes": 60, "reason": "cross"}
    script["Plan"] = calling(follow_up(f"{clock.now() + timedelta(days=2):%Y-%m-%d}T18:00"), leave)
    first = chat.send("hm", wait=30)
    assert follow_ups(chat)
    script["Plan"] = reply("still here")

    regenerate(chat, first["turn"])

    assert (follow_ups(chat), chat.get()["availability"]["current"]["mode"]) == ([], "online")
    assert chat.texts("persona") == ["still here"]


def test_a_half_sent_reply_an_opener_and_a_failure_can_be_too(server, script, clock):
    chat = Persona.create(server).chat(pace=pace(chars_per_second=0.1))
    script["Plan"] = reply("one", "two")
    opener = chat.post("/turns", {"context": "the viva"})
    chat.wait_for(opener, "delivering")
    clock.advance(seconds=35)
    eventually(chat.texts)
    script["Plan"] = reply("new")
    again = chat.post(f"/turns/{opener['id']}/regenerate")
    chat.put("", {"pace": "instant"})
    chat.wait_for(again)
    assert (chat.texts(), "the viva" in script.last_prompt()) == (["new"], True)

    script["Plan"] = Raw(401)
    failed = chat.wait_for(chat.send("hi")["turn"])
    script["Plan"] = reply("sorry")
    assert regenerate(chat, failed)["message_ids"] == failed["message_ids"]
    assert chat.texts() == ["new", "hi", "sorry"]
