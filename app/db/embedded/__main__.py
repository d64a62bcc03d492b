"""Make sure that PostgreSQL is installed, with apt or Homebrew as the last resort.

`make run` and `make test` call this. The service itself never changes the system's packages.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.db.embedded import conda
from app.db.embedded.account import Account
from app.db.embedded.cluster import Cluster
from app.db.embedded.programs import PostgresNotFoundError, obtain_programs
from app.kit.errors import SetupError
from app.kit.paths import default_cache_dir, default_data_dir


class DatabaseSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="OFFHOURS_", env_file=".env", env_ignore_empty=True, extra="ignore"
    )

    database_url: str | None = None
    data_dir: Path = Field(default_factory=default_data_dir)
    cache_dir: Path = Field(default_factory=default_cache_dir)


def ensure_installed(cache_dir: Path, account: Account, major: int | None) -> None:
    try:
        obtain_programs(cache_dir, account, major)
    except PostgresNotFoundError as missing:
        # A download that failed is no reason to change the system.
        if missing.command is None or conda.find_tool():
            raise
        print(f"Installing PostgreSQL and pgvector:\n\n    {missing.command}\n", file=sys.stderr)
        subprocess.run(missing.command, shell=True)
        obtain_programs(cache_dir, account, major)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m app.db.embedded", description=__doc__)
    parser.add_argument("purpose", choices=["run", "test"], nargs="?", default="run")
    purpose = parser.parse_args().purpose
    settings = DatabaseSettings()
    cache_dir = settings.cache_dir.expanduser().resolve()
    cluster = Cluster(settings.data_dir.expanduser())
    try:
        if purpose == "test":  # The embedded cluster is itself under test, whatever the settings.
            ensure_installed(cache_dir, Account.for_new_cluster(), major=None)
        elif settings.database_url is None:
            ensure_installed(cache_dir, Account.for_cluster(cluster.folder), cluster.major())
    except (SetupError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
