import gc
import os
import sys
from collections import Counter
from contextlib import ExitStack

import pytest
from hypothesis import settings

from app.db.migrations import migrate
from tests.support.api import Persona
from tests.support.db.database import with_database
from tests.support.db.postgres import (
    citus_nodes,
    fetch_value,
    give_up_durability,
    postgres_server,
    temporary_database,
)
from tests.support.receiver import Receiver
from tests.support.script import Script
from tests.support.scripted_model import ScriptedModel
from tests.support.serve import MovableClock
from tests.support.servers import QUICK_SWEEPS, Server, eventually, scripted

# Tests start many processes. Without bytecode on disk, each would compile the service again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Collecting tests makes a great many objects that all stay.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_SLOWEST = (
    *("test_local_model.py", "test_behind_nginx.py", "test_chaos.py", "test_engines.py"),
    *("test_simulation.py", "test_generated_requests.py", "test_round_trip.py", "test_crashes.py"),
    *("test_rushes.py", "test_claims.py", "test_dropping_spaces.py"),
    *("test_privacy.py", "test_second_release.py", "test_processes.py", "test_her_files.py"),
)
# Folders and files for `make test-slow`: deployments, the TypeScript package, and load.
_HEAVY = {"deploy", "js", "test_costly_input.py", "test_rushes.py"}
_IS_SETTLED = """
    SELECT NOT EXISTS (SELECT FROM offhours.conversations WHERE learn_at <= $1)
       AND NOT EXISTS (SELECT FROM offhours.pgqueuer WHERE entrypoint = 'conversation.keep_up')
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_heavy = _HEAVY & {item.path.name, item.path.parent.name}
        has_heavy_fixture = {"browser", "pooler", "synapse"} & {*item.fixturenames}
        if is_heavy or has_heavy_fixture or item.get_closest_marker("local_model"):
            item.add_marker("slow")
    # The slowest files go first and then the largest, so that the workers end together.
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path.name not in _SLOWEST, -sizes[item.path], item.path))


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as admin_url:
        if not os.environ.get("OFFHOURS_TEST_DATABASE_URL"):
            give_up_durability(admin_url)
        yield admin_url


@pytest.fixture(scope="session")
def template(postgres):
    """A migrated database to copy. None on Citus, where a copy would lack its workers' parts."""
    if citus_nodes(postgres):
        yield None
        return
    with temporary_database(postgres) as url:
        with_database(url, migrate)
        yield url


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as scripted_model:
        yield scripted_model


@pytest.fixture(scope="session")
def session_clock(tmp_path_factory):
    """It starts at noon on an ordinary Wednesday, so that no test depends on when it is run."""
    clock = MovableClock(tmp_path_factory.mktemp("clock") / "offset")
    clock.set("2026-11-18T12:00Z")
    return clock


@pytest.fixture(scope="session")
def session_server(postgres, template, model, session_clock, tmp_path_factory):
    with temporary_database(postgres, template) as url:
        folder = tmp_path_factory.mktemp("server")
        server = Server(folder, session_clock, database_url=url, **scripted(model), **QUICK_SWEEPS)
        try:
            yield server.start()
        finally:
            server.stop()


@pytest.fixture
def script(model):
    return Script(model)


@pytest.fixture
def clock(session_clock):
    with session_clock.put_back():
        yield session_clock


@pytest.fixture
def server(session_server, script, clock):
    """The server that most tests share. Each leaves it empty, and may not have broken it."""
    already = len(session_server.log)
    yield session_server
    for hook in session_server.http.get("/v1/webhooks").json()["items"]:
        session_server.http.delete(f"/v1/webhooks/{hook['id']}")
    for channel in session_server.http.get("/v1/channels").json()["items"]:
        session_server.http.delete(f"/v1/channels/{channel['id']}")
    for room in session_server.http.get("/v1/rooms?limit=1000").json()["items"]:
        session_server.http.delete(f"/v1/rooms/{room['id']}")
    left = session_server.http.get("/v1/personas?limit=1000").json()["items"]
    statuses = {Persona(session_server, one["id"]).request("DELETE").status_code for one in left}
    for person in session_server.http.get("/v1/people?limit=1000").json()["items"]:
        session_server.http.delete(f"/v1/people/{person['id']}")
    errors = [
        line for line in session_server.log[already:].splitlines() if '"level": "error"' in line
    ]
    assert not errors, "\n".join(errors)
    assert statuses <= {204}


@pytest.fixture
def persona(server):
    return Persona.create(server)


@pytest.fixture
def chat(persona):
    return persona.chat()


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def go_quiet(server, clock):
    """Lets the exchange go quiet, and returns once learning has done all that is due."""

    def wait(seconds=61):
        clock.advance(seconds=seconds)
        eventually(lambda: fetch_value(server.settings["database_url"], _IS_SETTLED, clock.now()))

    return wait


@pytest.fixture
def database_url(request, postgres, template):
    """A new database. Under the mark `empty_database`, nothing has migrated it."""
    is_empty = request.node.get_closest_marker("empty_database")
    with temporary_database(postgres, None if is_empty else template) as url:
        yield url


@pytest.fixture
def start_server(request, database_url, model, script, clock, tmp_path_factory):
    """Starts servers of the test's own, which share one new database."""
    with ExitStack() as stack:

        def start(**settings):
            defaults = {"clock": clock, "database_url": database_url, **scripted(model)}
            defaults["is_forked"] = None if request.node.get_closest_marker("slow") else True
            server = Server(tmp_path_factory.mktemp("server"), **defaults | QUICK_SWEEPS | settings)
            stack.callback(server.stop)
            return server.start()

        yield start
