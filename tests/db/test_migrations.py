import asyncio
from datetime import UTC, datetime
from urllib.parse import urlsplit

import asyncpg
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

import app.commands.server  # noqa: F401 (loads every model)
from app.db.database import Database
from app.db.migrations import SpaceTemplate, _config, alembic_connection, head, migrate
from app.db.tables import SHARED_SCHEMA, shared_metadata, space_metadata
from app.db.urls import to_dsn
from app.jobs.catalog import Job
from app.kit.errors import SetupError
from app.registry.models import personas
from tests.support.api import Persona
from tests.support.db.database import with_database
from tests.support.db.postgres import fetch_value
from tests.support.forking import Forked
from tests.support.servers import clean_environment, eventually

BEFORE_ANY_REVISION = "0000"

DEFINITIONS = """
    WITH tables AS (SELECT * FROM pg_class WHERE relnamespace = $1::text::regnamespace)
    SELECT array_agg(replace(line, $1, '') ORDER BY replace(line, $1, '')) FROM (
        SELECT concat_ws(' ', table_name, ordinal_position, column_name, udt_name, is_nullable,
                         column_default, is_identity, generation_expression)
            FROM information_schema.columns WHERE table_schema = $1
        UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = $1
        UNION ALL SELECT conname || pg_get_constraintdef(c.oid)
            FROM pg_constraint c JOIN tables ON tables.oid = conrelid
        UNION ALL SELECT pg_get_triggerdef(t.oid)
            FROM pg_trigger t JOIN tables ON tables.oid = tgrelid WHERE NOT tgisinternal
    ) AS definitions (line)
"""


@pytest.fixture
def url(database_url):
    with_database(database_url, migrate)
    return database_url


def in_transaction(url, work):
    async def run(database):
        async with database.transaction() as transaction:
            return await work(transaction)

    return with_database(url, run)


def add_current_space(url, name):
    in_transaction(url, lambda transaction: SpaceTemplate.render().create(transaction, name))


def add_outdated_space(url, name):
    """A persona whose space still needs the whole history."""
    blanks = {str: name, int: 0, bool: False, list: [], datetime: datetime.now(UTC)}
    row = {
        column.name: blanks.get(column.type.python_type, {})
        for column in personas.columns
        if not column.nullable
    }
    insert = personas.insert().values(row | {"space_revision": BEFORE_ANY_REVISION})
    in_transaction(url, lambda transaction: transaction.execute(insert))
    fetch_value(url, f"CREATE SCHEMA {name}")


def revisions(url):
    return fetch_value(url, "SELECT array_agg(space_revision ORDER BY id) FROM offhours.personas")


def definitions(url, schema):
    return fetch_value(url, DEFINITIONS, schema)


def differences(url, metadata, schema):
    def is_ours(name, kind, _parents):
        if kind == "schema":
            return name == metadata.schema
        if kind != "table":
            return True
        # A space's search path also shows the shared tables.
        is_borrowed = (
            metadata is space_metadata and f"{SHARED_SCHEMA}.{name}" in shared_metadata.tables
        )
        return not (is_borrowed or name.startswith(("pgqueuer", "alembic_version")))

    def compare(connection):
        # Alembic gives the default schema no name, which suits a space and not the shared schema.
        default = "public" if metadata.schema else f"{schema}, {SHARED_SCHEMA}, public"
        connection.execute(text(f"SET LOCAL search_path = {default}"))
        connection.dialect.default_schema_name = default.partition(",")[0]
        options = {"include_name": is_ours, "include_schemas": metadata.schema is not None}
        return compare_metadata(MigrationContext.configure(connection, opts=options), metadata)

    async def run(database):
        async with alembic_connection(database) as connection:
            return await connection.run_sync(compare)

    return with_database(url, run)


@pytest.mark.parametrize(
    ("metadata", "schema", "table", "column"),
    [
        (shared_metadata, SHARED_SCHEMA, "events", "data"),
        (space_metadata, "space", "facts", "confidence"),
    ],
    ids=["shared", "persona"],
)
def test_the_migrations_equal_the_models(url, metadata, schema, table, column):
    add_current_space(url, "space")
    assert differences(url, metadata, schema) == []

    fetch_value(url, f"ALTER TABLE {schema}.{table} DROP COLUMN {column}")
    fetch_value(url, f"CREATE TABLE {schema}.stray ()")
    found = {difference[0] for difference in differences(url, metadata, schema)}
    assert found >= {"add_column", "remove_table"}


def test_a_space_from_the_template_equals_a_migrated_one(url):
    add_current_space(url, "space_new")
    add_outdated_space(url, "space_old")

    assert with_database(url, migrate) == 1

    assert definitions(url, "space_new") == definitions(url, "space_old")
    assert any("append_only" in line for line in definitions(url, "space_new"))
    for space in ("space_new", "space_old"):
        assert fetch_value(url, f"TABLE {space}.alembic_version") == head("persona")


def test_an_interrupted_run_keeps_whole_spaces_and_resumes(url):
    for space in ("space_a", "space_b", "space_c"):
        add_outdated_space(url, space)
    # In the way of a table that is made late, so the run stops in the middle of this space.
    fetch_value(url, "CREATE TABLE space_b.fact_topics ()")

    with pytest.raises(DBAPIError, match="already exists"):
        with_database(url, migrate)

    fetch_value(url, "DROP TABLE space_b.fact_topics")
    assert revisions(url) == [head("persona"), BEFORE_ANY_REVISION, BEFORE_ANY_REVISION]
    assert definitions(url, "space_b") is None
    assert with_database(url, migrate) == 2
    assert revisions(url) == [head("persona")] * 3
    assert definitions(url, "space_b") == definitions(url, "space_a")
    assert with_database(url, migrate) == 0


