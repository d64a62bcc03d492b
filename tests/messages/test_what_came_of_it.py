"""A change takes what came of a message or a reply, and nothing else."""

import json
from datetime import timedelta

import pytest

from tests.support.api import Persona, ok, pace, refused
from tests.support.db.postgres import tables_with
from tests.support.life import calling, follow_up, follow_ups
from tests.support.memory import lesson, memories, past, statements
from tests.support.script import in_order, reply
from tests.support.scripted_model import Raw
from tests.support.servers import eventually

BOOK = {
    "name": "book",
    "description": "Books a table.",
    "parameters": {"type": "object", "properties": {"place": {"type": "string"}}},
}


@pytest.fixture
def persona(server):
    return Persona.create(server, tools=[BOOK])


@pytest.fixture
def at(clock):
    day = clock.now() + timedelta(days=2)
    return lambda time: f"{day:%Y-%m-%d}T{time}"


@pytest.fixture
def say(chat, script):
    """Sends one burst, which she answers with these calls. Gives its messages and its turn."""

    def send(*texts, calls=()):
        script["Plan"] = calling(*calls)
        with script.holding():
            sent = [chat.send(text) for text in texts]
        return *(one["message"] for one in sent), chat.wait_for(sent[-1]["turn"], "completed")

    return send


def reminder(at, about, **more):
    return follow_up(at, about, user_asked=True, **more)


def promised(chat):
    chat.server.settle()
    return [(turn["expected_at"][11:16], turn["context"]) for turn in follow_ups(chat)]


def edit(chat, message, text):
    chat.patch(f"/messages/{message['id']}", {"text": text})


def delete(chat, message):
    chat.delete(f"/messages/{message['id']}")


def regenerate(chat, turn):
    return chat.post(f"/turns/{turn['id']}/regenerate", wait=30)


@pytest.mark.parametrize("undone_by", ["regenerating", "deleting"])
@pytest.mark.parametrize("second", ["repeats", "moves", "drops"])
def test_an_earlier_promise_is_put_back(chat, script, say, at, second, undone_by):
    say("wake me at six", calls=[reminder(at("06:00"), "wake-up", repeat="daily")])
    call = {
        "repeats": reminder(at("06:00"), "wake-up", repeat="daily"),
        "moves": reminder(at("07:00"), "wake-up", replaces=at("06:00")),
        "drops": {"name": "drop_promise", "at": at("06:00")},
    }[second]
    message, turn = say("about that", calls=[call])
    script["Plan"] = reply("sure")

    if undone_by == "deleting":
        delete(chat, message)
    else:
        regenerate(chat, turn)
        assert script.last_prompt().count("You promised to text") == 1
        assert f"{at('06:00')}, repeat daily: wake-up" in script.last_prompt()

    assert promised(chat) == [("06:00", "wake-up")]
    assert follow_ups(chat)[0]["repeat"] == "daily"


def test_fixing_a_typo_keeps_the_promise_the_thread_and_the_nickname(
    chat, script, say, at, go_quiet
):
    exam = {"about": "the exam", "message": 0, "date": at("")[:10]}
    script["Lessons"] = {
        "facts": [lesson("Has an exam.")],
        "upcoming": [exam],
        "summary": "Captain",
    }
    text = "exam in two days, {} text me at 18:00"
    typo, _ = say(text.format("plaese"), calls=[reminder(at("18:00"), "the exam")])
    say("call me Captain")
    go_quiet()

    def state():
        known = chat.get("/relationship")
        threads = [thread["text"] for thread in known["open_threads"]]
        return known["summary"], threads, statements(memories(chat.persona)), follow_ups(chat)

    before = state()
    with script.holding("Revision") as asked:
        edit(chat, typo, text.format("please"))
        assert asked.wait(30)
        assert state() == before
    chat.server.settle()

    assert state() == before == ("Captain", ["the exam"], ["Has an exam."], before[3][:1])
    assert "call me Captain" in script.last_prompt("Lessons")
    assert tables_with(chat.server, "plaese") == set()


