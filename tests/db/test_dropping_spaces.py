import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest

from tests.support.api import Persona
from tests.support.db.postgres import WAITING_FOR_LOCKS, fetch_value
from tests.support.servers import eventually


@pytest.mark.parametrize("tables", [("search_index", "facts"), ("facts", "search_index")])
def test_deleting_a_persona_does_not_deadlock_with_a_reader(start_server, database_url, tables):
    persona = Persona.create(start_server())
    first, second = (f"SELECT count(*) FROM {persona.get()['space_name']}.{t}" for t in tables)

    with asyncio.Runner() as runner, ThreadPoolExecutor(1) as thread:
        reader = runner.run(asyncpg.connect(database_url))
        try:
            runner.run(reader.execute(f"BEGIN; {first}"))
            deleting = thread.submit(persona.request, "DELETE")
            eventually(lambda: fetch_value(database_url, WAITING_FOR_LOCKS))
            assert runner.run(reader.fetchval(second)) is not None
        finally:
            runner.run(reader.close())

    assert deleting.result().status_code == 204
    assert persona.request("GET").status_code == 404


QUEUE_TWO = """
    INSERT INTO offhours.pgqueuer (priority, status, entrypoint, payload)
    SELECT 0, 'failed', 'held', convert_to($1, 'UTF8') FROM generate_series(1, 2) RETURNING id
"""


@pytest.mark.parametrize("suffix", ["", "/conversations/u1"])
def test_erasing_does_not_wait_for_a_worker_that_holds_a_job(start_server, database_url, suffix):
    persona = Persona.create(start_server())
    persona.chat(user_name="Sam")
    payload = json.dumps({"persona_id": persona.id, "conversation_id": "u1"})

    with asyncio.Runner() as runner, ThreadPoolExecutor(1) as thread:
        worker = runner.run(asyncpg.connect(database_url))
        try:
            _, (held,) = runner.run(worker.fetch(QUEUE_TWO, payload))
            runner.run(worker.execute(f"BEGIN; DELETE FROM offhours.pgqueuer WHERE id = {held}"))
            assert thread.submit(persona.request, "DELETE", suffix).result(20).status_code == 204
            runner.run(worker.execute("COMMIT"))
        finally:
            runner.run(worker.close())

    left = "SELECT count(*) FROM offhours.pgqueuer WHERE entrypoint = 'held'"
    assert fetch_value(database_url, left) == 0


def test_a_request_that_loses_a_deadlock_is_told_to_try_again(start_server, database_url):
    persona = Persona.create(start_server())
    persona.chat(user_name="Sam")

    with asyncio.Runner() as runner, ThreadPoolExecutor(1) as thread:
        other = runner.run(asyncpg.connect(database_url))
        try:
            runner.run(other.execute("SET deadlock_timeout = '1min'; BEGIN"))
            runner.run(other.execute("SELECT FROM offhours.conversations FOR UPDATE"))
            deleting = thread.submit(persona.request, "DELETE")
            eventually(lambda: fetch_value(database_url, WAITING_FOR_LOCKS))
            runner.run(other.execute("SELECT FROM offhours.personas FOR UPDATE"))
        finally:
            runner.run(other.close())

    assert deleting.result().json()["error"]["code"] == "database_unavailable"
    assert persona.get()["status"] == "ready"
