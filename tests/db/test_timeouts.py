import asyncio
from urllib.parse import urlsplit

import asyncpg
import pytest

from tests.support.api import Persona
from tests.support.db.postgres import fetch_value


@pytest.mark.parametrize("timeout", ["statement_timeout", "lock_timeout"])
def test_a_request_that_the_database_times_out_is_told_to_try_again(
    start_server, database_url, timeout
):
    first = start_server()
    persona_id = Persona.create(first).id
    first.stop()
    fetch_value(
        database_url, f"ALTER DATABASE {urlsplit(database_url).path[1:]} SET {timeout} = 2000"
    )
    persona = Persona(start_server(), persona_id)

    with asyncio.Runner() as runner:
        other = runner.run(asyncpg.connect(database_url))
        try:
            runner.run(other.execute("BEGIN; SELECT FROM offhours.personas FOR UPDATE"))
            answer = persona.request("DELETE")
        finally:
            runner.run(other.close())

    assert (answer.status_code, answer.json()["error"]["code"]) == (503, "database_unavailable")
    assert persona.get()["status"] == "ready"
