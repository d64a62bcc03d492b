"""A change reaches all of a persona's conversations in batches. benchmarks/crowd times it."""

import asyncio
import threading
from contextlib import contextmanager
from datetime import timedelta

import asyncpg
import httpx
import pytest

from app.jobs.sweeping import Sweeper
from app.kit.clock import Clocks
from app.wiring.services import ALARMS
from tests.support.api import Persona
from tests.support.db.database import with_database
from tests.support.db.postgres import fetch_value, run_script, tables_with
from tests.support.memory import add_fact, lesson, lessons
from tests.support.script import rewording
from tests.support.servers import eventually

CAT = "Mira has a cat named Biscuit."
CROWD = 250
PLACE = "SELECT done_through FROM offhours.passes ORDER BY kind, id LIMIT 1"
COPY = """
    CREATE TEMP TABLE copy AS SELECT *, lpad(n::text, 3, '0') AS suffix
    FROM {table}, generate_series(1, {crowd}) AS n WHERE {which};
    UPDATE copy SET {changes};
    ALTER TABLE copy DROP n, DROP suffix;
    INSERT INTO {table} SELECT * FROM copy;
    DROP TABLE copy;
"""


def ask_database(server, query):
    return fetch_value(server.settings["database_url"], query)


def multiply(persona):
    """Copies the conversation `u` to `u001` and so on, which is more than any one batch."""
    of_u, renamed = "conversation_id = 'u'", "id = id || suffix, conversation_id = 'u' || suffix"
    tables = {
        "offhours.conversations": ("id = 'u'", "id = id || suffix"),
        "offhours.turns": (of_u, renamed),
        "offhours.traces": ("true", "turn_id = turn_id || suffix"),
        f"{persona.get()['space_name']}.facts": (of_u, f"{renamed}, seq = seq + 1000 * n"),
    }
    persona.server.settle()
    copies = (COPY.format(table=t, crowd=CROWD, which=w, changes=c) for t, (w, c) in tables.items())
    run_script(persona.server.settings["database_url"], "".join(copies))


@contextmanager
def holding(server, query):
    """Keeps the rows locked, as a long change to one conversation would."""
    is_held, may_end = threading.Event(), threading.Event()

    async def hold():
        connection = await asyncpg.connect(server.settings["database_url"])
        await connection.execute(f"BEGIN; {query} FOR UPDATE")
        is_held.set()
        may_end.wait(120)
        await connection.close()

    (thread := threading.Thread(target=asyncio.run, args=[hold()])).start()
    try:
        assert is_held.wait(30)
        yield
    finally:
        may_end.set()
        thread.join()


def crash(server):
    server.kill()
    gone_long_ago = "UPDATE offhours.pgqueuer SET heartbeat = now() - interval '1 hour'"
    ask_database(server, gone_long_ago)


@pytest.fixture
def lone_server(start_server):
    return start_server(learning=False)


def test_waking_goes_in_batches_that_hold_up_nobody_else_and_survive_a_crash(lone_server):
    server, persona = lone_server, Persona.create(lone_server)
    asleep = persona.override("offline")
    # Once woken, each turn waits for an hour, so that the test has no replies to wait for.
    persona.chat("u", pace={"first_reply_seconds": 3600, "jitter": 0}).send("are you up?")
    multiply(persona)
    deferred = "SELECT count(*) FROM offhours.turns WHERE status = 'deferred' AND wake_at IS NULL"

    with holding(server, "SELECT FROM offhours.conversations WHERE id = 'u230'"):
        persona.delete(f"/availability/overrides/{asleep['id']}")
        eventually(lambda: ask_database(server, PLACE) == "u199")
        assert persona.chat("u230x").ask("morning!") == ["hello!"]
        assert ask_database(server, deferred) == CROWD - 199
        crash(server)
    server.restart().settle()

    waiting = "SELECT count(*) FROM offhours.turns WHERE status = 'waiting'"
    assert ask_database(server, waiting) == CROWD + 1


def test_an_erasure_survives_a_crash_between_batches_and_then_is_in_no_table(lone_server, script):
    server, persona = lone_server, Persona.create(lone_server, facts=[CAT])
    add_fact(persona, f"{CAT} She feeds him at six.", "u", metadata={"about": "persona"})
    persona.chat("u").ask("how is your cat?")
    multiply(persona)
    (fact,) = persona.all("/facts")

    def erase():
        with pytest.raises(httpx.TransportError):
            persona.delete(f"/facts/{fact['id']}", erase=True)

    with holding(server, "SELECT FROM offhours.traces WHERE turn_id LIKE '%150'"):
        (erasing := threading.Thread(target=erase)).start()
        eventually(lambda: ask_database(server, PLACE) == "u099")
        assert persona.chat("other").ask("hello?") == ["hello!"]
        assert "traces" in tables_with(server, "biscuit")
        crash(server)
        erasing.join()
    server.restart().settle()

    assert tables_with(server, "biscuit") == set()
    kept = persona.all("/facts", conversation_id=f"u{CROWD}", kind="persona.memory")
    assert [one["statement"] for one in kept] == ["She feeds him at six."]


