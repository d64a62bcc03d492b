"""`offhours serve` on a movable clock: python -m tests.support.serve FILE PORT [--demo]

Wall time moves with it, unless STORY_TIME_ONLY is set.
"""

import mmap
import os
import struct
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path


class MovableClock:
    """Real time plus an offset, which processes share through a file."""

    def __init__(self, path):
        self.path = Path(path)
        if not self.path.exists():
            self.path.write_bytes(struct.pack("d", 0))
        with self.path.open("r+b") as file:
            self._offset = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self._offset[0])

    def set(self, moment):
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        self._offset[0] = (moment - datetime.now(UTC)).total_seconds()

    def advance(self, **duration):
        self._offset[0] += timedelta(**duration).total_seconds()

    def reset(self):
        self._offset[0] = 0


if __name__ == "__main__":
    from app import server, welcome
    from app.config import load_config
    from app.kit.clock import SystemClock
    from app.kit.logs import configure_logs
    from tests.support.preloaded import create_app_with_built_routes

    config = load_config()
    configure_logs(config.log_level)
    clock, port = MovableClock(sys.argv[1]), int(sys.argv[2])
    wall_clock = SystemClock() if os.environ.get("STORY_TIME_ONLY") else clock
    greet = welcome.greeter(config, demo="--demo" in sys.argv)
    server.serve(config, "127.0.0.1", port, clock, greet, wall_clock, create_app_with_built_routes)