def test_an_edited_request_changes_its_reminder(chat, script, say, at, clock):
    asked, _ = say("remind me at 6 to call Annika", calls=[reminder(at("06:00"), "call Annika")])
    script["Revision"] = Raw(503)
    edit(chat, asked, "remind me at 7 to call Bea")
    assert promised(chat) == [("06:00", "remind me at 7 to call Bea")]
    assert tables_with(chat.server, "annika") == set()

    script["Revision"] = {"verdict": "change", "about": "call Bea", "at": at("07:00")}
    copy = chat.server.http.post(
        "/v1/personas/restore",
        params={"id": f"{chat.persona.id}-copy"},
        content=json.dumps(chat.persona.get("/export")),
    )
    clock.advance(minutes=5)

    for one in (chat, Persona(chat.server, ok(copy, 201)["id"]).chat()):
        assert promised(one) == [("07:00", "call Bea")]


@pytest.mark.parametrize(("deleted", "left"), [(0, [("06:00", "the zeppelin")]), (1, [])])
def test_of_a_burst_only_the_request_takes_the_reminder(chat, script, say, at, deleted, left):
    burst = say("lol", "wake me for my zeppelin", calls=[reminder(at("06:00"), "the zeppelin")])
    script["Revision"] = lambda call: {"verdict": "keep" if "wake me" in call.text else "drop"}

    delete(chat, burst[deleted])

    assert promised(chat) == left
    assert bool(tables_with(chat.server, "zeppelin")) == bool(left)
    chat.delete()


@pytest.mark.parametrize("place", [0, 10, 20])
def test_a_reminder_outlives_a_deletion_from_a_burst_too_long_for_one_prompt(
    chat, script, say, at, place
):
    request = f"{'so anyway ' * 40}wake me for my zeppelin{' thanks a lot' * 30}"
    texts = [f"{number} {'and then it rained ' * 70}" for number in range(20)]
    texts.insert(place, request)
    burst = say(*texts, calls=[reminder(at("06:00"), "the zeppelin")])
    script["Revision"] = lambda call: {"verdict": "keep" if "wake me" in call.text else "drop"}

    delete(chat, burst[5])

    assert promised(chat) == [("06:00", "the zeppelin")]
    assert len(script.calls("Revision")) == (2 if place == 20 else 1)
    chat.delete()


def test_a_promise_that_falls_due_in_doubt_is_revised_first(chat, script, say, clock):
    soon = f"{clock.now() + timedelta(seconds=30):%Y-%m-%dT%H:%M:%S}"
    asked, _, _ = say("remind me of the oven", "lol", calls=[reminder(soon, "oven")])
    script["Revision"] = Raw(401)
    delete(chat, asked)
    (waiting,) = follow_ups(chat)
    chat.server.settle()

    script["Revision"] = {"verdict": "drop"}
    clock.advance(seconds=31)  # The job that failed waits for a minute at least.
    chat.wait_for(waiting, "cancelled")
    assert chat.texts("persona") == ["will do"]


def test_a_lesson_that_loses_one_source_meanwhile_is_learned_from_the_other(
    persona, chat, script, say, clock, go_quiet
):
    first, _, _ = say("a numbat", "and a wombat")
    script["Lessons"] = in_order(
        {"facts": [lesson("Has a numbat and a wombat.", 0, 1)]},
        {"facts": [lesson("Has a wombat.")]},
    )
    with script.holding("Lessons") as asked:
        clock.advance(seconds=61)
        assert asked.wait(30)
        delete(chat, first)
    go_quiet(0)
    go_quiet()
    assert statements(memories(persona)) == ["Has a wombat."]


def test_words_that_a_promise_borrowed_from_an_earlier_message_go(chat, script, say, at):
    told, _ = say("my colonoscopy is on friday")
    say("remind me the day before", calls=[reminder(at("06:00"), "the colonoscopy")])
    script["Revision"] = {"verdict": "change", "about": "what is on tomorrow"}

    delete(chat, told)

    assert promised(chat) == [("06:00", "what is on tomorrow")]
    assert tables_with(chat.server, "colonoscopy") == set()


