"""The shell command that installs PostgreSQL with pgvector on this system."""

import re
import shutil
import subprocess

from app.db.embedded.installation import PREFERRED_MAJOR, is_recent_pgvector
from app.kit.paths import is_root

# Debian 12 has no pgvector, and Ubuntu 24.04's is too old. Both ship a script that adds the
# PostgreSQL project's own repository, which has it for every major version.
ADD_POSTGRESQL_REPOSITORY = (
    "apt-get install -y postgresql-common ca-certificates gnupg",
    "sh /usr/share/postgresql-common/pgdg/apt.*.sh -y",
)


def install_command(major: int | None) -> str | None:
    """For that major version, or for any if it is None. None without Homebrew or apt."""
    if shutil.which("brew") and not is_root():
        return f"brew install postgresql@{major or PREFERRED_MAJOR} pgvector"
    if shutil.which("apt-get"):
        sudo = "" if is_root() else "sudo "
        return " && ".join(sudo + step for step in _apt_steps(major))
    return None


def _apt_steps(major: int | None) -> list[str]:
    offered = _majors_offered_by_apt()
    major = major or max(offered, default=PREFERRED_MAJOR)
    return [
        "apt-get update",
        *(() if major in offered else ADD_POSTGRESQL_REPOSITORY),
        f"apt-get install -y postgresql-{major} postgresql-{major}-pgvector",
    ]


def _majors_offered_by_apt() -> set[int]:
    listing = subprocess.run(
        ["apt-cache", "show", "^postgresql-[0-9]+-pgvector$"], capture_output=True, text=True
    ).stdout
    packages = re.findall(r"(?ms)^Package: postgresql-(\d+)-pgvector$.*?^Version: (\S+)", listing)
    return {int(major) for major, version in packages if is_recent_pgvector(version)}
