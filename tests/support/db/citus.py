"""A Citus coordinator and two workers on Unix sockets, from a PostgreSQL on PATH that has Citus."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from app.db.embedded import EmbeddedPostgres
from app.db.embedded.sockets import PORT
from app.kit.errors import SetupError
from tests.support.db.postgres import cache_dir, fetch_value, join_citus

_HAS_CITUS = "SELECT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'citus')"


@dataclass(frozen=True)
class Node:
    postgres: EmbeddedPostgres
    url: str
    pid_file: Path

    @property
    def host(self) -> str:
        return parse_qs(urlsplit(self.url).query)["host"][0]


@contextmanager
def plain_node(folder: Path) -> Iterator[Node]:
    with (postgres := EmbeddedPostgres(folder, cache_dir())) as url:
        yield Node(postgres, url, folder / "postgres" / "postmaster.pid")


@contextmanager
def citus_cluster(folder: Path) -> Iterator[list[Node]]:
    """The coordinator comes first."""
    folder.mkdir(exist_ok=True)
    folder.chmod(0o711)  # The nodes reach each other's sockets as their own user.
    with ExitStack() as running:
        names = ("coordinator", "worker-1", "worker-2")
        nodes = [running.enter_context(plain_node(folder / name)) for name in names]
        for node in nodes:
            _load_citus(node)
        join_citus(nodes[0].url, [{"host": node.host, "port": PORT} for node in nodes])
        yield nodes


def _load_citus(node: Node) -> None:
    if not fetch_value(node.url, _HAS_CITUS):
        raise SetupError("The first PostgreSQL on PATH does not have Citus.")
    with (node.pid_file.parent / "postgresql.conf").open("a") as settings:
        settings.write("shared_preload_libraries = 'citus'\nmax_connections = 300\n")
        settings.write(f"citus.local_hostname = '{node.host}'\n")
    node.postgres.stop()
    node.postgres.start()
