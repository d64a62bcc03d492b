"""What the second release, 595f4c1, stored over three days of a persona's life opens whole.

That release wrote all three files: its export, `pg_dump --inserts` of its database, and what a
program had kept from it. The key, the token and the secret open that database and nothing else.
Never regenerate them.

Each conversation is named after what it holds. Whatever came of a message repeats one rare word of
it, and her replies never do.
"""

import base64
import json
import re
from pathlib import Path

import pytest
from offhours_client import Offhours
from offhours_client.npc import InMemory, OpenAICortex, Store, process_npc, restore, snapshot
from standardwebhooks import Webhook

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import run_script, tables_with
from tests.support.life import calling, follow_ups
from tests.support.memory import lesson, lessons, recalled, statements
from tests.support.servers import eventually

ARCHIVE = Path(__file__).with_name("second-release.json").read_bytes()
DATABASE = Path(__file__).with_name("second-release.sql").read_text("utf-8")
KEPT = json.loads(Path(__file__).with_name("second-release-client.json").read_bytes())
BEFORE = json.loads(ARCHIVE)
CONVERSATIONS = [conversation["id"] for conversation in BEFORE["conversations"]]

pytestmark = pytest.mark.empty_database


@pytest.fixture(params=["database", "archive"])
def source(request):
    return request.param


@pytest.fixture
def ines(source, database_url, start_server, clock, receiver):
    if source == "database":
        run_script(database_url, DATABASE.replace("http://receiver.example/hook", receiver.url))
    clock.set(BEFORE["exported_at"])
    server = start_server(api_keys="the-operators-second-key")
    server.http.headers["Authorization"] = "Bearer the-operators-second-key"
    if source == "archive":
        ok(server.http.post("/v1/personas/restore", content=ARCHIVE), 201)
    server.settle()
    return Persona(server, "ines")