def test_changes_reach_every_batch_of_memories_in_order(persona, script):
    fact = add_fact(persona, CAT, None)
    add_fact(persona, CAT, "u", metadata={"about": "persona"})
    persona.chat("u", user_name="Sam")
    multiply(persona)
    add_fact(persona, "Pickle is shy.", f"u{CROWD}", metadata={"about": "persona"})
    space = persona.get()["space_name"]
    ask_database(persona.server, f"SELECT setval('{space}.facts_seq_seq', 1000000)")

    with script.holding("Rewording"):
        for name in ("Pickle", "Waffle"):
            fact = add_fact(persona, CAT.replace("Biscuit", name), None, supersedes=fact["id"])
        persona.patch("", {"display_name": "Layla"})
        for id_ in ("u", "u120", f"u{CROWD}"):
            known = persona.all("/facts", conversation_id=id_, kind="persona.memory")
            assert "Layla has a cat named Waffle." in [one["statement"] for one in known]


def test_the_model_reads_every_batch_of_memories_once(persona, script):
    fact = add_fact(persona, CAT, None)
    add_fact(persona, "It rained.", "u", metadata={"about": "persona"})
    persona.chat("u", user_name="Sam")
    multiply(persona)
    far_apart = ("u001", "u150", f"u{CROWD}")
    for id_ in far_apart:
        add_fact(persona, "Biscuit is shy.", id_, metadata={"about": "persona"})
    script["Rewording"] = rewording(Biscuit="Pickle")

    add_fact(persona, "Mira has a cat named Pickle.", None, supersedes=fact["id"])
    persona.server.settle()

    for id_ in far_apart:
        known = persona.all("/facts", conversation_id=id_, kind="persona.memory")
        assert "Pickle is shy." in [one["statement"] for one in known]
    assert sum("is shy" in call.text for call in script.calls("Rewording")) == len(far_apart)


def test_an_erased_paraphrase_leaves_the_traces_of_the_persons_other_conversations(
    persona, script, go_quiet
):
    fact = add_fact(persona, CAT, None)
    script["Lessons"] = lessons(lesson("Mira took Biscuit to the vet.", 1, about="persona"))
    persona.chat("web", person_id="kim").ask("how is your cat?")
    go_quiet()
    persona.chat("phone", person_id="kim").ask("what did the vet say?")
    assert "to the vet" in script.last_prompt()
    script["Lessons"], script["Rewording"] = lessons(), rewording(Biscuit="")

    persona.delete(f"/facts/{fact['id']}", erase=True)

    assert tables_with(persona.server, "biscuit") == set()


def test_turning_openers_on_reaches_every_conversation(persona):
    persona.chat("u").ask("hi")
    multiply(persona)
    persona.patch("", {"settings": {"proactive": {"enabled": True}}})
    persona.server.settle()
    assert (
        ask_database(persona.server, "SELECT count(check_in_at) FROM offhours.conversations")
        == CROWD + 1
    )


def test_one_users_facts_change_while_another_conversation_is_held(persona):
    persona.chat("u1").ask("hi")
    busy = f"SELECT FROM offhours.personas WHERE id = '{persona.id}' FOR KEY SHARE; SELECT 1"
    with holding(persona.server, busy):
        fact = add_fact(persona, "Sam has a dog.")
        fact = add_fact(persona, "Sam has two dogs.", supersedes=fact["id"])
        persona.delete(f"/facts/{fact['id']}", conversation_id="u1", erase=True)
    assert tables_with(persona.server, "dog") == set()


def test_a_user_whose_turn_is_in_the_backlog_goes_first_by_writing_again(
    start_server, script, clock
):
    persona = Persona.create(start_server(model_concurrency=1, learning=False))
    morning = clock.now() + timedelta(hours=8)
    persona.override("offline", end_at=morning.isoformat())
    chats = [persona.chat(f"u{number}") for number in range(6)]
    for chat in chats:
        chat.send(f"this is {chat.id}")
    persona.server.settle()

    with script.holding() as asked:
        clock.set(morning)
        assert asked.wait(30)
        chats[-1].send("still there?")
    eventually(lambda: len(script.calls("Plan")) == len(chats))

    assert "still there?" in script.calls("Plan")[1].text


def test_the_sweeper_finds_another_personas_alarm_behind_a_full_page(lone_server, clock):
    crowded, other = Persona.create(lone_server), Persona.create(lone_server)
    for persona in (crowded, other):
        persona.chat("u", user_name="Sam")
    lone_server.stop()
    url, of_crowded = lone_server.settings["database_url"], f"persona_id = '{crowded.id}'"
    copy = {"table": "offhours.conversations", "which": of_crowded, "changes": "id = id || suffix"}
    run_script(
        url,
        f"""{COPY.format(crowd=600, **copy)}
        UPDATE offhours.conversations
        SET check_in_at = date '2020-01-02' - ({of_crowded})::int""",
    )

    due = with_database(url, lambda database: Sweeper(database, Clocks(clock, clock), ALARMS).due())

    assert len(due) == 500
    assert [one.persona_id for one in due[:3]] == [crowded.id, other.id, crowded.id]
