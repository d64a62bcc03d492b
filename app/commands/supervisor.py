"""`--processes N`: one parent holds the port, the database and the local model for its children."""

import multiprocessing
import os
import signal
import socket
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import Semaphore

import structlog
from prometheus_client import multiprocess

from app.adapters.endpoint import Endpoint
from app.commands import server, welcome
from app.config import Config
from app.kit.clock import REAL_TIME
from app.kit.errors import SetupError
from app.kit.logs import configure_logs
from app.kit.metrics import SHARED_FOLDER
from app.runtime import Runtime
from app.wiring.backends import load_backends, start_chat, start_database

log = structlog.get_logger()

# A fork would copy the threads that watch the database and the model.
_SPAWN = multiprocessing.get_context("spawn")
_PAUSE_SECONDS = 1
_STOP_SECONDS = 25


@dataclass(frozen=True)
class _Child:
    config: Config
    listener: socket.socket
    database_url: str
    chat: Endpoint
    ready: Semaphore
    """Released once by each child, when it takes requests."""

    def start(self, *, greets: bool = False, demo: bool = False) -> BaseProcess:
        (process := _SPAWN.Process(target=self._run, args=(greets, demo))).start()
        return process

    def _run(self, greets: bool, demo: bool) -> None:
        async def on_ready(runtime: Runtime, url: str) -> None:
            self.ready.release()
            if greets:
                await welcome.greeter(self.config, demo=demo)(runtime, url)

        configure_logs(self.config.log_level)
        server.stop_on_sigterm()
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        try:
            with suppress(KeyboardInterrupt):
                backends = load_backends(self.config, self.database_url, self.chat)
                server.serve_on(self.listener, self.config, backends, REAL_TIME, on_ready)
        except SetupError as error:
            log.error("A server process could not start", cause=str(error))
            raise SystemExit(1) from None


def serve(config: Config, host: str, port: int, count: int, *, demo: bool) -> None:
    server.stop_on_sigterm()
    with (
        server.listen(config, host, port) as listener,
        start_database(config) as database_url,
        start_chat(config) as chat,
        tempfile.TemporaryDirectory(prefix="offhours-metrics-") as metrics_folder,
    ):
        os.environ[SHARED_FOLDER] = metrics_folder
        child = _Child(config, listener, database_url, chat, _SPAWN.Semaphore(0))
        processes: list[BaseProcess] = []
        try:
            # The last one starts when the others are up, so that its greeting speaks for all.
            processes += (child.start() for _ in range(count - 1))
            _wait_until_ready(child, processes, count - 1)
            processes.append(child.start(greets=True, demo=demo))
            _wait_until_ready(child, processes, 1)
            _keep_replacing(child, processes)
        except KeyboardInterrupt:
            pass
        finally:
            _stop(processes)


def _wait_until_ready(child: _Child, processes: list[BaseProcess], count: int) -> None:
    while count:
        if child.ready.acquire(timeout=0.1):
            count -= 1
        elif not all(process.is_alive() for process in processes):
            raise SetupError("A server process stopped while it was starting.")


def _keep_replacing(child: _Child, processes: list[BaseProcess]) -> None:
    while True:
        wait([process.sentinel for process in processes])
        # One that cannot start, as when the database is away, must not spin.
        time.sleep(_PAUSE_SECONDS)
        for place, process in enumerate(processes):
            if not process.is_alive():
                log.warning("process.replaced", pid=process.pid, status=process.exitcode)
                multiprocess.mark_process_dead(process.pid)  # type: ignore[no-untyped-call]
                processes[place] = child.start()


def _stop(processes: list[BaseProcess]) -> None:
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.SIG_IGN)
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()


def _stop_with_parent() -> None:
    """An orphan would keep the port from the next start."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