def test_a_promise_that_she_has_begun_to_make_outlives_a_deletion(persona, script, at, clock):
    chat = persona.chat(pace=pace(chars_per_second=0.1))
    script["Plan"] = reply("one", "two") | {"tool_calls": [reminder(at("06:00"), "the flight")]}
    with script.holding():
        lol, sent = chat.send("lol"), chat.send("wake me for my flight")
    chat.wait_for(sent["turn"], "delivering")
    clock.advance(seconds=35)
    eventually(lambda: chat.texts("persona"))
    script["Plan"] = reply()

    delete(chat, lol["message"])

    assert promised(chat) == [("06:00", "the flight")]


def test_a_message_gets_its_own_reply_while_a_cut_off_one_waits_to_go_on(persona, script, clock):
    chat = persona.chat(pace=pace(chars_per_second=0.1))
    script["Plan"] = reply("one", "two")
    with script.holding():
        lol, first = chat.send("lol"), chat.send("how was your day?")
    chat.wait_for(first["turn"], "delivering")
    clock.advance(seconds=35)
    eventually(lambda: chat.texts("persona"))
    script["Plan"] = Raw(429, {"error": {"message": "Later."}}, {"retry-after": "2"})
    delete(chat, lol["message"])
    chat.server.settle()
    chat.wait_for(first["turn"], "waiting")
    script["Plan"] = reply()

    second = chat.send("wake me for my flight")

    assert second["turn"]["message_ids"] == [second["message"]["id"]]
    chat.wait_for(first["turn"], "interrupted")
    eventually(lambda: clock.advance(seconds=30) or "says next" in script.last_prompt())
    assert script.last_prompt().endswith("wake me for my flight")


@pytest.mark.parametrize("change", [delete, lambda *sent: edit(*sent, "book somewhere")])
def test_words_removed_in_the_middle_of_her_reply_stay_in_none_of_its_calls(
    server, persona, script, at, clock, change
):
    chat = persona.chat(pace=pace(chars_per_second=0.1))
    calls = [
        {"name": "book", "arguments": {"place": "Quokka"}},
        {"name": "set_availability", "mode": "offline", "minutes": 60, "reason": "Quokka"},
        reminder(at("06:00"), "Quokka"),
    ]
    script["Plan"] = reply("one", "two") | {"tool_calls": calls}
    sent = chat.send("book Quokka")
    chat.wait_for(sent["turn"], "delivering")
    clock.advance(seconds=35)
    eventually(lambda: chat.texts("persona"))
    script["Plan"] = reply()

    change(chat, sent["message"])

    server.settle()
    assert not tables_with(server, "Quokka")


@pytest.mark.parametrize("tool_scope", ["conversation", "persona"])
def test_her_reason_for_leaving_and_an_appointment_go_with_their_message(
    server, script, at, tool_scope
):
    persona = Persona.create(server, tool_scope=tool_scope)
    chat = persona.chat(pace="instant")
    leave = {"name": "set_availability", "mode": "offline", "minutes": 60, "reason": "the wombat"}
    meet = {"name": "make_appointment", "title": "Wombat", "start": at("10:00"), "end": at("11:00")}
    script["Plan"] = calling(leave, meet)
    said = chat.send("I ran over your wombat", wait=30)["message"]
    script["Plan"] = reply("back")
    waiting = chat.wait_for(chat.send("sorry")["turn"], "deferred")
    server.settle()
    assert tables_with(server, "wombat") >= {"events", "turns"}

    delete(chat, said)

    chat.wait_for(waiting, "completed")
    assert tables_with(server, "wombat") == set()
    assert persona.get("/availability")["current"]["mode"] == "online"


