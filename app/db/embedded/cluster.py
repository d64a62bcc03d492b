"""The cluster's files: where they are, and making them."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from app.db.embedded.account import Account
from app.db.embedded.installation import Installation
from app.kit.errors import SetupError

ROLE = "offhours"
DATABASE = "offhours"

# Written once, so that an operator can change them.
TUNING = """
# Offhours
jit = off                         # Compiling costs more than these short queries do.
max_locks_per_transaction = 1024  # pg_dump locks every table of every persona.
random_page_cost = 1.1
log_checkpoints = off
"""
TUNING_SINCE_18 = "io_method = sync  # Handing a small read to a worker costs more than the read.\n"


@dataclass(frozen=True)
class Cluster:
    data_dir: Path

    @property
    def folder(self) -> Path:
        return self.data_dir / "postgres"

    def lock_file(self, name: str) -> Path:
        return self.data_dir / f"postgres.{name}.lock"

    def major(self) -> int | None:
        """The version of PostgreSQL that made the cluster, or None if there is no cluster yet."""
        version_file = self.folder / "PG_VERSION"
        if version_file.exists():
            return int(version_file.read_text().partition(".")[0])
        if self.folder.exists() and any(self.folder.iterdir()):
            raise SetupError(f"{self.folder} is not a PostgreSQL cluster. Move it out of the way.")
        return None

    def create(self, installation: Installation, account: Account, lock_descriptor: int) -> None:
        """Build the cluster aside and move it into place, so that it is whole or absent."""
        draft = self.data_dir / "postgres.draft"
        shutil.rmtree(draft, ignore_errors=True)
        account.make_private_folder(draft)

        with account.path_into(draft) as (path, descriptors):

            def run(*command: str | Path, stdin: str = "") -> None:
                # A program that outlives us holds the lock, and keeps the next start waiting.
                result = account.run(
                    *command, stdin=stdin, pass_fds=[*descriptors, lock_descriptor]
                )
                if result.returncode != 0:
                    raise SetupError(f"Could not create {self.folder}:\n{result.stderr.strip()}")

            initdb, postgres = installation.programs / "initdb", installation.programs / "postgres"
            # The socket's permissions are the authentication.
            access = [f"--username={ROLE}", "--auth-local=trust", "--auth-host=reject"]
            run(initdb, "-D", path, "--encoding=UTF8", "--locale=C", *access)
            tuning = TUNING + (TUNING_SINCE_18 if installation.major >= 18 else "")
            run("tee", "-a", path / "postgresql.conf", stdin=tuning)
            single_user = ["--single", "-D", str(path), "--exit_on_error=on", "postgres"]
            run(postgres, *single_user, stdin=f"CREATE DATABASE {DATABASE}\n")

        draft.rename(self.folder)
