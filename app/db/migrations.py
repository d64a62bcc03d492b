"""Two Alembic histories: one for the shared schema, and one that every space follows."""

import io
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, NullPool, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from app.db import citus
from app.db.checkout import sqlstate
from app.db.connections import VECTOR_SCHEMA
from app.db.database import Database
from app.db.spaces import ENTER_SPACE
from app.db.tables import SHARED_SCHEMA
from app.db.transaction import Transaction
from app.kit.errors import SetupError

History = Literal["shared", "persona"]

_PACKAGE = Path(__file__).parents[1]
# The wheel carries the folder inside the package; a checkout keeps it beside.
_FOLDER = next(
    path for root in (_PACKAGE, _PACKAGE.parent) if (path := root / "migrations").is_dir()
)
_ALEMBIC_GLOBALS = threading.RLock()
_SPACES_PER_CONNECTION = 200
_NOT_PERMITTED = "42501"

_TAKE_TURNS = text("SELECT pg_advisory_xact_lock(hashtext('offhours.migrate'))")
# A provider may keep pgvector in a schema that is not on the role's path.
_SPACE_AND_PGVECTOR = f":space || ',' || quote_ident(({VECTOR_SCHEMA}))"
_ENTER_SPACE = text(f"SELECT {ENTER_SPACE.format(_SPACE_AND_PGVECTOR)}")
_QUOTED_VECTOR_SCHEMA = text(f"SELECT quote_ident(({VECTOR_SCHEMA}))")
_PGVECTOR = text(
    "SELECT coalesce(installed_version, default_version) AS version"
    " FROM pg_available_extensions WHERE name = 'vector'"
)
_OUTDATED_SPACES = text(
    "SELECT space_name FROM offhours.personas WHERE space_revision < :head ORDER BY created_at"
)
_LOCK_OUTDATED_SPACE = text(
    "SELECT 1 FROM offhours.personas WHERE space_name = :space AND space_revision < :head"
    " FOR UPDATE"
)
_MARK_SPACE = text("UPDATE offhours.personas SET space_revision = :head WHERE space_name = :space")


@dataclass(frozen=True)
class SpaceTemplate:
    """The whole persona history as one script, so that a new space equals a migrated one."""

    revision: str
    script: str

    @classmethod
    def render(cls, revision: str | None = None) -> "SpaceTemplate":
        config = _config("persona")
        config.output_buffer = script = io.StringIO()
        revision = revision or head("persona")
        with _ALEMBIC_GLOBALS:
            command.upgrade(config, revision, sql=True)
        return cls(revision, script.getvalue())

    async def create(self, transaction: Transaction, space_name: str) -> None:
        """Make the space, and leave the transaction inside it."""
        await transaction.execute(_ENTER_SPACE, {"space": space_name})
        if transaction.spans_nodes:
            await transaction.execute(citus.KEEP_SCHEMAS_HERE)
        connection = await transaction.connection()
        connection.spaces_touched.add(space_name)
        await connection.execute(f'CREATE SCHEMA "{space_name}"; {self.script}')
        if transaction.spans_nodes:
            await citus.distribute(transaction, space_name)


async def drop_space(transaction: Transaction, space_name: str) -> None:
    """Readers lock tables in any order, so this times out and retries rather than deadlock."""
    drop = f"""
        DO $$ BEGIN LOOP
            BEGIN
                SET LOCAL lock_timeout = '100ms';
                DROP SCHEMA "{space_name}" CASCADE;
                SET LOCAL lock_timeout TO DEFAULT;
                EXIT;
            EXCEPTION WHEN lock_not_available THEN NULL;
            END;
        END LOOP; END $$
    """
    await transaction.execute(text(drop))


def head(history: History) -> str:
    """The newest revision. Revisions are numbered, so they compare as text."""
    return str(ScriptDirectory.from_config(_config(history)).get_current_head())


async def migrate(database: Database) -> int:
    """Bring everything up to date, and give the number of spaces that needed it.

    Each space commits by itself, so an interrupted run carries on where it stopped.
    """
    newest = head("persona")
    async with database.transaction() as transaction:
        await check_server(transaction)
        is_on_citus = await citus.is_installed(transaction)
    try:
        async with alembic_connection(database) as connection, connection.begin():
            await connection.execute(_TAKE_TURNS)
            if is_on_citus:
                await citus.keep_shared_schema_here(connection)
            await connection.execute(text(f"CREATE SCHEMA IF NOT EXISTS {SHARED_SCHEMA}"))
            await connection.run_sync(_upgrade, "shared", SHARED_SCHEMA)
            if is_on_citus:
                await citus.set_up_two_phases(connection)
            pgvector_schema = await connection.scalar(_QUOTED_VECTOR_SCHEMA)
            outdated = (await connection.scalars(_OUTDATED_SPACES, {"head": newest})).all()
    except DBAPIError as error:
        if sqlstate(error) != _NOT_PERMITTED:
            raise
        raise SetupError(
            "The database role may not migrate. It needs CREATE on the database, and a superuser"
            " must run `CREATE EXTENSION vector` there once."
        ) from None
    for first in range(0, len(outdated), _SPACES_PER_CONNECTION):
        async with alembic_connection(database) as connection:
            for space_name in outdated[first : first + _SPACES_PER_CONNECTION]:
                await _migrate_space(connection, space_name, newest)
    # Connections from before the first migration do not know the vector type.
    await database.renew_connections()
    database.is_on_citus, database.pgvector_schema = is_on_citus, pgvector_schema
    return len(outdated)


@asynccontextmanager
async def alembic_connection(database: Database) -> AsyncIterator[AsyncConnection]:
    """Alembic needs SQLAlchemy's own kind of connection."""
    engine = create_async_engine(
        "postgresql+asyncpg://", async_creator=database.connect_directly, poolclass=NullPool
    )
    async with engine.connect() as connection:
        yield connection


async def check_server(transaction: Transaction) -> str:
    """Refuse a database that this version cannot use, and give its pgvector's version."""
    pgvector = await transaction.first(_PGVECTOR)
    if pgvector is None or tuple(map(int, pgvector.version.split(".")[:2])) < (0, 7):
        raise SetupError("This PostgreSQL server needs pgvector 0.7 or later.")
    if (await shared_revision(transaction) or "") > head("shared"):
        raise SetupError("A newer Offhours has migrated this database. Upgrade this one.")
    return str(pgvector.version)


async def shared_revision(transaction: Transaction) -> str | None:
    if not await transaction.scalar(text("SELECT to_regclass('offhours.alembic_version')")):
        return None
    return str(await transaction.scalar(text("SELECT version_num FROM offhours.alembic_version")))


async def _migrate_space(connection: AsyncConnection, space_name: str, newest: str) -> None:
    names = {"space": space_name, "head": newest}
    async with connection.begin():
        if await connection.scalar(_LOCK_OUTDATED_SPACE, names):
            await connection.execute(_ENTER_SPACE, {"space": space_name})
            await connection.run_sync(_upgrade, "persona", space_name)
            await connection.execute(_MARK_SPACE, names)


def _upgrade(connection: Connection, history: History, schema: str) -> None:
    config = _config(history)
    config.attributes.update(connection=connection, schema=schema)
    with _ALEMBIC_GLOBALS:
        command.upgrade(config, "head")


def _config(history: History) -> Config:
    config = Config()
    folder = str(_FOLDER).replace("%", "%%")
    config.set_main_option("script_location", folder)
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", f"{folder}/{history}")
    return config
