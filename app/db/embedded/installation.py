"""Find a PostgreSQL that has pgvector, among those already on this machine."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from app.db.embedded.account import Account

OLDEST_MAJOR = 14
PREFERRED_MAJOR = 18
OLDEST_PGVECTOR = (0, 7)  # The first with halfvec.

# Debian and Homebrew keep the server's programs off PATH.
PACKAGE_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
)


@dataclass(frozen=True)
class Installation:
    programs: Path
    major: int


def find_installed(account: Account, major: int | None) -> Installation | None:
    """The first usable installation of that major version, or of any if it is None."""
    for folder in _program_folders():
        installation = inspect(folder, account)
        if installation and major in (None, installation.major):
            return installation
    return None


def inspect(folder: Path, account: Account) -> Installation | None:
    """The installation whose `postgres` is in the folder, if the account can use it."""
    try:
        programs = (folder / "postgres").resolve(strict=True).parent
        version = re.search(r"\) (\d+)", account.run(programs / "postgres", "--version").stdout)
        if version and int(version[1]) >= OLDEST_MAJOR and _has_pgvector(programs, account):
            return Installation(programs, int(version[1]))
    except OSError:
        pass  # Absent, incomplete, or closed to the account.
    return None


def is_recent_pgvector(version: str) -> bool:
    return tuple(map(int, re.findall(r"\d+", version)[:2])) >= OLDEST_PGVECTOR


def _program_folders() -> Iterator[Path]:
    yield from map(Path, os.get_exec_path())
    for pattern in PACKAGE_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _has_pgvector(programs: Path, account: Account) -> bool:
    if (programs / "pg_config").exists():
        shared = Path(account.run(programs / "pg_config", "--sharedir").stdout.strip())
    else:  # Fedora packages pg_config apart from the server.
        shared = programs.parent / "share" / "pgsql"
    control = (shared / "extension" / "vector.control").read_text(encoding="utf-8")
    version = re.search(r"default_version\s*=\s*'(.+)'", control)
    return version is not None and is_recent_pgvector(version[1])
