"""What the first release stored, with work of every kind in flight, opens whole.

That release's server wrote both files, and was killed between them. The first is its export, and
the second is `pg_dump --inserts` of its database. Never regenerate them.
"""

import json
from pathlib import Path

import pytest

from tests.support.api import Persona, ok
from tests.support.db.postgres import run_script
from tests.support.servers import eventually

ARCHIVE = Path(__file__).with_name("first-release.json").read_bytes()
DATABASE = Path(__file__).with_name("first-release.sql").read_text("utf-8")
BEFORE = json.loads(ARCHIVE)
# Each conversation is named after the state that its turn was in.
REPLIES = {
    "completed": ["before"],
    "waiting": ["hello!"],
    "planning": ["hello!"],
    "delivering": ["one", "two", "three"],
    "scheduled": ["hello!"],
    "deferred": ["bye", "hello!"],
}


@pytest.mark.parametrize("source", ["database", "archive"])
@pytest.mark.empty_database
def test_it_opens_whole_and_every_turn_goes_on(source, database_url, start_server, clock):
    if source == "database":
        run_script(database_url, DATABASE)
    clock.set(BEFORE["exported_at"])
    server = start_server(learning=False)
    if source == "archive":
        ok(server.http.post("/v1/personas/restore", content=ARCHIVE), 201)
    mira = Persona(server, "mira")

    after = mira.get("/export")
    for old, new in zip(BEFORE["facts"], after["facts"], strict=False):
        # What a tool made now has its sources too.
        gained = new["metadata"] if old["source"] == "tool" else {}
        assert new == old | {"importance": 0.5, "metadata": gained | old["metadata"]}
    assert len(after["facts"]) >= len(BEFORE["facts"])
    assert {name: after["persona"][name] for name in BEFORE["persona"]} == BEFORE["persona"]
    assert after["image"] == BEFORE["image"]
    # The schedule that was being generated may already have added a topic.
    assert [topic for topic in after["topics"] if topic in BEFORE["topics"]] == BEFORE["topics"]
    open_turns = {c["id"]: c["turns"][-1] for c in BEFORE["conversations"]}
    assert all(turn["status"] == name for name, turn in open_turns.items())

    clock.advance(minutes=4)
    for name, replies in REPLIES.items():
        chat = mira.chat(name)
        if name == "deferred":
            clock.advance(hours=1)
        chat.wait_for(open_turns[name], "completed")
        assert chat.texts("persona") == replies
    assert len(mira.chat("failed").send("again", wait=30)["turn"]["message_ids"]) == 2
    if source == "database":
        eventually(lambda: Persona(server, "growing").get()["status"] == "ready")
        eventually(lambda: mira.get("/schedule", **{"from": "2040-01-01T00:00Z"})["items"])
        assert list(ok(server.http.get("/rules/inn"))["actions"]) == ["POUR"]
