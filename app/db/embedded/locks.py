"""File locks. The kernel releases them however a process ends, so none is ever stale.

A child that is given the open file holds the lock too, until the last holder closes it.
"""

import fcntl
from pathlib import Path
from typing import BinaryIO


def lock(path: Path, *, shared: bool = False) -> BinaryIO:
    """Wait for the lock. Closing the returned file releases it."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
    except BaseException:
        file.close()
        raise
    return file


def is_locked(path: Path) -> bool:
    with path.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False