@pytest.mark.parametrize("is_greeting", [False, True])
def test_a_reply_stays_until_the_new_one_is_written(server, script, at, is_greeting):
    chat = Persona.create(server, greeting="old").chat(pace="instant")
    script["Plan"] = calling(reminder(at("06:00"), "wake-up"), text="old")
    body = {"greeting": True} if is_greeting else {"text": "wake me"}
    old = chat.post("/turns" if is_greeting else "/messages", body, wait=30)["turn"]
    before = chat.texts(), promised(chat)

    script["Plan"] = Raw(401)
    failed = chat.wait_for(chat.post(f"/turns/{old['id']}/regenerate"), "failed")
    assert (chat.texts(), promised(chat)) == before

    script["Plan"] = reply("new")
    with script.holding() as asked:
        again = chat.post(f"/turns/{failed['id']}/regenerate")
        assert asked.wait(30)
        assert chat.post(f"/turns/{old['id']}/regenerate")["id"] == again["id"]
        assert (chat.texts(), len(follow_ups(chat))) == (before[0], len(before[1]))
    chat.wait_for(again, "completed")
    assert (chat.texts("persona"), promised(chat)) == (["new"], [])


def test_writing_again_calls_a_regeneration_off(chat, script, say):
    _, old = say("hi")
    with script.holding() as asked:
        again = chat.post(f"/turns/{old['id']}/regenerate")
        assert asked.wait(30)
        sent = chat.send("never mind, that was fine")
    chat.wait_for(sent["turn"], "completed")
    assert chat.trace(again)["status"] == "cancelled"
    assert chat.texts() == ["hi", "will do", "never mind, that was fine", "will do"]


def test_a_call_that_still_stands_keeps_its_id_and_another_is_withdrawn(chat, script, say):
    def booking(place):
        return {"name": "book", "arguments": {"place": place}}

    asked, turn = say("book us a table at Quagliano", calls=[booking("Quagliano")])
    for text in ("done", "booked", "all set"):
        script["Plan"] = calling(booking("Quagliano"), text=text)
        turn = regenerate(chat, turn)
    (first,) = chat.events("tool.called", "tool.withdrawn")
    assert '{"name":"book","arguments":{"place":"Quagliano"}}' in script.last_prompt()

    script["Plan"] = in_order(calling(booking("Roma"), text="full, so Roma"), reply("no luck"))
    regenerate(chat, regenerate(chat, turn))

    seen = [(e["type"], e["data"]["id"]) for e in chat.events("tool.called", "tool.withdrawn")]
    one, two = first["data"]["id"], seen[2][1]
    assert seen[1:] == [("tool.withdrawn", one), ("tool.called", two), ("tool.withdrawn", two)]
    delete(chat, asked)
    assert tables_with(chat.server, "quagliano") == set()
    assert [event["data"]["id"] for event in chat.events("tool.withdrawn")] == [one, two]


@pytest.mark.parametrize("how", ["message", "fact"])
def test_a_deleted_message_stays_gone_with_what_was_learned(persona, chat, script, go_quiet, how):
    script["Lessons"] = {"facts": [lesson("Has a numbat.")], "summary": "The numbat."}
    history = {"messages": [past("I have a numbat", external_id="old")], "learn": True}
    chat.post("/history", history)
    go_quiet()
    assert memories(persona)
    sent = chat.send("numbat!", external_id="new", wait=30)["message"]
    script["Lessons"] = {"facts": []}

    for message in (chat.messages()[0], sent):
        if how == "message":
            delete(chat, message)
        else:
            persona.delete(f"/facts/{message['id']}", conversation_id=chat.id, erase=True)

    assert chat.post("/history", history)["skipped"] == 1
    refused(chat.request("POST", "/messages", {"text": "numbat!", "external_id": "new"}), 410)
    assert tables_with(chat.server, "numbat") == set()


def test_a_trace_keeps_the_rest(persona, chat, say):
    fact = persona.post("/facts", {"statement": 'She keeps "bees".', "importance": 1})
    said, turn = say("any bees?")
    before = chat.trace(turn)
    assert fact["statement"] in before["prompt"][0]["content"]

    persona.delete(f"/facts/{fact['id']}", erase=True)
    after = chat.trace(turn)
    assert "She keeps" not in str(after)
    assert after["prompt"][1:] == before["prompt"][1:]

    delete(chat, said)
    after = chat.trace(turn)
    assert (after["prompt"], after["tokens"]) == (None, before["tokens"])
