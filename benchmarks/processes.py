"""A bare application to compare with, and what a process uses. Linux only."""

import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.servers import ROOT


@contextmanager
def serve_factory(factory: str) -> Iterator[int]:
    """Run `module:function` on uvicorn, and give its port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        command = [sys.executable, "-m", "uvicorn", factory, "--factory"]
        command += ["--fd", str(listener.fileno()), "--log-level=error", "--no-server-header"]
        with subprocess.Popen(command, cwd=ROOT, pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()[1]
            finally:
                process.kill()


def megabytes(pid: int, measure: str = "VmRSS") -> float:
    report = Path(f"/proc/{pid}", "smaps_rollup" if measure == "Pss" else "status").read_text()
    found = re.search(rf"{measure}:\s+(\d+)", report)
    return int(found[1]) / 1024 if found else 0


def cpu_seconds(pid: int) -> float:
    """With that of its children, living or dead."""
    ticks = 0
    for one in (pid, *children_of(pid)):
        with suppress(FileNotFoundError, ProcessLookupError):
            ticks += sum(map(int, _status(one)[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def children_of(pid: int) -> list[int]:
    return [*map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def parent_of(pid: int) -> int:
    return int(_status(pid)[1])


def _status(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
