"""The embedded cluster, with real servers and real kills."""

import os
import signal
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import asyncpg
import pytest

from app.db.embedded import EmbeddedPostgres
from app.db.embedded.locks import lock
from app.kit.errors import SetupError
from tests.support.db.postgres import cache_dir, fetch_value, temporary_database

# Stands for the service: it uses the cluster until its input closes, and ignores Ctrl-C meanwhile.
SERVICE = """
import signal, sys
from pathlib import Path
from app.db.embedded import EmbeddedPostgres

signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
with EmbeddedPostgres(Path(sys.argv[1]), Path(sys.argv[2])) as url:
    print(url, flush=True)
    sys.stdin.read()
"""

Service = subprocess.Popen[str]


def embedded(data_dir: Path) -> EmbeddedPostgres:
    return EmbeddedPostgres(data_dir, cache_dir())


def next_line(service: Service) -> str:
    assert service.stdout
    return service.stdout.readline().strip()


def kill(service: Service) -> None:
    service.kill()
    service.wait()


def server_pid(data_dir: Path) -> int:
    return int((data_dir / "postgres/postmaster.pid").read_text().split()[0])


def is_stopped(data_dir: Path) -> bool:
    return not (data_dir / "postgres/postmaster.pid").exists()


def socket_folder(url: str) -> Path:
    return Path(parse_qs(urlsplit(url).query)["host"][0])


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A cluster that exists, and that each test finds and leaves stopped."""
    folder = tmp_path_factory.mktemp("data")
    with embedded(folder):
        return folder


@pytest.fixture
def start_service() -> Iterator[Callable[[Path], Service]]:
    with ExitStack() as services:
        yield lambda folder: services.enter_context(
            subprocess.Popen(
                [sys.executable, "-c", SERVICE, folder, cache_dir()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        )


def test_a_new_cluster_ignores_the_hosts_settings(tmp_path, monkeypatch):
    with ExitStack() as running:
        with monkeypatch.context() as host:
            host.setenv("LC_ALL", "xx_XX.ISO-8859-1")
            host.setenv("TZ", "Asia/Tokyo")
            host.setenv("PGPORT", "1")
            host.setenv("PGDATA", str(tmp_path / "elsewhere"))
            url = running.enter_context(embedded(tmp_path))

        assert fetch_value(url, "SHOW server_encoding") == "UTF8"
        assert fetch_value(url, "SHOW timezone") == "UTC"
        assert fetch_value(url, "SHOW fsync") == "on"
        assert fetch_value(url, "SHOW max_locks_per_transaction") == "1024"


def test_it_has_half_precision_vectors(data_dir):
    with embedded(data_dir) as admin_url, temporary_database(admin_url) as url:
        fetch_value(url, "CREATE EXTENSION vector")
        assert fetch_value(url, "SELECT '[0,0]'::halfvec <-> '[3,4]'") == 5


def test_only_its_owner_can_reach_it(data_dir):
    with embedded(data_dir) as url:
        folder = socket_folder(url)
        assert fetch_value(url, "SHOW listen_addresses") == ""
        for path in (folder, folder / ".s.PGSQL.5432"):
            assert stat.S_IMODE(path.stat().st_mode) == 0o700
            assert path.stat().st_uid != 0


@pytest.mark.parametrize(
    "name", ["Zoë 猫", "it's a, b: 100%", "long" * 40], ids=["non-ascii", "punctuation", "long"]
)
def test_awkward_folders_work_and_stay_closed(tmp_path_factory, name):
    parent = tmp_path_factory.mktemp("p")
    parent.chmod(0o700)
    with embedded(parent / name) as url:
        assert fetch_value(url, "SELECT current_database()") == "offhours"
        assert stat.S_IMODE(socket_folder(url).stat().st_mode) == 0o700
    assert stat.S_IMODE(parent.stat().st_mode) == 0o700


def test_a_socket_folder_that_others_can_enter_is_refused(tmp_path):
    too_long = tmp_path / ("long" * 40)
    with embedded(too_long) as url:
        folder = socket_folder(url)
    folder.mkdir()
    folder.chmod(0o755)
    try:
        with pytest.raises(SetupError, match="mode 700"):
            embedded(too_long).start()
    finally:
        folder.rmdir()


def test_concurrent_first_starts_share_a_server_until_the_last_leaves(tmp_path, start_service):
    first, second = start_service(tmp_path), start_service(tmp_path)
    url = next_line(first)
    assert next_line(second) == url

    first.communicate()
    assert fetch_value(url, "SELECT 1") == 1
    second.communicate()
    assert is_stopped(tmp_path)


def test_the_server_of_a_killed_service_is_adopted(data_dir, start_service):
    service = start_service(data_dir)
    next_line(service)
    pid = server_pid(data_dir)
    kill(service)

    with embedded(data_dir):
        assert server_pid(data_dir) == pid
    assert is_stopped(data_dir)


@pytest.mark.parametrize("service_too", [False, True])
def test_a_killed_server_restarts_with_its_data(data_dir, start_service, service_too):
    service = start_service(data_dir)
    url = next_line(service)
    fetch_value(url, f"CREATE TABLE kept_{service_too} AS SELECT 'Miso' AS cat")
    if service_too:
        kill(service)
    os.kill(server_pid(data_dir), signal.SIGKILL)
    lock(data_dir / "postgres.running.lock").close()  # Free once its last process has gone.

    with embedded(data_dir):
        assert fetch_value(url, f"SELECT cat FROM kept_{service_too}") == "Miso"


def test_a_stale_pid_that_another_process_now_has_is_cleared(data_dir):
    owner = (data_dir / "postgres").stat().st_uid
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=owner) as bystander:
        (data_dir / "postgres.running.lock").write_text(str(bystander.pid))
        (data_dir / "postgres/postmaster.pid").write_text(f"{bystander.pid}\n")

        with embedded(data_dir) as url:
            assert fetch_value(url, "SELECT 1") == 1
        assert bystander.poll() is None


def test_ctrl_c_reaches_the_service_and_not_the_server(data_dir, start_service):
    service = start_service(data_dir)
    url = next_line(service)

    os.killpg(service.pid, signal.SIGINT)

    assert next_line(service) == "interrupted"
    assert os.getsid(server_pid(data_dir)) != service.pid
    assert fetch_value(url, "SELECT 1") == 1


def test_an_interrupted_creation_is_started_again(tmp_path):
    (tmp_path / "postgres.draft/base").mkdir(parents=True)
    (tmp_path / "postgres.draft/PG_VERSION").write_text("18\n")

    with embedded(tmp_path) as url:
        assert fetch_value(url, "SELECT 1") == 1


def test_a_failed_start_gives_the_servers_reason(data_dir):
    settings = data_dir / "postgres/postgresql.conf"
    original = settings.read_text()
    settings.write_text(original + "shared_buffers = plenty\n")
    try:
        with pytest.raises(SetupError, match="plenty"):
            embedded(data_dir).start()
    finally:
        settings.write_text(original)


def test_the_log_holds_no_values(data_dir):
    with embedded(data_dir) as url:
        fetch_value(url, "CREATE TABLE said AS SELECT 'a secret' AS text")
        fetch_value(url, "CREATE UNIQUE INDEX ON said (text)")
        with pytest.raises(asyncpg.UniqueViolationError):
            fetch_value(url, "INSERT INTO said VALUES ($1)", "a secret")
        with pytest.raises(asyncpg.InvalidTextRepresentationError, match="a secret"):
            fetch_value(url, "SELECT text::integer FROM said")

    log = "".join(file.read_text() for file in data_dir.glob("postgres/log/*"))
    assert "ready to accept connections" in log
    assert "secret" not in log


def test_old_logs_are_deleted(data_dir):
    old = data_dir / "postgres/log/postgres-Old.log"
    old.touch()
    os.utime(old, (0, 0))

    with embedded(data_dir):
        assert not old.exists()
