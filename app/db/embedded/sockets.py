"""Where the cluster's Unix socket goes: always a folder that only its owner can enter."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from app.db.embedded.account import Account
from app.kit.errors import SetupError

PORT = 5432  # Only part of the socket's name: no TCP port is opened.
SOCKET_NAME = f".s.PGSQL.{PORT}"
LONGEST_SOCKET_PATH = 100  # The kernel's limit is 103 bytes on macOS, and 107 on Linux.


def socket_folder(cluster_folder: Path) -> Path:
    """The same at every start, so that running processes find a restarted server."""
    fits = len(os.fsencode(cluster_folder / SOCKET_NAME)) <= LONGEST_SOCKET_PATH
    # Drivers read commas and colons in a host as separators, however they are quoted.
    is_plain = re.fullmatch(r"[\w ./-]+", str(cluster_folder))
    if fits and is_plain:
        return cluster_folder
    digest = hashlib.sha256(os.fsencode(cluster_folder)).hexdigest()[:16]
    return Path("/tmp") / f"offhours-{digest}"  # TMPDIR may be long, or differ between processes.


def claim_socket_folder(folder: Path, account: Account) -> None:
    """Make the folder, or check that the one already there is ours alone."""
    with suppress(FileExistsError):
        account.make_private_folder(folder)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != account.uid or status.st_mode & 0o077:
        raise SetupError(
            f"{folder} holds the database's socket, so it must be a folder of user "
            f"{account.uid} with mode 700."
        )
