"""The system user that PostgreSQL runs as: ourselves, unless we are root, which it refuses."""

import os
import pwd
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from app.kit.errors import SetupError
from app.kit.paths import is_root

UNPRIVILEGED_USERS = ("offhours", "postgres", "nobody")

# Nothing is inherited: neither the host's locale, zone and PG* variables, nor our API keys.
ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def for_new_cluster(cls) -> Self:
        if not is_root():
            return cls(os.geteuid(), os.getegid())
        for name in UNPRIVILEGED_USERS:
            with suppress(KeyError):
                user = pwd.getpwnam(name)
                return cls(user.pw_uid, user.pw_gid)
        raise SetupError("PostgreSQL does not run as root. Add a user: useradd --system offhours")

    @classmethod
    def for_cluster(cls, folder: Path) -> Self:
        """The owner of the cluster in the folder, or the one a new cluster there would get."""
        default = cls.for_new_cluster()
        if not folder.exists():
            return default
        status = folder.stat()
        if status.st_uid == default.uid:
            return default
        if is_root() and status.st_uid != 0:
            return cls(status.st_uid, status.st_gid)
        raise SetupError(
            f"PostgreSQL cannot use {folder}, which belongs to user {status.st_uid}. Set another "
            f"OFFHOURS_DATA_DIR, or run: chown -R {default.uid}:{default.gid} '{folder}'"
        )

    def process_options(self) -> dict[str, Any]:
        """Arguments that make `subprocess` start a program as this user."""
        options = {"env": ENVIRONMENT, "cwd": "/"}
        if is_root():
            return {**options, "user": self.uid, "group": self.gid, "extra_groups": []}
        return options

    def run(
        self, *command: str | Path, stdin: str = "", pass_fds: Sequence[int] = ()
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            pass_fds=pass_fds,
            **self.process_options(),
        )

    def can_enter(self, folder: Path) -> bool:
        return self.run("test", "-x", folder).returncode == 0

    def make_private_folder(self, folder: Path) -> None:
        folder.mkdir(mode=0o700)
        if is_root():
            os.chown(folder, self.uid, self.gid, follow_symlinks=False)

    @contextmanager
    def path_into(self, folder: Path) -> Iterator[tuple[Path, list[int]]]:
        """A path by which this user reaches its folder, and the descriptors that the path needs.

        Root may keep its data below a folder that is closed to others. On Linux a child can be
        handed the inner folder already open, so the outer one stays closed.
        """
        if self.can_enter(folder):
            yield folder, []
            return
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            handle = Path(f"/proc/self/fd/{descriptor}")
            if not handle.exists():
                raise SetupError(
                    f"PostgreSQL runs as user {self.uid}, who cannot enter {folder}. "
                    "Set OFFHOURS_DATA_DIR to a folder whose parents every user can enter."
                )
            yield handle, [descriptor]
        finally:
            os.close(descriptor)
