"""A real server of one version, on a clock that the benchmark moves."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.cost.billing import Encode
from benchmarks.cost.model import Actor
from tests.support.db.postgres import fetch_value, temporary_database
from tests.support.scripted_model import ScriptedModel
from tests.support.serve import MovableClock
from tests.support.servers import ROOT, Server, eventually

_FILES = ("app", "migrations", "tests/support")
_IS_IDLE = """
    SELECT NOT EXISTS (SELECT FROM offhours.conversations WHERE learn_at <= $1)
       AND NOT EXISTS (SELECT FROM offhours.pgqueuer WHERE execute_after <= now())
"""


@dataclass(frozen=True)
class Stage:
    server: Server
    clock: MovableClock
    actor: Actor

    def wait_until(self, moment: datetime) -> None:
        """All that falls due meanwhile is done by then."""
        self.clock.set(moment)
        url = self.server.settings["database_url"]
        eventually(lambda: fetch_value(url, _IS_IDLE, moment), 300)

    def wait(self, time: timedelta) -> None:
        self.wait_until(self.clock.now() + time)


@contextmanager
def open_stage(postgres: str, commit: str | None, encode: Encode) -> Iterator[Stage]:
    """With a `commit`, the server is that commit's: its folder comes first on its path."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if commit:
            files = subprocess.check_output(["git", "archive", commit, *_FILES], cwd=ROOT)
            subprocess.run(["tar", "x"], input=files, cwd=folder, check=True)
        clock = MovableClock(folder / "clock")
        actor = Actor(encode, clock.now)
        server = Server(
            folder,
            clock,
            is_forked=False,
            database_url=stack.enter_context(temporary_database(postgres)),
            OPENAI_BASE_URL=stack.enter_context(ScriptedModel(actor)).url,
            # These two only let the run go faster than a person types.
            messages_per_minute=10**6,
            sweep_seconds=0.1,
        )
        stack.callback(server.stop)
        yield Stage(server.start(600), clock, actor)
