"""The service's processes, forked from one that has already done most of the work of a start."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


class Forked:
    """As much of `subprocess.Popen` as tests use, for `python -m MODULE ARGUMENTS`."""

    def __init__(self, command, folder, environment, log, error_log=None):
        logs = str(log), str(error_log or log)
        arguments = ([*map(str, command)], str(folder), environment, logs)
        self._process = _CONTEXT.Process(target=_run, args=arguments)
        self._process.start()
        self.pid = self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("the server", timeout)
        return self.returncode

    def send_signal(self, number):
        os.kill(self.pid, number)


def run_offhours(arguments, folder, environment):
    """Runs the `offhours` command to its end, and gives what `subprocess.run` would."""
    with tempfile.TemporaryDirectory() as outputs:
        logs = Path(outputs, "stdout"), Path(outputs, "stderr")
        process = Forked(["app", *arguments], folder, environment, *logs)
        try:
            status = process.wait()
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, status, *map(Path.read_text, logs))


def _run(command, folder, environment, logs):
    for stream, log in zip((sys.stdout, sys.stderr), logs, strict=True):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), stream.fileno())
        stream.reconfigure(line_buffering=True)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.chdir(folder)
    sys.path.insert(0, folder)
    sys.argv = command
    runpy.run_module(command[0], run_name="__main__")
