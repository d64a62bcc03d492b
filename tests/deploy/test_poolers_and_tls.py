import pytest
from sqlalchemy import text

from app.kit.errors import SetupError
from tests.support.api import Persona, ok
from tests.support.db.database import with_database


def connect(url):
    async def check(database):
        await database.check_connection()
        await database.rows(text("SELECT 1"))
        return database

    return with_database(url, check)


def test_session_mode_is_as_good_as_no_pooler(pooler, start_server):
    url = pooler.start(pool_mode="session", default_pool_size=40)
    assert connect(url).can_listen
    assert Persona.create(start_server(database_url=url)).chat().ask("hi") == ["hello!"]


def test_a_pooler_that_loses_prepared_statements_is_refused_with_what_to_do(pooler):
    loses = {"max_prepared_statements": 0} if pooler.can_keep_statements else {}
    with pytest.raises(SetupError, match="max_prepared_statements"):
        connect(pooler.start(pool_mode="transaction", **loses))


def test_transaction_mode_alone_brings_events_and_revokes(pooler, start_server):
    if not pooler.can_keep_statements:
        pytest.skip("This needs PgBouncer 1.21 or later.")
    url = pooler.start(pool_mode="transaction", max_prepared_statements=500)
    assert not connect(url).can_listen
    one, other = (start_server(database_url=url, api_keys="k" * 32) for _ in range(2))
    for server in (one, other):
        server.http.headers["Authorization"] = "Bearer " + "k" * 32
    chat = Persona.create(one).chat(user_name="Sam")
    holder = {"Authorization": f"Bearer {chat.post('/tokens', {})['token']}"}

    with other.http.stream("GET", f"{chat.path}/stream", headers=holder) as stream:
        lines = stream.iter_lines()
        next(lines)
        assert chat.ask("hi") == ["hello!"]
        assert any("hello!" in line for line in lines)
        chat.delete()
        chat.ask("a secret")
        assert not any("a secret" in line for line in lines)
    assert other.http.get(f"{chat.path}/messages", headers=holder).status_code == 401
    ok(chat.persona.request("DELETE"))


def test_urls_connect_as_providers_hand_them_out(pooler, monkeypatch):
    url = pooler.start(pool_mode="session")
    for options in (
        "ssl=true",
        "sslmode=require&channel_binding=require",
        "pgbouncer=true&connection_limit=1",
        "keepalives=1&keepalives_idle=30",
        f"sslmode=verify-full&sslrootcert={pooler.certificate}",
    ):
        assert connect(f"{url}?{options}").can_listen

    for options in ("sslmode=verify-full", "sslrootcert=system"):
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        with pytest.raises(SetupError, match="certificate verify failed"):
            connect(f"{url}?{options}")
        monkeypatch.setenv("SSL_CERT_FILE", str(pooler.certificate))
        assert connect(f"{url}?{options}").can_listen
        with pytest.raises(SetupError, match="mismatch"):
            connect(f"{url.replace('localhost', '127.0.0.1')}?{options}")
