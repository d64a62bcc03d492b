"""Database URLs, as providers hand them out."""

import os
import ssl
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import certifi

from app.kit.errors import SetupError

_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_SSL_SWITCH = {"true": "require", "1": "require", "false": "disable", "0": "disable"}
# These are for other drivers: libpq, Prisma and the like. asyncpg would send them to the server.
_NOT_OURS = (
    *("channel_binding", "connect_timeout", "fallback_application_name", "gssencmode"),
    *("keepalives", "keepalives_count", "keepalives_idle", "keepalives_interval"),
    *("load_balance_hosts", "require_auth", "sslcompression", "sslsni", "tcp_user_timeout"),
    *("connection_limit", "pgbouncer", "pool_timeout", "schema", "socket_timeout", "sslaccept"),
    *("prepared_statement_cache_size", "statement_cache_size", "supa", "uselibpqcompat"),
)


def to_dsn(url: str) -> str:
    """Any accepted spelling of a database URL, as asyncpg reads it."""
    scheme, _, rest = url.strip().partition("://")
    if scheme not in ("postgres", "postgresql", "postgresql+asyncpg"):
        raise SetupError("OFFHOURS_DATABASE_URL must start with postgres:// or postgresql://")
    address, _, query = rest.partition("?")
    options = {name: value for name, value in parse_qsl(query) if name not in _NOT_OURS}
    if switch := options.pop("ssl", "").lower():
        options.setdefault("sslmode", _SSL_SWITCH.get(switch, switch))
    if options.get("sslmode", "prefer") not in _SSL_MODES:
        raise SetupError(f"The database URL's sslmode must be one of: {', '.join(_SSL_MODES)}.")
    if _trusts_the_system(options):
        options.setdefault("sslmode", "verify-full")
        options["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    return f"postgresql://{address}?{urlencode(options)}"


def _trusts_the_system(options: dict[str, str]) -> bool:
    if named := options.get("sslrootcert") or os.environ.get("PGSSLROOTCERT"):
        return named == "system"
    return (
        options.get("sslmode") == "verify-full"
        and not (Path.home() / ".postgresql" / "root.crt").exists()
    )
