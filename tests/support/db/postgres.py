"""A real PostgreSQL server for tests, and databases on it that are thrown away."""

import asyncio
import os
import secrets
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import asyncpg
import docker

from app.db.embedded import EmbeddedPostgres
from app.db.embedded.locks import lock
from app.kit.paths import default_cache_dir

IMAGE = "pgvector/pgvector:pg17"
WAITING_FOR_LOCKS = (
    "SELECT count(*) FROM pg_stat_activity"
    " WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


@contextmanager
def postgres_server() -> Iterator[str]:
    """The URL of a superuser: from the environment, else in Docker, else on an embedded cluster."""
    if url := os.environ.get("OFFHOURS_TEST_DATABASE_URL"):
        yield url.replace("postgresql+asyncpg://", "postgresql://", 1)
    elif _docker_answers():
        from testcontainers.community.postgres import PostgresContainer

        with PostgresContainer(IMAGE, driver=None) as container:
            yield container.get_connection_url()
    else:
        with (
            tempfile.TemporaryDirectory(prefix="offhours-test-") as folder,
            EmbeddedPostgres(Path(folder), cache_dir()) as url,
        ):
            Path(folder).chmod(0o711)  # For a pooler, which runs as the cluster's user.
            yield url


@contextmanager
def temporary_database(
    admin_url: str, template_url: str | None = None, *, joins_citus: bool = True
) -> Iterator[str]:
    """The URL of a new database: a copy of the template, or empty if there is none.

    If the server's own database has Citus, so has this one.
    """
    template = urlsplit(template_url).path[1:] if template_url else "DEFAULT"
    name = f"offhours_test_{secrets.token_hex(8)}"
    parts = urlsplit(admin_url)
    url = f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}".removesuffix("?")
    nodes = citus_nodes(admin_url)
    servers = [{}, *nodes[1:]]
    for server in servers:
        fetch_value(admin_url, f"CREATE DATABASE {name} TEMPLATE {template}", **server)
    try:
        if nodes and joins_citus:
            join_citus(url, nodes)
        yield url
    finally:
        for server in servers:
            fetch_value(admin_url, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)", **server)


def give_up_durability(admin_url: str) -> None:
    """Stop writing through to the disk. Only a crash of the whole machine could tell."""
    for setting in ("fsync", "full_page_writes"):
        fetch_value(admin_url, f"ALTER SYSTEM SET {setting} = off")
    fetch_value(admin_url, "SELECT pg_reload_conf()")


def citus_nodes(url: str) -> list[dict[str, Any]]:
    """The coordinator and then the workers. There are none without Citus."""
    if not fetch_value(url, "SELECT to_regclass('pg_dist_node')"):
        return []
    nodes = fetch_value(url, "SELECT array_agg(n ORDER BY groupid) FROM pg_dist_node n")
    return [{"host": node["nodename"], "port": node["nodeport"]} for node in nodes]


def join_citus(url: str, nodes: list[dict[str, Any]]) -> None:
    coordinator, *workers = nodes
    for server in ({}, *workers):
        fetch_value(url, "CREATE EXTENSION citus", **server)
    fetch_value(url, "SELECT citus_set_coordinator_host($1, $2)", *coordinator.values())
    # Adding a node rewrites its roles, which all of its databases share.
    with lock(Path(tempfile.gettempdir(), "offhours-test-citus.lock")):
        for worker in workers:
            fetch_value(url, "SELECT citus_add_node($1, $2)", *worker.values())


def fetch_value(url: str, statement: str, *arguments: Any, **server: Any) -> Any:
    """Run one statement on a connection of its own, and give the first value of its result."""

    async def fetch() -> Any:
        connection = await asyncpg.connect(url, **server)
        try:
            return await connection.fetchval(statement, *arguments)
        finally:
            await connection.close()

    # In a thread, because the caller's may already have an event loop.
    with ThreadPoolExecutor(max_workers=1) as thread:
        return thread.submit(asyncio.run, fetch()).result()


def run_script(url: str, statements: str) -> None:
    async def run() -> None:
        connection = await asyncpg.connect(url)
        try:
            await connection.execute(statements)
        finally:
            await connection.close()

    asyncio.run(run())


def cache_dir() -> Path:
    """The real cache, so that PostgreSQL is not installed again for every run."""
    return Path(os.environ.get("OFFHOURS_CACHE_DIR") or default_cache_dir())


def _docker_answers() -> bool:
    try:
        with closing(docker.from_env(timeout=3)) as client:
            return bool(client.ping())
    except (docker.errors.DockerException, OSError):
        return False


_DUMP = """
    SELECT array_agg(ARRAY[table_name::text, query_to_xml(
        format('SELECT t::text FROM %I.%I t', table_schema, table_name), false, false, ''
    )::text])
    FROM information_schema.tables
    WHERE table_type = 'BASE TABLE' AND table_schema NOT IN ('pg_catalog', 'information_schema')
"""


def rows_by_table(url: str) -> list[list[str]]:
    """Each table's name and all its rows as one text, in which binary columns come as hex."""
    return list(fetch_value(url, _DUMP))


def tables_with(server, *words):
    dump = rows_by_table(server.settings["database_url"])
    spellings = [*map(str.lower, words), *(word.encode().hex() for word in words)]
    return {name for name, rows in dump if any(one in rows.lower() for one in spellings)}
