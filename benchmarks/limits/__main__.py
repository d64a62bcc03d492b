"""python -m benchmarks.limits [WORD]: do the largest inputs stall the server, or scale badly?"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.limits import archive, exports  # noqa: F401 (they add their cases)
from benchmarks.limits.cases import CASES, Case, P
from benchmarks.limits.probe import probing
from benchmarks.processes import megabytes
from tests.support.db.postgres import postgres_server, temporary_database
from tests.support.script import Script
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Server, scripted

_LONGEST_WAIT_MS = 250
_MOST_GROWTH = 12
_QUICK_SECONDS = 2
_PATIENCE_SECONDS = 1800


class Run(NamedTuple):
    seconds: float
    longest_wait_ms: float
    peak_megabytes: float


def main() -> int:
    holds = True
    print(
        "| Input | Longest wait | A tenth | The whole | Times | More memory |\n" + "|---" * 6 + "|"
    )
    with postgres_server() as postgres, ScriptedModel() as model:
        for name, case in CASES.items():
            if all(word.lower() in name.lower() for word in sys.argv[1:]):
                Script(model)
                with _server(postgres, model) as server:
                    holds &= _measure(server, name, case)
                model.embedding_calls.clear()
    return 0 if holds else 1


def _measure(server: Server, name: str, case: Case) -> bool:
    _run(server, case, 0.01)  # Warms it up.
    at_rest = megabytes(server.process.pid)
    tenth, whole = (_runs(server, case, share) for share in (0.1, 1))
    short, long = (statistics.median(run.seconds for run in runs) for runs in (tenth, whole))
    wait = max(run.longest_wait_ms for run in tenth + whole)
    memory = max(run.peak_megabytes for run in tenth + whole) - at_rest
    holds = wait <= _LONGEST_WAIT_MS and long / short <= _MOST_GROWTH
    holds &= memory < case.most_megabytes
    cells = f"{wait:.0f} ms | {short:.2f} s | {long:.2f} s | {long / short:.1f} | {memory:.0f} MB"
    print(f"| {name} | {cells} |{'' if holds else ' MISSED'}", flush=True)
    return holds


def _runs(server: Server, case: Case, share: float) -> list[Run]:
    first = _run(server, case, share)
    return [
        first,
        *(_run(server, case, share) for _ in range(2 * (first.seconds < _QUICK_SECONDS))),
    ]


def _run(server: Server, case: Case, share: float) -> Run:
    requests, pid = case.build(server, share), server.process.pid
    with probing(server.port, case.bystander) as longest_wait:
        started = time.perf_counter()
        for method, path, body in requests:
            headers = {"content-type": "application/json"}
            with server.http.stream(method, path, content=body, headers=headers) as response:
                assert response.is_success, f"{path}: {response.read()[:300]!r}"
                assert response.status_code != 202 or "wait=300" not in path, f"{path}: unfinished"
                for _ in response.iter_raw():
                    pass
        seconds = time.perf_counter() - started
    run = Run(seconds, longest_wait.value * 1000, megabytes(pid, "VmHWM"))
    server.http.delete(P)
    return run


@contextmanager
def _server(postgres: str, model: ScriptedModel) -> Iterator[Server]:
    with temporary_database(postgres) as url, tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), database_url=url, **scripted(model))
        try:
            server.start().http.timeout = _PATIENCE_SECONDS
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    sys.exit(main())
