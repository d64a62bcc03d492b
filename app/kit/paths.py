"""Where Offhours keeps its files when no setting says otherwise.

Root gets the system's folders: PostgreSQL then runs as another user, who cannot enter root's home.
"""

import os
from pathlib import Path

import platformdirs


def default_data_dir() -> Path:
    """The folder for what cannot be made again, such as the embedded database."""
    if is_root():
        return Path("/var/lib/offhours")
    return platformdirs.user_data_path("offhours", appauthor=False)


def default_cache_dir() -> Path:
    """The folder for downloads, which is safe to delete while the service is stopped."""
    if is_root():
        return Path("/var/cache/offhours")
    return platformdirs.user_cache_path("offhours", appauthor=False)


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0
