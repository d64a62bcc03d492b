"""Real server processes."""

import os
import re
import ssl
import subprocess
import sys
import time
import weakref
from pathlib import Path

import httpx

from app.kit.clock import SystemClock
from tests.support.db.database import wait_until_settled
from tests.support.db.postgres import cache_dir
from tests.support.forking import Forked

ROOT = Path(__file__).parents[2]
# For tests that need only some real model.
TINY_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
# So that a test which moves the clock does not then wait for the server to notice.
QUICK_SWEEPS = {"sweep_seconds": 0.15}
# Loading the usual certificates takes longer than many tests do, and these servers speak no TLS.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def eventually(look, seconds=30):
    """Poll until `look` gives something true, and return that."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (found := look()):
        assert time.monotonic() < deadline, f"still {found!r} after {seconds} s"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)  # Each look takes CPU from the work that it waits for.
    return found


def clean_environment(**settings):
    """No key or endpoint of the developer's gets through, so no test reaches a hosted model."""
    kept = {
        k: v for k, v in os.environ.items() if not k.upper().startswith(("OPENAI_", "OFFHOURS_"))
    }
    given = {
        (name if name.isupper() else f"OFFHOURS_{name.upper()}"): str(value)
        for name, value in {"cache_dir": cache_dir(), **settings}.items()
        if value is not None
    }
    # A model's first download would otherwise draw a bar where tests expect no errors.
    return kept | given | {"PYTHONPATH": str(ROOT), "TQDM_DISABLE": "1"}


def scripted(model):
    """The disclosure is off, so that only the tests of it have to read past it."""
    endpoints = {"OPENAI_BASE_URL": model.url, "embedding_base_url": model.url}
    endpoints |= {"vision_model": "eyes", "transcription_model": "ears"}
    endpoints |= {"speech_base_url": model.url}
    return endpoints | {
        "retry_seconds": 0.01,
        "learn_after_seconds": 60,
        "ai_disclosure": False,
        "screening_model": False,
        "webhook_private_hosts": "127.0.0.1",
        "channel_private_hosts": "127.0.0.1",
    }


class Server:
    """Runs in a folder of its own, where there is no `.env`. Settings are named as in `Config`.

    With no clock it is `offhours serve` itself, in a new interpreter unless `is_forked`.
    """

    def __init__(self, folder, clock=None, arguments=(), is_forked=None, **settings):
        self._is_forked = clock is not None if is_forked is None else is_forked
        self.folder, self.clock, self.arguments, self.settings = folder, clock, arguments, settings
        self.port = 0
        self.process = None
        self._log = folder / "server.log"

    @property
    def log(self):
        return self._log.read_text()

    def start(self, seconds=60):
        environment = clean_environment(**self.settings)
        with self._log.open("a") as log:
            already = log.tell()
            command = ["app", "serve", "--port", str(self.port), *self.arguments]
            if self.clock:
                command = ["tests.support.serve", self.clock.path, self.port, *self.arguments]
            if self._is_forked:
                self.process = Forked(command, self.folder, environment, self._log)
            else:
                self.process = subprocess.Popen(
                    [sys.executable, "-m", *map(str, command)],
                    cwd=self.folder,
                    env=environment,
                    stdout=log,
                    stderr=log,
                )

        def listening():
            assert self.process.poll() is None, self.log
            return re.search(rb"listening on \S+:(\d+)\n", self._log.read_bytes()[already:])

        self.port = int(eventually(listening, seconds)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(
            base_url=self.url, timeout=320, trust_env=False, verify=_NO_CERTIFICATES
        )
        # Not when the process ends: a thread that is still reading from a socket that gets closed
        # may miss the server's goodbye, and wait on whichever file takes that number next.
        weakref.finalize(self, self.http.close)
        return self

    def now(self):
        return (self.clock or SystemClock()).now()

    def settle(self):
        """Returns once no job is queued, no turn is being planned and no alarm is due."""
        wait_until_settled(self.settings["database_url"], self.clock or SystemClock())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            finally:
                self.process.kill()

    def restart(self, **settings):
        self.stop()
        self.settings |= settings
        return self.start()
