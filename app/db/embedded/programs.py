"""Get PostgreSQL's programs: installed ones, else conda-forge's, else say how to install them."""

import subprocess
import sys
from pathlib import Path

from app.db.embedded import conda
from app.db.embedded.account import Account
from app.db.embedded.installation import (
    OLDEST_MAJOR,
    PREFERRED_MAJOR,
    Installation,
    find_installed,
)
from app.db.embedded.system_packages import install_command
from app.kit.errors import SetupError


class PostgresNotFoundError(SetupError):
    def __init__(self, major: int | None) -> None:
        self.command = install_command(major)
        if major:
            problem = f"The existing database needs PostgreSQL {major}, the version that made it,"
        else:
            problem = f"Offhours needs PostgreSQL {OLDEST_MAJOR} or later"
        if self.command:
            remedy = f"Install them with:\n\n    {self.command}\n\nOr put micromamba on PATH"
        else:
            remedy = "Put them on PATH, or micromamba, which Offhours then uses to install them"
        super().__init__(
            f"{problem} with pgvector 0.7 or later, and they were not found. {remedy}. "
            "To use another server, set OFFHOURS_DATABASE_URL."
        )


def obtain_programs(cache_dir: Path, account: Account, major: int | None) -> Installation:
    """Of the major version that a cluster already has, or of any if it is None."""
    installation = find_installed(account, major) or conda.find_or_install(
        cache_dir, account, major or PREFERRED_MAJOR
    )
    if installation is None:
        raise PostgresNotFoundError(major)
    return installation


def ensure_installed(cache_dir: Path, account: Account, major: int | None) -> None:
    """With apt or Homebrew as the last resort, which the service itself never runs."""
    try:
        obtain_programs(cache_dir, account, major)
    except PostgresNotFoundError as missing:
        # A download that failed is no reason to change the system.
        if missing.command is None or conda.find_tool():
            raise
        print(f"Installing PostgreSQL and pgvector:\n\n    {missing.command}\n", file=sys.stderr)
        subprocess.run(missing.command, shell=True)
        obtain_programs(cache_dir, account, major)
