"""The server's log: a week of it, and never a user's words."""

import time
from pathlib import Path

SETTINGS = {
    # Failed statements are left out altogether, since an error's own text can quote a value.
    # In this setting "log" ranks above "error", and below "fatal".
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_parameter_max_length": "0",
    # A file for each day of the week, overwritten a week later.
    "logging_collector": "on",
    "log_directory": "log",
    "log_filename": "postgres-%a.log",
    "log_rotation_age": "1d",
    "log_rotation_size": "0",
    "log_truncate_on_rotation": "on",
}

KEPT_SECONDS = 6 * 24 * 3600
_FILES = "log/postgres-*.log"


def delete_old(cluster_folder: Path) -> None:
    """The server overwrites a file only if it is running at midnight."""
    for file in cluster_folder.glob(_FILES):
        if file.stat().st_mtime < time.time() - KEPT_SECONDS:
            file.unlink()


def last_lines(cluster_folder: Path) -> str:
    newest = max(cluster_folder.glob(_FILES), key=lambda file: file.stat().st_mtime, default=None)
    return "\n".join(newest.read_text(errors="replace").splitlines()[-10:]) if newest else ""
