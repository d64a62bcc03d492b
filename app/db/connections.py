"""Opening a connection: its address, its rows, and how JSON and vectors travel on it."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

import asyncpg
from pgvector.asyncpg import register_vector
from pydantic_core import from_json, to_json

from app.kit.errors import SetupError

CONNECTION_ERRORS = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError)
OPTIONS: dict[str, Any] = {"timeout": 10, "server_settings": {"application_name": "offhours"}}

_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_JSONB_VERSION = b"\x01"
_VECTOR_SCHEMA = (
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


def to_dsn(url: str) -> str:
    """Any accepted spelling of a database URL, as asyncpg reads it."""
    scheme, _, rest = url.strip().partition("://")
    if scheme not in ("postgres", "postgresql", "postgresql+asyncpg"):
        raise SetupError("OFFHOURS_DATABASE_URL must start with postgres:// or postgresql://")
    address, _, query = rest.partition("?")
    options = [
        ("sslmode" if name == "ssl" else name, value)
        for name, value in parse_qsl(query)
        # Hosted databases hand out these libpq options, which asyncpg would send to the server.
        if name not in ("channel_binding", "connect_timeout")
    ]
    if dict(options).get("sslmode", "prefer") not in _SSL_MODES:
        raise SetupError(f"The database URL's sslmode must be one of: {', '.join(_SSL_MODES)}.")
    return f"postgresql://{address}?{urlencode(options)}"


async def set_up(connection: PooledConnection) -> None:
    connection.spaces_touched = set()
    await connection.set_type_codec(
        "jsonb",
        schema="pg_catalog",
        format="binary",
        encoder=_encode_json,
        decoder=lambda data: from_json(data[1:]),
    )
    # Before the first migration there is no such type yet.
    if schema := await connection.fetchval(_VECTOR_SCHEMA):
        await register_vector(connection, schema=schema)


def _encode_json(value: Any) -> bytes:
    """A string is taken to be JSON already, which is how pgqueuer sends its own."""
    return _JSONB_VERSION + (value.encode() if isinstance(value, str) else to_json(value))
