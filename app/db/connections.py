"""Opening a connection: its rows, and how JSON and vectors travel on it."""

from typing import Any

import asyncpg
from pgvector.asyncpg import register_vector
from pydantic_core import from_json, to_json

# The last is what asyncpg raises if the server has said goodbye, but has not yet hung up.
CONNECTION_ERRORS = (
    OSError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
OPTIONS: dict[str, Any] = {
    "timeout": 10,
    "max_cacheable_statement_size": 64_000,
    "server_settings": {"application_name": "offhours"},
}

_JSONB_VERSION = b"\x01"
VECTOR_SCHEMA = (
    "SELECT nspname FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace"
    " WHERE extname = 'vector'"
)


class Row(asyncpg.Record):  # type: ignore[misc]
    """Reads as a tuple, as a mapping and by attribute."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class PooledConnection(asyncpg.Connection):  # type: ignore[misc]
    spaces_touched: set[str]


async def set_up(connection: PooledConnection) -> None:
    connection.spaces_touched = set()
    # While Citus hides its shards, each type that the driver looks up takes a third of a second.
    await connection.execute("SET citus.override_table_visibility = off")
    await connection.set_type_codec(
        "jsonb",
        schema="pg_catalog",
        format="binary",
        encoder=_encode_json,
        decoder=lambda data: from_json(data[1:]),
    )
    # Before the first migration there is no such type yet.
    if schema := await connection.fetchval(VECTOR_SCHEMA):
        await register_vector(connection, schema=schema)


def _encode_json(value: Any) -> bytes:
    """A string is taken to be JSON already, which is how pgqueuer sends its own."""
    return _JSONB_VERSION + (value.encode() if isinstance(value, str) else to_json(value))
