"""Install conda-forge's PostgreSQL and pgvector in the cache folder, once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from app.db.embedded.account import Account
from app.db.embedded.installation import OLDEST_PGVECTOR, Installation, inspect
from app.db.embedded.locks import lock
from app.kit.paths import default_cache_dir, is_root

TOOLS = ("micromamba", "mamba", "conda")


def find_tool() -> str | None:
    # Where the tool is a shell function, only these variables say where its program is.
    names = (*TOOLS, os.environ.get("MAMBA_EXE"), os.environ.get("CONDA_EXE"))
    return next((path for name in names if name and (path := shutil.which(name))), None)


def find_or_install(cache_dir: Path, account: Account, major: int) -> Installation | None:
    """None if nothing is cached, and there is no tool to install with or it fails."""
    prefix = _reachable_cache(cache_dir, account) / f"postgresql-{major}"
    if cached := _finished_installation(prefix, account):
        return cached
    if tool := find_tool():
        with lock(prefix.with_suffix(".lock")) as installing:
            if not _finished_installation(prefix, account):
                _install(tool, prefix, major, installing.fileno())
    return _finished_installation(prefix, account)


def _reachable_cache(cache_dir: Path, account: Account) -> Path:
    """Programs in a folder that only root can enter are of no use to PostgreSQL's user."""
    _make_public_folder(cache_dir)
    if is_root() and not account.can_enter(cache_dir):
        cache_dir = default_cache_dir()
        _make_public_folder(cache_dir)
    return cache_dir


def _make_public_folder(folder: Path) -> None:
    """Whatever the umask. Folders that already exist keep their permissions."""
    if not folder.exists():
        _make_public_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        if is_root():
            folder.chmod(0o755)


def _finished_installation(prefix: Path, account: Account) -> Installation | None:
    return inspect(prefix / "bin", account) if (prefix / ".finished").exists() else None


def _install(tool: str, prefix: Path, major: int, lock_descriptor: int) -> None:
    print(f"Installing PostgreSQL {major} and pgvector in {prefix}, once.", file=sys.stderr)
    # An environment cannot be moved into place, so a marker tells a whole one from a partial one.
    shutil.rmtree(prefix, ignore_errors=True)
    channel = ["--override-channels", "--channel", "conda-forge"]
    packages = [f"postgresql={major}", "pgvector>={}.{}".format(*OLDEST_PGVECTOR)]
    result = subprocess.run(
        [tool, "create", "--yes", "--prefix", str(prefix), *channel, *packages],
        stdin=subprocess.DEVNULL,
        stdout=2,  # Progress belongs on standard error.
        umask=0o022,
        pass_fds=[lock_descriptor],  # An installer that outlives us keeps the next one waiting.
    )
    if result.returncode == 0:
        (prefix / ".finished").touch()
