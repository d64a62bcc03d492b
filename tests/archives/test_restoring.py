import json
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value
from tests.support.memory import add_fact, lesson, lessons, memories, recalled, statements
from tests.support.servers import eventually

# Archives like this one are in users' hands. Never regenerate it.
VERSION_1 = Path(__file__).with_name("version-1.json")
_SPACES = "SELECT count(*) FROM pg_tables WHERE tablename = 'facts'"


def restore(server, archive, **query):
    response = server.http.post("/v1/personas/restore", json=archive, params=query)
    return Persona(server, ok(response, 201)["id"])


@pytest.fixture
def lived_in(server, script, clock):
    """A persona with some of everything, and a turn that waits for it to come back."""
    persona = Persona.create(server, seed="Mira mends books.", generate_image=True)
    run = {"title": "Run", "days": "daily", "start": "7:00", "end": "8:00"}
    persona.put("/routine", {"blocks": [run | {"availability_mode": "online"}]})
    dentist = {"title": "Dentist", "start_at": "2030-01-01T10:00Z", "end_at": "2030-01-01T11:00Z"}
    persona.post("/schedule/events", dentist)
    old = add_fact(persona, "Lives in Lyon.")
    add_fact(persona, "Lives in Orléans.", supersedes=old["id"], topics=["home"])
    script["Lessons"] = lessons(lesson("Has a sister, Yuna."))
    chat = persona.chat(user_name="Sam")
    chat.ask("My sister is Yuna 🙂")
    clock.advance(seconds=61)
    eventually(lambda: memories(persona, topic="sister"))
    script["Lessons"] = lessons()
    persona.override("offline", reason="at the cinema")
    assert chat.send("are you there?")["turn"]["status"] == "deferred"
    server.settle()
    return persona


def bring_back(persona):
    (override,) = persona.all("/availability/overrides")
    persona.delete(f"/availability/overrides/{override['id']}")
    chat = persona.chat()
    return chat.wait_for(chat.all("/turns")[0])["status"]


def test_an_archive_restores_whole_on_another_server(lived_in, start_server, script, clock):
    elsewhere = start_server(embedding_dimensions=32)
    archive = lived_in.get("/export")

    copy = restore(elsewhere, archive)
    elsewhere.settle()

    assert copy.get("/export") | {"exported_at": None} == archive | {"exported_at": None}
    assert archive["image"]
    for path in ("/routine", "/facts", "/topics"):
        assert copy.get(path) == lived_in.get(path)
    assert memories(copy, history=True) == memories(lived_in, history=True)
    assert "Lives in Lyon." not in recalled(copy, "Lyon")
    assert copy.chat().post("/history", {"messages": []}, wait=30)["searchable"]
    lived_in.delete()
    assert bring_back(copy) == "completed"
    assert "Lives in Orléans." in script.last_prompt()
    clock.advance(seconds=61)
    eventually(lambda: "are you there?" in script.last_prompt("Lessons"))
    assert "🙂" not in script.last_prompt("Lessons").rpartition("Messages:")[2]


def test_a_copy_lives_beside_its_original(lived_in, server):
    archive = lived_in.get("/export")
    assert lived_in.id in refused(server.http.post("/v1/personas/restore", json=archive), 409)

    copy = restore(server, archive, id="twin")

    assert bring_back(copy) == "completed"
    turn_ids = {turn["id"] for turn in copy.chat().all("/turns")}
    assert {message["turn_id"] for message in copy.chat().messages()} == turn_ids
    copy.delete()
    assert [turn["status"] for turn in lived_in.chat().all("/turns")] == ["deferred", "completed"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_always_restores(server, clock, encoding):
    clock.set(json.loads(VERSION_1.read_bytes())["exported_at"])
    content = VERSION_1.read_text("utf-8").encode(encoding)
    persona = Persona(server, ok(server.http.post("/v1/personas/restore", content=content))["id"])

    assert statements(memories(persona)) == ["Lives in Orléans.", "Has a sister, Yuna."]
    assert bring_back(persona) == "completed"
    assert persona.chat().texts() == ["My sister is Yuna 🙂", "hello!", "are you there?", "hello!"]


def test_topics_edited_by_hand_are_normalized(server):
    archive = json.loads(VERSION_1.read_bytes())
    archive["topics"].append({"name": "Tea", "aliases": ["My Brew"], "conversation_id": None})
    assert restore(server, archive).get("/topics/brew")["aliases"] == ["brew"]


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["format"], "other", "not an archive"),
        (["version"], 2, "newer"),
        (["image"], "bm90IGFuIGltYWdl", "image"),
        (["persona", "timezone"], "Mars/Olympus", "timezone"),
        (["facts", 0, "kind"], "persona.dream", "facts.0.kind"),
        (["conversations", 0, "turns", 0, "ended_at"], None, "ended_at"),
        (["conversations", 0, "turns", 0, "id"], "turn_2", "turn_2"),
        (["persona.biography", "id"], "fact_2", "fact_2"),
        (["persona.schedule", "metadata"], {}, "facts."),
        (["persona.schedule", "ends_at"], None, "end_at"),
        (["persona.routine", "metadata"], {"blocks": 1}, "blocks"),
        (["persona.availability", "metadata"], {}, "mode"),
        (["persona.conversation", "conversation_id"], None, "conversation_id"),
        (["persona.conversation", "source"], "bot", "source"),
        (["persona.conversation", "metadata"], {"turn_id": []}, "turn_id"),
    ],
)
def test_a_broken_archive_names_its_fault_and_leaves_nothing(server, path, value, cause):
    archive = json.loads(VERSION_1.read_bytes())
    if path[0].startswith("persona."):
        kinds = [fact["kind"] for fact in archive["facts"]]
        path = ["facts", kinds.index(path[0]), *path[1:]]
    reduce(getitem, path[:-1], archive)[path[-1]] = value
    spaces = fetch_value(server.settings["database_url"], _SPACES)

    assert cause in refused(server.http.post("/v1/personas/restore", json=archive), 422)

    assert ok(server.http.get("/v1/personas"))["items"] == []
    assert fetch_value(server.settings["database_url"], _SPACES) == spaces


