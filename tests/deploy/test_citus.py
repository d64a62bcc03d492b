"""These need OFFHOURS_TEST_DATABASE_URL to name a Citus coordinator."""

import subprocess
import sys

import asyncpg
import pytest

from tests.support.api import Persona, ok
from tests.support.db.postgres import (
    citus_nodes,
    fetch_value,
    join_citus,
    tables_with,
    temporary_database,
)
from tests.support.servers import clean_environment

_NODES = """
    SELECT array_agg(DISTINCT nodename || ':' || nodeport) FROM citus_shards
    WHERE table_name::text LIKE $1 || '.%'
"""


@pytest.fixture(autouse=True)
def workers(postgres):
    if not (nodes := citus_nodes(postgres)):
        pytest.skip("The test database does not have Citus.")
    return {f"{node['host']}:{node['port']}" for node in nodes[1:]}


def nodes_of(url, persona):
    return set(fetch_value(url, _NODES, persona.get()["space_name"]) or ())


def test_spaces_are_spread_over_the_workers_and_the_shared_schema_is_not(server, workers):
    url = server.settings["database_url"]
    homes = [nodes_of(url, Persona.create(server)) for _ in range(2 * len(workers))]
    assert {len(home) for home in homes} == {1}
    assert set().union(*homes) == workers
    assert not workers & set(fetch_value(url, _NODES, "offhours") or ())


@pytest.fixture
def database_url(postgres):
    with temporary_database(postgres, joins_citus=False) as url:
        yield url


def test_a_space_from_before_citus_moves_whole_and_keeps_its_guards(
    postgres, database_url, start_server, workers, tmp_path
):
    url, persona = database_url, Persona.create(server := start_server())
    chat, space = persona.chat(), persona.get()["space_name"]
    chat.ask("my quokka")
    server.stop()
    join_citus(url, citus_nodes(postgres))
    server.start()
    assert not nodes_of(url, persona)

    command = [sys.executable, "-m", "app", "distribute"]
    for moved in (1, 0):
        said = subprocess.check_output(
            command, cwd=tmp_path, env=clean_environment(database_url=url), text=True
        )
        assert f"Spaces moved: {moved}." in said

    chat.send("again", wait=30)
    (home,) = nodes_of(url, persona)
    host, _, port = min(workers - {home}).rpartition(":")
    move = "SELECT citus_schema_move($1::text::regnamespace, $2::text, $3::int, 'block_writes')"
    fetch_value(url, move, space, host, int(port))
    chat.send("and again", wait=30)

    assert home in workers and nodes_of(url, persona) == {f"{host}:{port}"}
    assert chat.texts("user") == ["my quokka", "again", "and again"]
    with pytest.raises(asyncpg.PostgresError, match=r"append.only"):
        fetch_value(url, f'DELETE FROM "{space}".facts')
    assert "facts" in tables_with(server, "quokka")
    ok(chat.request("DELETE"))
    assert not tables_with(server, "quokka")
