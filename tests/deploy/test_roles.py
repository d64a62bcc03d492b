import secrets
from urllib.parse import urlsplit

import pytest

from tests.support.api import Persona, ok
from tests.support.db.postgres import citus_nodes, fetch_value


@pytest.fixture
def new_role(database_url):
    """Gives the name and the URL of a role that may do no more than create schemas."""
    parts, made = urlsplit(database_url), []

    def create():
        made.append(name := f"role_{secrets.token_hex(4)}")
        fetch_value(database_url, f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
        fetch_value(database_url, f"GRANT CREATE ON DATABASE {parts.path[1:]} TO {name}")
        address = parts.netloc.partition("@")[2]
        return name, parts._replace(netloc=f"{name}:secret@{address}").geturl()

    if citus_nodes(database_url):
        pytest.skip("Citus has roles of its own to set up.")
    yield create
    for name in made:
        fetch_value(database_url, f"DROP OWNED BY {name} CASCADE")
        fetch_value(database_url, f"DROP ROLE {name}")


@pytest.mark.empty_database
def test_pgvector_off_the_path_and_then_another_owner(database_url, new_role, start_server):
    (first, first_url), (second, second_url) = new_role(), new_role()
    fetch_value(database_url, "CREATE SCHEMA extensions")
    fetch_value(database_url, "CREATE EXTENSION vector SCHEMA extensions")
    fetch_value(database_url, "GRANT USAGE ON SCHEMA extensions TO PUBLIC")
    server = start_server(database_url=first_url)
    persona = Persona.create(server, facts=["Her cat is called Pixel."])
    assert persona.chat().ask("hi") == ["hello!"]

    # What a restore with --no-owner leaves: the same objects, under a role with its own path.
    server.stop()
    fetch_value(database_url, f"REASSIGN OWNED BY {first} TO {second}")
    server.restart(database_url=second_url)

    assert persona.chat().texts() == ["hi", "hello!"]
    assert "Pixel" in str(persona.post("/recall", {"query": "her cat"}))
    assert Persona.create(server).chat().ask("hi") == ["hello!"]
    ok(persona.request("DELETE"))