def as_then(now, then):
    """`now`, less the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_then(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list):
        return [as_then(*pair) for pair in zip(now, then, strict=False)] + now[len(then) :]
    return now


def without_bookkeeping(archive):
    """A migration may change how a row notes its sources. The tests of deletion check those."""
    archive = json.loads(json.dumps(archive))
    del archive["exported_at"]
    archive["persona"].pop("is_reconciled", None)
    for conversation in archive["conversations"]:
        for turn in conversation["turns"]:
            del turn["progress"]
    return archive


def test_it_opens_whole_and_goes_on(ines, source, script, clock, receiver):
    before = without_bookkeeping(BEFORE)
    after = as_then(without_bookkeeping(ines.get("/export")), before)
    # Follow-ups and calls to the app now have facts too, with a marker if called off.
    added = ("persona.follow_up", "persona.tool_call")
    ids = {fact["id"] for fact in after["facts"] if fact["kind"] in added}
    after["facts"] = [f for f in after["facts"] if ids.isdisjoint([f["id"], f["supersedes"]])]
    for part in before:
        assert after[part] == before[part]

    check_her_life(ines, script)
    check_messages(ines.chat("files"))
    if source == "database":
        check_keys_usage_and_the_webhook(ines, script, receiver)
    check_promises(ines, script, clock)


def test_usage_loses_the_id_of_a_conversation_that_was_erased(database_url, start_server):
    left_behind = "INSERT INTO offhours.usage VALUES ('ines', 'erased', 7, 3, 2, '2027-03-01');"
    run_script(database_url, DATABASE + left_behind)
    query = {"group_by": "conversation", "to": "2027-03-01"}
    rows = ok(start_server().http.get("/v1/usage", params=query))["items"]
    assert [(row["conversation_id"], row["prompt_tokens"]) for row in rows] == [
        (None, 47),
        ("kept", 20),
        ("learned", 20),
    ]


def check_her_life(ines, script):
    diary = [(day["text"], day["threads"][0]["text"]) for day in ines.all("/diary")]
    assert diary == [
        ("Pickle slept on the sacks while I measured the shopfront.", "She has measured for it."),
        ("The cloth came, in the wrong green.", "The cloth has to go back."),
    ]
    assert ines.get("/availability")["current"]["reason"] == "At the bakery"
    image = ines.server.http.get(ines.get()["profile_image_url"])
    assert image.content == base64.b64decode(BEFORE["image"])
    assert recalled(ines, "accordion")[0] == "Ines plays the accordion."

    ines.chat("learned").ask("how are the oven and the cat? any herbs or debts? who lives where?")

    prompt = script.last_prompt()
    true = ["Pickle", "Vesuvius", "wrong green", "Never give away a recipe.", "Dry and brief."]
    true += ["Ben is a geologist.", "Ben lives in Valparaiso.", "They joke a lot."]
    untrue = ["Biscuit", "coriander", "Gaspar", "Ben is a cartographer", "Ben lives in Tromso"]
    assert [words for words in true + untrue if words in prompt] == true


def check_messages(chat):
    messages = chat.messages()
    assert [message["text"] for message in messages] == [
        *("look at this", "how pink", "", "mind the rocks", "it lives next door", "lucky you"),
        *("I like rhubarb", "noted", "do not tell me that", "tell me a joke", "a better one"),
    ]
    photo, praise, voice_note, _, quoting, _, edited, *_ = messages
    files = [message["attachments"][0] for message in (photo, voice_note)]
    assert [file["description"] for file in files] == ["A flamingo on a lawn.", "I bought a kayak."]
    for file in BEFORE["attachments"]:
        served = chat.request("GET", f"/attachments/{file['id']}")
        assert served.content == base64.b64decode(file["content"])
    reactions = [(r["by"], r["emoji"]) for message in (photo, praise) for r in message["reactions"]]
    assert reactions == [("persona", "😍"), ("user", "👍")]
    assert (quoting["reply_to"], quoting["metadata"]) == (photo["id"], {"client": "phone"})
    assert edited["edited_at"]
    assert chat.get()["unread"] == 5

    repeated = {"text": "my password is xylophone", "external_id": "gone"}
    refused(chat.request("POST", "/messages", repeated), 410)
    chat.post(f"/turns/{messages[-1]['turn_id']}/regenerate", {}, wait=30)
    assert chat.texts()[-2:] == ["tell me a joke", "hello!"]


def check_keys_usage_and_the_webhook(ines, script, receiver):
    """An archive has none of these."""

    def statuses(secret):
        headers = {"Authorization": f"Bearer {secret}"}
        paths = (f"{ines.chat('files').path}/messages", f"{ines.path}/diary", "/v1/keys")
        return [ines.server.http.get(path, headers=headers).status_code for path in paths]

    assert statuses(KEPT["key"]) == [200, 200, 403]
    assert statuses(KEPT["token"]) == [200, 403, 403]
    *earlier, today = KEPT["usage"]["items"]
    *earlier_now, today_now = ok(ines.server.http.get("/v1/usage"))["items"]
    assert as_then(earlier_now, earlier) == earlier
    assert today_now["prompt_tokens"] > today["prompt_tokens"]
    unknown, *named = ok(ines.server.http.get("/v1/usage?group_by=model"))["items"]
    then = sum(day["prompt_tokens"] + day["completion_tokens"] for day in KEPT["usage"]["items"])
    assert (unknown["model"], unknown["cost"], unknown["unpriced_tokens"]) == (None, None, then)
    assert named[0]["cost"] > 0
    active = ok(ines.server.http.get("/v1/insights"))["items"][-1]
    assert active["active_people"] > 0 == active["new_people"]

    script["Plan"] = calling({"name": "book_table", "arguments": {"place": "Heron"}})
    ines.chat("kept").ask("book us a table")

    ((headers, body),) = eventually(lambda: receiver.requests)
    event = Webhook(KEPT["webhook_secret"]).verify(body, headers)
    assert event["data"]["arguments"] == {"place": "Heron"}


def check_promises(ines, script, clock):
    def mode(conversation_id):
        return ines.get("/availability", conversation_id=conversation_id)["current"]["mode"]

    assert (mode("away"), mode("plans")) == ("offline", "online")
    assert ines.chat("paused").get()["pause"] == {"until": "2027-03-20T11:00:00Z"}
    promised = [
        ("moved", "2027-03-05T09:00:00Z", "the zeppelin, after the quinces"),
        ("burst", "2027-03-05T11:00:00Z", "the catamaran"),
        ("plans", "2027-03-05T12:00:00Z", "ask about the harpsichord"),
        ("plans", "2027-03-05T18:00:00Z", "Ask how this went: the trombone solo"),
    ]
    waiting = [(name, turn) for name in CONVERSATIONS for turn in follow_ups(ines.chat(name))]
    waiting.sort(key=lambda pair: pair[1]["expected_at"])
    assert [(name, turn["expected_at"], turn["context"]) for name, turn in waiting] == promised

    for name, turn in waiting:
        script["Plan"] = calling(text=f"it is {turn['expected_at']}")
        clock.set(turn["expected_at"])
        assert ines.chat(name).wait_for(turn)["status"] == "completed"
        assert ines.chat(name).texts()[-1] == f"it is {turn['expected_at']}"
        assert turn["context"] in script.last_prompt()


def everything_in(chat):
    """What stands in a conversation, each thing in its own words."""
    facts = chat.persona.all("/facts", conversation_id=chat.id)
    return {
        *statements(fact for fact in facts if fact["conversation_id"]),
        *(f"{turn['expected_at']}: {turn['context']}" for turn in follow_ups(chat)),
        *(f"table at {call['data']['arguments']['place']}" for call in chat.events("tool.called")),
    }


@pytest.fixture
def delete(ines, script, clock):
    """Deletes the message with a word. Gives what else went in its conversation, and what came."""

    def learn(call):
        found = re.search(r"(?m)^(\d+)\. .*I have a tortoise", call.text)
        return lessons(lesson("Ben has a tortoise.", int(found[1]))) if found else lessons()

    script["Lessons"] = learn

    def run(conversation_id, word):
        chat = ines.chat(conversation_id)
        (message,) = (one for one in chat.messages() if word in json.dumps(one).lower())
        itself = chat.persona.get(f"/facts/{message['id']}", conversation_id=chat.id)["statement"]
        before = everything_in(chat) - {itself}
        chat.delete(f"/messages/{message['id']}")
        clock.advance(seconds=61)
        ines.server.settle()
        assert tables_with(ines.server, word) == set(), word
        after = everything_in(chat)
        return before - after, after - before

    return run


def test_deleting_a_message_takes_what_came_of_it_and_nothing_else(ines, source, delete):
    others = ["moved", "dropped", "burst", "paused", "away"]

    def the_rest():
        return [ines.all("/facts"), *(everything_in(ines.chat(name)) for name in others)]

    untouched = the_rest()

    assert delete("kept", "marzipan") == (set(), set())
    assert delete("plans", "harpsichord") == (
        {"2027-03-05T12:00:00Z: ask about the harpsichord"},
        set(),
    )
    assert delete("plans", "eclipse") == ({"The eclipse"}, set())
    assert delete("plans", "trombone") == (
        {"the trombone solo", "2027-03-05T18:00:00Z: Ask how this went: the trombone solo"},
        set(),
    )
    assert delete("plans", "ocelot") == (
        {"table at Ocelot"} if source == "database" else set(),
        set(),
    )
    assert delete("learned", "valparaiso") == (
        {"Ben lives in Valparaiso.", summary("Brunhilde and Valparaiso")},
        {"Ben lives in Tromso.", summary("Tromso and Brunhilde")},
    )
    assert delete("learned", "brunhilde") == (
        {"Ben has a tortoise called Brunhilde.", summary("Tromso and Brunhilde")},
        {"Ben has a tortoise.", summary("Tromso")},
    )
    files = ines.chat("files")
    photo = files.messages()[0]["attachments"][0]
    assert delete("files", "flamingo") == (set(), set())
    refused(files.request("GET", f"/attachments/{photo['id']}"), 404)
    assert the_rest() == untouched


def summary(subjects):
    return f"Ben has told her about {subjects}. They joke a lot."


def test_deleting_a_message_puts_back_what_it_displaced_and_keeps_what_it_shared(ines, delete):
    assert delete("away", "dumplings") == ({"seeing to the dumplings"}, set())
    assert delete("burst", "pangolin") == (set(), set())
    assert delete("moved", "quinces") == (
        {"2027-03-05T09:00:00Z: the zeppelin, after the quinces"},
        {"2027-03-05T08:00:00Z: the zeppelin"},
    )
    assert delete("dropped", "walrus") == (set(), {"2027-03-05T10:00:00Z: the gondola"})


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
@pytest.mark.anyio
async def test_an_npc_save_loads_and_plays_on(server, model, script, anyio_backend):
    script["NpcAnswer"] = {"dialogue": "Juniper."}
    async with Offhours(server.url) as client, OpenAICortex(model.url, "scripted") as cortex:
        store, memory = Store(client), InMemory("words")
        await restore(store, KEPT["npc_save"], memory)
        assert as_then(await snapshot(store, memory), KEPT["npc_save"]) == KEPT["npc_save"]
        await process_npc(store, None, "What is my horse called?", cortex, memory)
    assert all(part in script.last_prompt("NpcAnswer") for part in ("Juniper", "smith", "gold: 3"))
