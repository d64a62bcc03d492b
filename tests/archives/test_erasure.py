from datetime import timedelta

import pytest

from tests.support.api import Persona, Resource, ok, pace
from tests.support.db.postgres import tables_with
from tests.support.life import calling, follow_up, follow_ups
from tests.support.media.samples import photo
from tests.support.memory import add_fact, lesson, lessons, memories, past, recalled
from tests.support.script import reply
from tests.support.servers import eventually

WORD = "quokka"


def learned(clock):
    day = f"{clock.now() + timedelta(days=3):%Y-%m-%d}"
    coming = {"about": f"the {WORD} show", "message": 0, "date": day}
    return {"upcoming": [coming], "summary": f"They talk of a {WORD}."}


def promising(clock):
    day = f"{clock.now() + timedelta(days=5):%Y-%m-%d}"
    visit = {
        "name": "make_appointment",
        "title": WORD,
        "start": f"{day}T10:00",
        "end": f"{day}T11:00",
    }
    return calling(follow_up(f"{day}T18:00", f"feed the {WORD}"), visit, text="noted")


def plant(persona, script, clock):
    chat = persona.chat(f"{WORD}-fan", user_name=WORD, instructions=f"Mention the {WORD}.")
    topic = {"name": WORD, "category": "pet", "aliases": [f"wee {WORD}"], "parent": f"{WORD}s"}
    script["Lessons"] = lessons(lesson(f"Keeps a {WORD}.", topics=[topic])) | learned(clock)
    script["Plan"] = promising(clock)
    chat.post("/history", {"messages": [past(f"an old {WORD}", external_id=WORD)]})
    script["Description"] = f"A {WORD}."
    said = chat.send_file(photo(), f"I keep a {WORD}", metadata={"pet": WORD})["message"]
    chat.patch(f"/messages/{said['id']}", {"text": f"I do keep a {WORD}"})
    chat.put(f"/messages/{said['id']}/reaction", {"emoji": "🐾"})
    chat.post("/read", {"up_to": said["id"]})
    chat.post("/typing")
    ok(chat.upload(photo("PNG")))
    clock.advance(seconds=61)
    eventually(lambda: memories(persona, chat.id))
    assert WORD in chat.get("/relationship")["summary"]
    shared = {"name": "music", "aliases": [f"{WORD} songs"]}
    add_fact(persona, "Sings.", chat.id, topics=[shared], metadata={"pet": WORD})
    leave = {"name": "set_availability", "mode": "offline", "minutes": 30, "reason": WORD}
    script["Plan"] = {"mode": "refuse", "messages": ["bye"], "tool_calls": [leave]}
    turn = chat.send("go away", wait=30, reply_to=said["id"])["turn"]
    chat.post(f"/turns/{turn['id']}/regenerate", {"hint": f"Name the {WORD}."}, wait=30)
    chat.post("/turns", {"context": f"Ask about the {WORD}.", "at": "2100-01-01T00:00Z"})
    return chat


@pytest.mark.parametrize(
    ("erased", "tool_scope"),
    [("conversation", "conversation"), ("conversation", "persona"), ("persona", "persona")],
)
def test_an_erased_word_is_nowhere_in_the_database(server, script, clock, erased, tool_scope):
    persona = Persona.create(server, tool_scope=tool_scope)
    add_fact(persona, "Mira plays.", None, topics=["music"])
    bystander = (persona if erased == "conversation" else Persona.create(server)).chat("other")
    bystander.post("/history", {"messages": [past("I keep a wombat")]})
    chat = plant(persona, script, clock)
    everywhere = {"facts", "topics", "search_index", "conversations", "turns", "traces", "events"}
    assert tables_with(server, WORD) >= everywhere | {"attachments"}

    (chat if erased == "conversation" else persona).delete()

    # The news of an erasure has to name the conversation, and nothing else does.
    assert tables_with(server, WORD) == ({"events"} if erased == "conversation" else set())
    left = [e for e in Resource(server, "/v1").all("/events") if WORD in str(e)]
    assert all((e["type"], e["data"]) == ("conversation.erased", {"id": chat.id}) for e in left)
    assert WORD not in server.log
    assert recalled(bystander.persona, "wombat", "other", limit=1) == ["I keep a wombat"]


def test_a_conversations_export_holds_all_of_it_and_no_other(persona, script, clock):
    persona.chat("other").post("/history", {"messages": [past("I keep a wombat")]})
    export = plant(persona, script, clock).get("/export")

    for part in ("settings", "messages", "facts", "topics", "turns", "events", "attachments"):
        assert WORD in str(export[part]), part
    kinds = {"persona.relationship.summary", "persona.relationship.open", "persona.schedule"}
    assert kinds <= {fact["kind"] for fact in export["facts"]}
    assert "wombat" not in str(export)


def test_nothing_of_the_relationship_reaches_another_user(persona, script, clock):
    plant(persona, script, clock)
    script["Plan"], other = reply("hm"), persona.chat("other")
    clock.advance(days=1)
    other.ask("how was yesterday? are you free this week, or next week?")

    seen = [script.last_prompt(), script.last_prompt("Diary"), other.get("/relationship")]
    for scope in ({"conversation_id": "other"}, {}):
        seen += [persona.get(path, **scope) for path in ("/facts", "/schedule", "/diary")]
    assert WORD not in str(seen)


