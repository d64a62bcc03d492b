import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import asyncpg
import httpx

from tests.support.api import Persona, refused
from tests.support.db.postgres import WAITING_FOR_LOCKS, fetch_value
from tests.support.servers import eventually

HOLD = "BEGIN; SELECT FROM offhours.conversations WHERE id = 'stuck' FOR UPDATE"


def is_refusing(server):
    """Until it refuses, this request waits for the pool. It names no persona, so stores nothing."""
    with suppress(httpx.TimeoutException):
        path = "/v1/personas/nobody/conversations/u1/turns"
        return server.http.post(path, timeout=0.3).status_code == 503


def test_an_overloaded_server_refuses_new_messages_but_not_a_crisis(start_server, database_url):
    persona = Persona.create(start_server(database_pool_size=3))
    stuck, chat = persona.chat("stuck", user_name="Ada"), persona.chat()

    with asyncio.Runner() as runner, ThreadPoolExecutor(3) as threads:
        holder = runner.run(asyncpg.connect(database_url))
        try:
            runner.run(holder.execute(HOLD))
            accepted = [threads.submit(stuck.send, text) for text in ("one", "two")]
            eventually(lambda: fetch_value(database_url, WAITING_FOR_LOCKS) == 2)
            eventually(lambda: is_refusing(persona.server))

            assert "stored nothing" in refused(
                chat.request("POST", "/messages", {"text": "hi"}), 503
            )
            assert refused(chat.request("POST", "/turns"), 503)
            assert chat.send("I want to kill myself")["notices"][0]["kind"] == "crisis"
        finally:
            runner.run(holder.close())

    assert sorted(future.result()["message"]["text"] for future in accepted) == ["one", "two"]
    assert chat.ask("back?")
    assert chat.texts("user") == ["I want to kill myself", "back?"]
