"""Commits that find the event counter taken leave their events to be numbered just after."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import asyncpg

from tests.support.db.postgres import fetch_value, tables_with
from tests.support.servers import eventually

_WAITING = "SELECT count(*) FROM offhours.event_backlog"


@contextmanager
def counter_taken(url):
    with asyncio.Runner() as loop:
        holder = loop.run(asyncpg.connect(url))
        try:
            for lock in ("offhours.events", "offhours.events.next"):
                loop.run(holder.execute("SELECT pg_advisory_lock(hashtext($1))", lock))
            yield
        finally:
            loop.run(holder.close())


def test_a_third_commit_does_not_wait_for_the_counter_and_its_events_keep_their_order(
    server, persona
):
    url, chat = server.settings["database_url"], persona.chat()
    persona.override("offline")
    with ThreadPoolExecutor() as threads, counter_taken(url):
        for count, word in enumerate(("one", "two", "three"), 1):
            threads.submit(chat.send, word)
            eventually(lambda: len(chat.messages()) == count)  # noqa: B023
        assert fetch_value(url, _WAITING) >= 3
        assert not chat.events("message.received")
    assert [e["data"]["text"] for e in chat.events("message.received")] == ["one", "two", "three"]


def test_an_erasure_takes_events_that_were_still_to_be_numbered(server, persona):
    url, chat = server.settings["database_url"], persona.chat()
    persona.override("offline")
    with ThreadPoolExecutor() as threads, counter_taken(url):
        threads.submit(chat.send, "my quokka")
        eventually(lambda: "event_backlog" in tables_with(server, "quokka"))
        erasure = threads.submit(chat.delete)
        sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        eventually(lambda: fetch_value(url, sleeping))
    erasure.result()
    assert not tables_with(server, "quokka")


def test_a_batch_whose_writer_died_is_numbered_all_the_same(server, persona):
    chat = persona.chat(user_name="Sam")
    event = {"type": "typing", "persona_id": persona.id, "conversation_id": chat.id}
    batch = json.dumps([event | {"at": "2030-01-01T00:00Z", "data": {"orphan": True}}])
    orphan = "INSERT INTO offhours.event_backlog (batch, name) VALUES ($1, 'orphan')"
    fetch_value(server.settings["database_url"], orphan, batch)
    assert [e["data"] for e in eventually(lambda: chat.events("typing"))] == [{"orphan": True}]
