"""Server processes forked from one that has done the imports, which are most of a start's cost."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import time

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["app.server", "app.welcome", "app.adapters.openai.chat", "openai"])


class Forked:
    """As much of `subprocess.Popen` as tests use, for `python -m MODULE ARGUMENTS`."""

    def __init__(self, command, folder, environment, log):
        arguments = ([*map(str, command)], str(folder), environment, str(log))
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


def _run(command, folder, environment, log):
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
        stream.reconfigure(line_buffering=True)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.chdir(folder)
    sys.path.insert(0, folder)
    sys.argv = command
    runpy.run_module(command[0], run_name="__main__")