def test_an_archive_that_was_cut_short_says_where(server):
    response = server.http.post("/v1/personas/restore", content=VERSION_1.read_bytes()[:200])
    assert "line" in refused(response, 422)


def test_keys_may_come_in_any_order(server):
    content = json.dumps(json.loads(VERSION_1.read_bytes()), sort_keys=True, indent=1)
    content = content.replace('"conversations": [\n  {', '"conversations": [{"turns": [], ', 1)
    persona = Persona(server, ok(server.http.post("/v1/personas/restore", content=content))["id"])
    assert len(persona.chat().all("/turns")) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b"[]", "not an archive"),
        (b"[" * 100_000, "too deeply"),
        (b'{"format": "offhours.persona"} and more', "not JSON"),
        (b'{"facts": [1], "version": 7, "format": "offhours.persona"}', "newer"),
        (b'{"version": ' + b"9" * 9000 + b"}", "archive"),
        (b'{"version": 1e99999999999999999999}', "archive"),
        (b'{"format": "\x81"}', "not text"),
    ],
    ids=range(8),
)
def test_what_is_no_archive_is_told_so(server, content, cause):
    assert cause in refused(server.http.post("/v1/personas/restore", content=content), 422)


def test_a_ruleset_travels_with_its_persona_and_replaces_no_other(server):
    def allows(persona, action):
        body = {"action": {"type": action}}
        return ok(server.http.post(f"/bridge/validate/{persona.id}", json=body))["valid"]

    def put_rules(action):
        ok(server.http.post("/rules", json={"rulesetId": "inn", "actions": {action: {}}}))

    put_rules("POUR")
    archive = Persona.create(server, ruleset_id="inn").get("/export")
    ok(server.http.delete("/rules/inn"))
    assert restore(server, archive, id="first").get()["ruleset_id"] == "inn"
    assert allows(Persona(server, "first"), "POUR")

    put_rules("SING")
    second = restore(server, archive, id="second")

    assert (allows(second, "POUR"), allows(second, "SING")) == (True, False)
    assert list(ok(server.http.get("/rules/inn"))["actions"]) == ["SING"]
    for ruleset_id in ("inn", second.get()["ruleset_id"]):
        ok(server.http.delete(f"/rules/{ruleset_id}"))


def test_what_the_server_stores_restores_though_no_request_could_hold_it(server):
    """Models, and edits such as a longer name, write values past the limits of a request."""
    archive, long = json.loads(VERSION_1.read_bytes()), "Alexandrina " * 3000
    texts = {"voice": {"style": long, "samples": [long, " "]}, "hints": {"likes": [long]}}
    archive["persona"] |= texts | {"settings": {"instructions": long}}
    memory = next(fact for fact in archive["facts"] if fact["kind"] == "persona.memory")
    memory["topics"] = [f"{'a' * 79}. b"]
    with_turns = archive["conversations"][0]
    others = [
        with_turns | {"id": f"a{n:03}", "turns": [], "learned_through": None} for n in range(201)
    ]
    archive["conversations"] = [*others, with_turns]

    again = restore(server, archive).get("/export")

    assert again["persona"] | texts == again["persona"]
    assert again["persona"]["settings"] == {"instructions": long}
    assert [len(one["turns"]) for one in again["conversations"]] == [0] * 201 + [2]
    assert again["conversations"][-1]["learned_through"] == with_turns["learned_through"]


@pytest.mark.slow
def test_an_archive_has_no_size_limit_unless_one_is_set(server, start_server):
    def padded():
        yield VERSION_1.read_bytes()
        yield from [b" " * 2**20] * 257

    ok(server.http.post("/v1/personas/restore", content=padded()), 201)
    limited = start_server(archive_limit_mb=2).http
    assert "2 MB" in refused(limited.post("/v1/personas/restore", content=bytes(3 * 2**20)), 413)