def test_a_relationship_and_its_promises_survive_an_archive(persona, server, script, clock):
    chat = plant(persona, script, clock)
    script["Plan"] = calling({"name": "pause_openers"})
    persona.chat("quiet").ask("stop texting me first")
    ok(server.http.post("/v1/personas/restore?id=twin", json=persona.get("/export")), 201)
    twin = Persona(server, "twin")

    def kept(one):
        promised = [
            (turn["context"], turn["expected_at"]) for turn in follow_ups(one.chat(chat.id))
        ]
        calendar = one.all("/schedule", conversation_id=chat.id)
        return (
            promised,
            calendar,
            one.chat(chat.id).get("/relationship"),
            one.chat("quiet").get()["pause"],
        )

    assert all(kept(twin))
    assert kept(twin) == kept(persona)


def test_traces_and_events_go_after_the_retention(start_server, clock):
    server = start_server(retention_days=2, learning=False)
    chat = Persona.create(server).chat()
    old = chat.send("old", wait=30)["turn"]
    clock.advance(days=1.5)
    recent = chat.send("recent", wait=30)["turn"]

    clock.advance(days=1)
    server.restart()

    eventually(lambda: chat.trace(old)["prompt"] is None)
    eventually(lambda: [e["data"]["text"] for e in chat.events("message.received")] == ["recent"])
    assert chat.trace(recent)["prompt"]
    assert chat.texts("user") == ["old", "recent"]


def erase(chat, fact):
    chat.persona.delete(f"/facts/{fact['id']}", conversation_id=chat.id, erase=True)


@pytest.mark.parametrize("others", [[], ["and how are you?"]])
def test_a_message_erased_while_the_model_plans_is_not_answered(chat, script, others):
    script["Plan"] = lambda call: reply(f"a {WORD}!" if WORD in call.text else "fine")
    with script.holding():
        result = chat.send(f"I keep a {WORD}")
        turn = [result, *map(chat.send, others)][-1]["turn"]
        chat.wait_for(turn, "planning")
        eventually(lambda: len(script.calls("Plan")) > 0)
        erase(chat, result["message"])

    assert chat.wait_for(turn)["status"] == ("completed" if others else "cancelled")
    assert chat.ask("anyway") == ["fine"]
    assert tables_with(chat.server, WORD) == set()


def test_bubbles_that_rest_on_an_erased_message_are_not_sent(persona, script):
    chat = persona.chat()
    secret = chat.send(f"I keep a {WORD}", wait=30)["message"]
    chat.put("", {"pace": pace(chars_per_second=2)})
    script["Plan"] = lambda call: reply(f"how is the {WORD} " * 5 if WORD in call.text else "k")
    turn = chat.wait_for(chat.send("hi again")["turn"], "delivering")

    erase(chat, secret)

    chat.wait_for(turn, "completed")
    assert chat.texts("persona") == ["hello!", "k"]
    assert tables_with(chat.server, WORD) == set()


def test_what_came_of_an_erased_message_goes_with_it(chat, script, clock, go_quiet):
    script["Lessons"] = lessons() | {"summary": "They said hello."}
    chat.ask("hello")
    go_quiet()
    script["Plan"], script["Lessons"] = promising(clock), lessons() | learned(clock)
    secret = chat.send(f"I keep a {WORD}", wait=30)["message"]
    go_quiet()
    script["Plan"] = reply("mm")
    chat.ask("anyway")
    assert len(follow_ups(chat)) == 2
    script["Lessons"] = lambda call: lessons() | {"summary": WORD if WORD in call.text else "Chat."}

    with script.holding("Lessons") as asked:
        erase(chat, secret)
        assert asked.wait(30)
        assert tables_with(chat.server, WORD) == set()
        assert follow_ups(chat) == []
        assert chat.get("/relationship")["summary"] == "They said hello."
    chat.server.settle()

    assert chat.get("/relationship")["summary"] == "Chat."
    assert tables_with(chat.server, WORD) == set()


@pytest.mark.parametrize("erased", ["persona", "facts"])
def test_a_diary_is_erased_with_her_or_entry_by_entry(persona, chat, script, clock, erased):
    clock.advance(days=1)
    script["Diary"] = {
        "days": [{"text": f"A {WORD}."}],
        "threads": [{"title": WORD, "latest": "!"}],
    }
    chat.ask("how was yesterday?")
    (entry,) = persona.all("/diary")
    assert tables_with(chat.server, WORD) == {"facts", "traces"}

    for suffix in (
        [""]
        if erased == "persona"
        else [f"/facts/{one['id']}" for one in (entry, *entry["threads"])]
    ):
        persona.delete(suffix, erase=True)

    assert tables_with(chat.server, WORD) == set()


@pytest.mark.parametrize("kind", ["message", "fact"])
def test_only_the_traces_that_hold_what_was_erased_go(chat, kind):
    before = chat.send("first", wait=30)["turn"]
    if kind == "fact":
        secret = add_fact(chat.persona, f"Keeps a {WORD}.", chat.id)
    else:
        secret = chat.send(f"I keep a {WORD}", wait=30)["message"]
    after = chat.send("third", wait=30)["turn"]
    assert WORD in str(chat.trace(after)["prompt"])

    erase(chat, secret)

    assert chat.trace(before)["prompt"]
    assert chat.trace(after)["prompt"] is None
    assert tables_with(chat.server, WORD) == set()
