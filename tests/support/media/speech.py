"""A real voice, for slow tests: give a persona `"voice": {"speech": VOICE}`."""

import re
import subprocess
import sys
from contextlib import contextmanager

from tests.support.servers import ROOT, clean_environment, eventually

VOICE = "en_US-ljspeech-medium"


@contextmanager
def speech_server(folder):
    """Runs the example in a process of its own, and gives the settings that point at it."""
    command = [sys.executable, ROOT / "examples/speech_server.py", VOICE, "--port=0", "--steady"]
    log = folder / "speech.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=clean_environment(), stdout=output, stderr=output)

    def listening():
        assert process.poll() is None, log.read_text()
        return re.search(r"running on (http://\S+) ", log.read_text())

    try:
        yield {"speech_base_url": f"{eventually(listening, 150)[1]}/v1", "speech_model": "piper"}
    finally:
        process.kill()
        process.wait()
