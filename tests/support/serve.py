"""`offhours serve` on a movable clock: python -m tests.support.serve FILE PORT [--demo]

Wall time moves with it, unless STORY_TIME_ONLY is set.
"""

import mmap
import os
import struct
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

_OFFSET, _STOPPED_AT = 0, 1


class MovableClock:
    """Real time plus an offset, which processes share through a file."""

    def __init__(self, path):
        self.path = Path(path)
        if not self.path.exists():
            self.path.write_bytes(struct.pack("dd", 0, 0))
        with self.path.open("r+b") as file:
            self._shared = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")

    def now(self):
        real = self._shared[_STOPPED_AT] or time.time()
        return datetime.fromtimestamp(real + self._shared[_OFFSET], UTC)

    def set(self, moment):
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        self._shared[_OFFSET] += (moment - self.now()).total_seconds()

    def advance(self, **duration):
        self._shared[_OFFSET] += timedelta(**duration).total_seconds()

    @contextmanager
    def stopped(self):
        """Only the test moves it inside the block, however slow the machine is."""
        self._shared[_STOPPED_AT] = time.time()
        try:
            yield
        finally:
            self._shared[_OFFSET] -= time.time() - self._shared[_STOPPED_AT]
            self._shared[_STOPPED_AT] = 0

    @contextmanager
    def put_back(self):
        """Undoes every move that was made inside the block."""
        offset = self._shared[_OFFSET]
        try:
            yield self
        finally:
            self._shared[_OFFSET] = offset


if __name__ == "__main__":
    from app.commands import server, welcome
    from app.config import load_config
    from app.kit.clock import Clocks, SystemClock
    from app.kit.logs import configure_logs
    from tests.support.preloaded import create_app_with_built_routes

    config = load_config()
    configure_logs(config.log_level)
    clock, port = MovableClock(sys.argv[1]), int(sys.argv[2])
    wall_clock = SystemClock() if os.environ.get("STORY_TIME_ONLY") else clock
    greet = welcome.greeter(config, demo="--demo" in sys.argv)
    server.serve(
        config, "127.0.0.1", port, greet, create_app_with_built_routes, Clocks(clock, wall_clock)
    )
