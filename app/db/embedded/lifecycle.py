"""Share one cluster between processes: the first to come starts it, the last to leave stops it."""

from contextlib import ExitStack
from pathlib import Path

import structlog

from app.db.embedded.account import Account
from app.db.embedded.cluster import Cluster
from app.db.embedded.locks import is_locked, lock
from app.db.embedded.programs import obtain_programs
from app.db.embedded.server import Server
from app.kit.errors import SetupError

log = structlog.get_logger()


class EmbeddedPostgres:
    """One process's use of the cluster in a data folder. Every method blocks.

    Processes take turns at starting and stopping through the `control` lock, and each holds a
    share of the `users` lock in between.
    """

    def __init__(self, data_dir: Path, cache_dir: Path) -> None:
        self._cluster = Cluster(data_dir.resolve())
        self._cache_dir = cache_dir.resolve()
        self._membership = ExitStack()
        self._server: Server | None = None

    def start(self) -> str:
        """Install, create, start or adopt, as needed. Returns a libpq URL."""
        try:
            self._cluster.data_dir.mkdir(parents=True, exist_ok=True)
            with lock(self._cluster.lock_file("control")) as control:
                server = self._server = self._prepare(control.fileno())
                self._membership.enter_context(lock(self._cluster.lock_file("users"), shared=True))
                server.start_or_adopt()
        except OSError as error:
            self.stop()
            raise SetupError(
                f"Could not set up the embedded database: {error}. "
                "Check OFFHOURS_DATA_DIR and OFFHOURS_CACHE_DIR."
            ) from error
        except BaseException:
            self.stop()  # Ctrl-C during a start must not leave a server behind.
            raise
        return server.url

    def stop(self) -> None:
        """Leave the cluster, and stop it unless another process is using it."""
        server, self._server = self._server, None
        if server is None:
            return
        with lock(self._cluster.lock_file("control")):
            self._membership.close()
            if not is_locked(self._cluster.lock_file("users")):
                server.stop()

    def restart_if_stopped(self) -> None:
        """Its address stays the same."""
        if self._server is None or is_locked(self._cluster.lock_file("running")):
            return
        log.warning("The embedded database stopped, and is being restarted")
        try:
            with lock(self._cluster.lock_file("control")):
                self._server.start_or_adopt()
        except (SetupError, OSError) as error:
            log.error("The embedded database did not restart", cause=str(error))

    def __enter__(self) -> str:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _prepare(self, lock_descriptor: int) -> Server:
        account = Account.for_cluster(self._cluster.folder)
        major = self._cluster.major()
        installation = obtain_programs(self._cache_dir, account, major)
        if major is None:
            self._cluster.create(installation, account, lock_descriptor)
        return Server(self._cluster, installation, account)
