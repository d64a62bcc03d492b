"""The `offhours` command, as real processes."""

import socket
import subprocess
import sys

import pytest

from tests.support.api import Persona, ok, refused
from tests.support.db.postgres import fetch_value
from tests.support.forking import run_offhours
from tests.support.script import DEFAULTS
from tests.support.scripted_model import Raw
from tests.support.servers import clean_environment, eventually, scripted


@pytest.fixture
def environment(tmp_path, model, script, database_url):
    defaults = {"database_url": database_url, "data_dir": tmp_path, **scripted(model)}
    return lambda **settings: clean_environment(**defaults | settings)


@pytest.fixture
def offhours(environment, tmp_path):
    """Runs a command to its end, in a folder of its own on a new database, and gives its output."""

    def run(*arguments, status=0, **settings):
        finished = run_offhours(arguments, tmp_path, environment(**settings))
        output = finished.stdout + finished.stderr
        assert finished.returncode == status, output
        assert "Traceback" not in output
        return output

    return run


@pytest.fixture
def held_socket():
    """A loopback port that is ours, and refuses connections until it listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


def test_serve_refuses_to_go_beyond_loopback_without_a_key(offhours, held_socket):
    # The port is taken, so a broken guard could not open the service either.
    held_socket.listen()
    port = str(held_socket.getsockname()[1])
    output = offhours("serve", "--host", "0.0.0.0", "--port", port, status=1)
    assert "Refusing to listen on 0.0.0.0" in output
    assert "OFFHOURS_API_KEYS" in output


def test_a_taken_port_is_named(offhours, held_socket):
    held_socket.listen()
    port = str(held_socket.getsockname()[1])
    assert f"Cannot listen on 127.0.0.1:{port}" in offhours("serve", "--port", port, status=1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OFFHOURS_STRUCTURED_MODE", "yaml"),
        ("OFFHOURS_EXTRA_BODY", "{not json"),
        ("OFFHOURS_DATABASE_URL", "sqlite:///offhours.db"),
    ],
)
def test_a_bad_setting_is_named(offhours, name, value):
    assert name in offhours("serve", "--port", "0", status=1, **{name: value})


@pytest.mark.parametrize("arguments", ["serve --port 0", "migrate", "doctor"])
def test_an_unreachable_database_is_reported_without_its_password(offhours, held_socket, arguments):
    url = f"postgresql://mira:swordfish@127.0.0.1:{held_socket.getsockname()[1]}/offhours"
    output = offhours(*arguments.split(), status=1, database_url=url)
    assert "Cannot connect to the database" in output
    assert "swordfish" not in output


@pytest.mark.empty_database
def test_migrate_makes_the_schema_and_can_be_repeated(offhours, database_url):
    for _ in range(2):
        assert "Up to date" in offhours("migrate")
        assert fetch_value(database_url, "SELECT count(*) FROM offhours.personas") == 0


@pytest.mark.empty_database
def test_doctor_passes_a_healthy_set_up(offhours, script, database_url):
    output = offhours("doctor")
    for part in ("database", "chat model", "embeddings", "a whole turn"):
        assert f"ok   {part}: " in output
    assert all(script.calls(shape) for shape in DEFAULTS.keys() - {"Screening", "Speech"})
    assert len(script.calls("Plan")) == 2
    assert fetch_value(database_url, "SELECT count(*) FROM offhours.personas") == 0
    assert fetch_value(database_url, "SELECT count(*) FROM offhours.pgqueuer") == 0


def test_doctor_finds_what_only_a_whole_turn_shows(offhours, database_url):
    fetch_value(database_url, "ALTER TABLE offhours.turns ADD CONSTRAINT no_turns CHECK (false)")
    output = offhours("doctor", status=1)
    assert "ok   database: " in output
    assert "FAIL a whole turn: " in output
    assert "no_turns" in output
    assert fetch_value(database_url, "SELECT count(*) FROM offhours.personas") == 0


def test_doctor_leaves_an_older_schema_as_it_is(offhours, database_url):
    fetch_value(database_url, "UPDATE offhours.alembic_version SET version_num = '0009'")
    assert "a whole turn: not tried" in offhours("doctor")
    assert fetch_value(database_url, "TABLE offhours.alembic_version") == "0009"


def test_doctor_names_the_failing_part_and_checks_the_rest(offhours, script):
    script["Plan"] = Raw(401, {"error": {"message": "Wrong key: sk-swordfish"}})
    output = offhours("doctor", status=1, OPENAI_API_KEY="sk-swordfish")
    assert "ok   database: " in output
    assert "FAIL chat model: " in output
    assert "ok   embeddings: " in output
    assert "swordfish" not in output


def test_doctor_names_a_screening_model_that_does_not_load(offhours, tmp_path):
    output = offhours("doctor", status=1, screening_model=tmp_path)
    assert "FAIL screening: Could not load the screening model" in output


def test_a_worker_does_what_a_stopped_server_left_queued(
    environment, start_server, script, database_url, tmp_path
):
    def status():
        return fetch_value(database_url, "SELECT status FROM offhours.personas")

    server = start_server(clock=None)
    with script.holding("Biography") as asked:
        body = {"display_name": "Mira", "seed": "Mira restores old books."}
        ok(server.http.post("/v1/personas", json=body), 202)
        assert asked.wait(30)
        server.stop()
    assert status() == "creating"

    command = [sys.executable, "-m", "app", "worker"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment()) as worker:
        try:
            eventually(lambda: status() == "ready", 60)
            worker.terminate()
            assert worker.wait(30) == 0
        finally:
            worker.kill()


def test_dot_env_is_read_and_the_environment_outranks_it(start_server):
    server = start_server(clock=None)
    (server.folder / ".env").write_text("OFFHOURS_API_KEYS=first, second\n")

    def list_personas(key):
        return server.http.get("/v1/personas", headers={"Authorization": f"Bearer {key}"})

    server.restart()
    ok(list_personas("second"))
    refused(list_personas("third"), 401)

    server.restart(api_keys="third")
    ok(list_personas("third"))
    refused(list_personas("second"), 401)


def test_the_demo_makes_one_persona_however_often_it_starts(start_server, script):
    server = start_server(clock=None, arguments=["--demo"])
    eventually(lambda: "Mira is ready" in server.log)
    server.restart()
    eventually(lambda: server.log.count("Mira is ready") == 2)

    assert [persona["id"] for persona in ok(server.http.get("/v1/personas"))["items"]] == ["mira"]
    assert not any(map(script.calls, DEFAULTS))
    assert f"Chat with her at {server.url}/" in server.log
    assert Persona(server, "mira").chat("me", pace="instant").ask("hi") == ["hello!"]
