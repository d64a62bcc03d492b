import asyncio
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest

from tests.support.api import Persona
from tests.support.postgres import WAITING_FOR_LOCKS, fetch_value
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