def migrate_twice_at_once(url, folder):
    """Both processes queue at the migration lock, and are let go together."""
    waiting = (
        "SELECT count(*) FROM pg_stat_activity"
        " WHERE datname = current_database() AND wait_event = 'advisory'"
    )
    environment, log = clean_environment(database_url=url), folder / "log"
    with asyncio.Runner() as loop:
        gate = loop.run(asyncpg.connect(url))
        try:
            loop.run(gate.execute("SELECT pg_advisory_lock(hashtext('offhours.migrate'))"))
            replicas = [Forked(["app", "migrate"], folder, environment, log) for _ in range(2)]
            eventually(lambda: fetch_value(url, waiting) == 2, 60)
        finally:
            loop.run(gate.close())
    return [replica.wait(60) for replica in replicas]


@pytest.mark.empty_database
def test_two_replicas_migrate_at_once(database_url, tmp_path):
    assert migrate_twice_at_once(database_url, tmp_path) == [0, 0]
    assert fetch_value(database_url, "TABLE offhours.alembic_version") == head("shared")

    for number in range(6):
        add_outdated_space(database_url, f"space_{number}")
    assert migrate_twice_at_once(database_url, tmp_path) == [0, 0]
    assert revisions(database_url) == [head("persona")] * 6


@pytest.mark.empty_database
def test_personas_of_the_first_release_keep_their_meaning(database_url):
    def as_released(connection):
        config = _config("shared")
        config.attributes.update(connection=connection, schema=SHARED_SCHEMA)
        command.upgrade(config, "0009")

    async def set_up(database):
        async with alembic_connection(database) as connection, connection.begin():
            await connection.execute(text(f"CREATE SCHEMA {SHARED_SCHEMA}"))
            await connection.run_sync(as_released)

    with_database(database_url, set_up)
    for statement in (
        """INSERT INTO offhours.personas (id, space_name, space_revision, display_name, seed, hints,
               timezone, tool_scope, settings, status, attempts, created_at, auto_schedule)
           SELECT id, id, '0001', id, seed, '{}', 'UTC', 'persona', '{}', 'ready', 0, now(), true
           FROM (VALUES ('card', NULL), ('hand', NULL), ('seed', 'A nurse.')) AS v (id, seed)""",
        "INSERT INTO offhours.cards VALUES ('card', '{}')",
        *(f"CREATE SCHEMA {name}" for name in ("card", "hand", "seed")),
    ):
        fetch_value(database_url, statement)

    with_database(database_url, migrate)

    added = "concat_ws(' ', id, invented, instructions_hold)"
    found = fetch_value(
        database_url, f"SELECT array_agg({added} ORDER BY id) FROM offhours.personas"
    )
    assert found == ["card {} t", "hand {} f", "seed {biography} f"]
    queued = "SELECT count(*) FROM offhours.pgqueuer WHERE entrypoint = $1"
    assert fetch_value(database_url, queued, Job.REPLAY_CORRECTIONS.value) == 3


def test_a_database_from_a_newer_version_is_refused(url):
    fetch_value(url, "UPDATE offhours.alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer Offhours"):
        with_database(url, migrate)


def test_facts_refuse_update_delete_and_truncate(server):
    url, persona = server.settings["database_url"], Persona.create(server)
    persona.chat().ask("hi")
    space = fetch_value(url, "SELECT space_name FROM offhours.personas WHERE id = $1", persona.id)

    for change in ("UPDATE {} SET statement = ''", "DELETE FROM {}", "TRUNCATE {} CASCADE"):
        with pytest.raises(asyncpg.PostgresError, match=r"append.only"):
            fetch_value(url, change.format(f'"{space}".facts'))
    assert persona.chat().texts() == ["hi", "hello!"]


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+asyncpg"])
def test_every_spelling_of_the_url_connects(postgres, scheme):
    parts = urlsplit(postgres)
    for options in ("", "sslmode=prefer", "ssl=prefer", "channel_binding=prefer&connect_timeout=5"):
        url = f" {scheme}://{parts.netloc}{parts.path}?{parts.query}&{options}\n"
        assert in_transaction(url, lambda transaction: transaction.scalar(text("SELECT 7"))) == 7


@pytest.mark.parametrize("option", ["sslmode", "ssl"])
def test_the_ssl_mode_and_an_escaped_password_reach_the_driver(option):
    dsn = to_dsn(f"postgres://me:p%40ss%3F@db/offhours?{option}=verify-full")
    assert dsn.startswith("postgresql://me:p%40ss%3F@db/offhours?sslmode=verify-full")


@pytest.mark.parametrize(
    ("bad_url", "cause"),
    [
        ("mysql://me:secret@db/offhours", "must start with postgres"),
        ("postgres://me:secret@db/offhours?sslmode=required", "sslmode must be one of"),
        ("postgres://me:secret@db/offhours?ssl=maybe", "sslmode must be one of"),
    ],
)
def test_a_bad_url_names_the_cause_and_not_the_password(bad_url, cause):
    with pytest.raises(SetupError, match=cause) as raised:
        Database(bad_url)
    assert "secret" not in str(raised.value)
