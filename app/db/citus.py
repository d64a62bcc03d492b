"""Citus: each space lives on one of its workers, and the shared schema on its coordinator."""

from contextlib import suppress

import asyncpg
from sqlalchemy import Column, Integer, Table, text
from sqlalchemy.ext.asyncio import AsyncConnection

from app.db.database import Database
from app.db.tables import shared_metadata
from app.db.transaction import Transaction
from app.kit.errors import SetupError

# A server may be set to spread every new schema. We choose which, and when.
KEEP_SCHEMAS_HERE = text("SET LOCAL citus.enable_schema_based_sharding = off")
# It has no rows. Deleting from it makes Citus commit a transaction in two phases.
two_phases = Table("two_phases", shared_metadata, Column("id", Integer, primary_key=True))

# A trigger that names TRUNCATE is not put on the workers, where the other two happen.
_TRIGGERS = {"append_only": "UPDATE OR DELETE", "append_only_whole": "TRUNCATE"}
_IS_INSTALLED = text("SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')")
_SPREAD_SCHEMAS = "SELECT schemaid::regnamespace::text FROM pg_dist_schema"
_BRING_BACK_SHARED = text(
    "SELECT citus_schema_undistribute(schemaid) FROM pg_dist_schema"
    " WHERE schemaid = to_regnamespace('offhours')"
)
_KNOWS_ITS_COORDINATOR = text(
    "SELECT count(*) FILTER (WHERE groupid = 0) > 0 OR count(*) = 0 FROM pg_dist_node"
)
_ADOPT_TWO_PHASES = text("""
    SELECT citus_add_local_table_to_metadata('offhours.two_phases') WHERE NOT EXISTS (
        SELECT FROM pg_dist_partition WHERE logicalrelid = 'offhours.two_phases'::regclass
    )
""")
_STILL_HERE = text(
    f"SELECT space_name FROM offhours.personas WHERE space_name NOT IN ({_SPREAD_SCHEMAS})"
)
_HOLD_IF_STILL_HERE = text(f"{_STILL_HERE.text} AND space_name = :space FOR UPDATE")
_PASS_ON_SETTINGS = text("SET LOCAL citus.propagate_set_commands = 'local'")
_RECOVER = text("SELECT recover_prepared_transactions()")


async def is_installed(transaction: Transaction) -> bool:
    return bool(await transaction.scalar(_IS_INSTALLED))


async def keep_shared_schema_here(connection: AsyncConnection) -> None:
    await connection.execute(KEEP_SCHEMAS_HERE)
    await connection.execute(_BRING_BACK_SHARED)


async def set_up_two_phases(connection: AsyncConnection) -> None:
    if not await connection.scalar(_KNOWS_ITS_COORDINATOR):
        raise SetupError(
            "Citus does not know its coordinator's address. Run"
            " `SELECT citus_set_coordinator_host('HOST')` there once."
        )
    await connection.execute(_ADOPT_TWO_PHASES)


async def distribute(transaction: Transaction, space_name: str) -> None:
    """Citus moves no table that has a trigger, but lets one be added afterwards."""
    table = f'"{space_name}".facts'
    for name in _TRIGGERS:
        await transaction.execute(text(f"DROP TRIGGER IF EXISTS {name} ON {table}"))
    await transaction.execute(text(f"SELECT citus_schema_distribute('{space_name}')"))
    for name, changes in _TRIGGERS.items():
        create = f"CREATE TRIGGER {name} BEFORE {changes} ON {table}"
        await transaction.execute(text(f"{create} EXECUTE FUNCTION offhours.keep_append_only()"))


async def distribute_all(database: Database) -> int:
    """Each space moves by itself, while its persona waits. Gives the number that moved."""
    if not database.is_on_citus:
        raise SetupError("This database does not have Citus. Is the URL its coordinator's?")
    moved = 0
    for (space_name,) in await database.rows(_STILL_HERE):
        async with database.transaction() as transaction:
            if await transaction.first(_HOLD_IF_STILL_HERE, {"space": space_name}):
                await distribute(transaction, space_name)
                moved += 1
    return moved


async def prepare_to_alter(database: Database, transaction: Transaction) -> None:
    """To erase or rewrite facts, workers must see them all, and the setting that allows it."""
    if database.is_on_citus:
        await finish_commits(database)
        await transaction.execute(_PASS_ON_SETTINGS)


async def finish_commits(database: Database) -> None:
    """Finish commits that a crash left half done. Citus itself does so only once a minute."""
    if database.is_on_citus:
        with suppress(asyncpg.InsufficientPrivilegeError):
            await database.rows(_RECOVER, urgent=True)
