"""The PostgreSQL server process: start or adopt it, and stop it.

The server is handed a lock, which all of its processes inherit. So the lock is held exactly while
one of them lives, which a process id cannot tell: it may be a zombie's, or have been used again.
"""

import os
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from typing import IO
from urllib.parse import quote

from app.db.embedded import logs
from app.db.embedded.account import ENVIRONMENT, Account
from app.db.embedded.cluster import DATABASE, ROLE, Cluster
from app.db.embedded.installation import Installation
from app.db.embedded.locks import is_locked, lock
from app.db.embedded.sockets import PORT, SOCKET_NAME, claim_socket_folder, socket_folder
from app.kit.errors import SetupError

PATIENCE_SECONDS = 120  # Recovery after a crash can take a while.
POLL_SECONDS = 0.05

# Given on the command line, where no configuration file overrides them.
FIXED_SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_permissions": "0700",
    "timezone": "UTC",
    **logs.SETTINGS,
}


class Server:
    """The caller makes sure that only one process at a time starts or stops it."""

    def __init__(self, cluster: Cluster, installation: Installation, account: Account) -> None:
        self._folder = cluster.folder
        self._running_lock = cluster.lock_file("running")
        self._pid_file = cluster.folder / "postmaster.pid"
        self._socket_folder = socket_folder(cluster.folder)
        self._programs = installation.programs
        self._account = account

    @property
    def url(self) -> str:
        return f"postgresql://{ROLE}@/{DATABASE}?host={quote(str(self._socket_folder), safe='')}"

    def start_or_adopt(self) -> None:
        claim_socket_folder(self._socket_folder, self._account)
        if self._wait_until_ready():
            return
        self._clear_stale_files()
        logs.delete_old(self._folder)
        with tempfile.TemporaryFile() as output:
            self._launch(output)
            if not self._wait_until_ready():
                output.seek(0)
                reason = output.read().decode(errors="replace") + logs.last_lines(self._folder)
                raise SetupError(f"PostgreSQL did not start in {self._folder}:\n{reason}")

    def stop(self) -> None:
        if not self._is_running():
            return
        with suppress(ProcessLookupError, ValueError):  # It may be on its way out already.
            os.kill(int(self._launched_pid()), signal.SIGINT)  # A fast, clean shutdown.
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._is_running() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        if self._socket_folder != self._folder:
            with suppress(OSError):
                self._socket_folder.rmdir()

    def _launch(self, output: IO[bytes]) -> None:
        # The server works in its own folder, which it may be unable to reach by its full path.
        sockets = "." if self._socket_folder == self._folder else str(self._socket_folder)
        settings = {**FIXED_SETTINGS, "unix_socket_directories": sockets}
        options = [f"--{name}={value}" for name, value in settings.items()]
        with (
            lock(self._running_lock) as running,
            self._account.path_into(self._folder) as (path, descriptors),
        ):
            process = subprocess.Popen(
                [self._programs / "postgres", "-D", path, *options],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[running.fileno(), *descriptors],
                start_new_session=True,  # Ctrl-C is for the service, which has work to finish.
                **self._account.process_options(),
            )
            self._running_lock.write_text(str(process.pid))
        threading.Thread(target=process.wait, name="postgres-reaper", daemon=True).start()

    def _wait_until_ready(self) -> bool:
        """True once the server takes connections, False once none of its processes is left."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._is_running():
            if self._takes_connections():
                return True
            if time.monotonic() > deadline:
                raise SetupError(
                    f"PostgreSQL (process {self._launched_pid()}) is running in {self._folder} "
                    f"but takes no connections:\n{logs.last_lines(self._folder)}"
                )
            time.sleep(POLL_SECONDS)
        return False

    def _is_running(self) -> bool:
        return is_locked(self._running_lock)

    def _takes_connections(self) -> bool:
        probe = [str(self._programs / "pg_isready"), "--quiet", "--dbname", self.url]
        return subprocess.run(probe, env=ENVIRONMENT).returncode == 0

    def _launched_pid(self) -> str:
        return self._running_lock.read_text()

    def _clear_stale_files(self) -> None:
        """Only those of our own dead server: one that was started by hand may be alive."""
        for file in (self._pid_file, self._socket_folder / f"{SOCKET_NAME}.lock"):
            with suppress(FileNotFoundError):
                pid = file.read_bytes().partition(b"\n")[0].decode(errors="replace")
                if pid in ("", self._launched_pid()):
                    file.unlink()
