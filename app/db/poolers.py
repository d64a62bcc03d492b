"""Finding out what a pooler between us and PostgreSQL does to a connection."""

import secrets

import asyncpg

from app.db.connections import OPTIONS
from app.kit.errors import SetupError

_LOOKS = 10
_NO_PREPARED_STATEMENTS = (
    "The database URL leads to a pooler in transaction mode that does not keep prepared statements."
    " With PgBouncer 1.21 or later, set max_prepared_statements = 500. Otherwise use its session"
    " mode (on Supabase, port 5432), or connect to PostgreSQL itself."
)


async def shares_backends(dsn: str) -> bool:
    """Such a connection cannot LISTEN. One that also loses prepared statements is refused."""
    first = await asyncpg.connect(dsn, statement_cache_size=0, **OPTIONS)
    try:
        if await _backend_of(first) == first.get_server_pid():
            return False
        if not await _changes_backend(first, dsn):
            return False
        if not await _has_statements_kept(first):
            raise SetupError(_NO_PREPARED_STATEMENTS)
        return True
    finally:
        await first.close()


async def _backend_of(connection: asyncpg.Connection) -> int:
    return int(await connection.fetchval("SELECT pg_backend_pid()"))


async def _changes_backend(first: asyncpg.Connection, dsn: str) -> bool:
    second = await asyncpg.connect(dsn, statement_cache_size=0, **OPTIONS)
    try:
        seen = {(one, await _backend_of(one)) for one in (first, first, second) * _LOOKS}
    finally:
        await second.close()
    return not len(seen) == len({backend for _, backend in seen}) == 2


async def _has_statements_kept(connection: asyncpg.Connection) -> bool:
    """Whether the pooler tracks prepared statements. One that does so renames them."""
    name = f"offhours_{secrets.token_hex(8)}"
    async with connection.transaction():
        names = await connection.prepare("SELECT name FROM pg_prepared_statements", name=name)
        if is_passed_on := name in [row["name"] for row in await names.fetch()]:
            await connection.execute(f"DEALLOCATE {name}")
    return not is_passed_on
