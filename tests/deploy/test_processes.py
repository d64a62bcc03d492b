import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.api import Persona, refused
from tests.support.servers import Server, clean_environment, eventually, scripted

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")]


def children(server):
    listed = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text()
    commands = {int(pid): Path(f"/proc/{pid}/cmdline").read_text() for pid in listed.split()}
    return {pid for pid, command in commands.items() if "spawn_main" in command}


def completed(server):
    """On a new connection, which either process may take."""
    metrics = httpx.get(f"{server.url}/metrics", trust_env=False).text
    return float(re.search(r'offhours_turns_total\{outcome="completed"\} (\S+)', metrics)[1])


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_processes_share_a_port_and_a_cluster_and_the_dead_are_replaced(tmp_path, model, script):
    server = Server(tmp_path, arguments=["--processes", "2"], data_dir=tmp_path, **scripted(model))
    try:
        server.start(120)
        first, second = children(server)
        chat = Persona.create(server).chat()
        assert chat.ask("hi") == ["hello!"]

        for victim in (first, second):
            os.kill(victim, signal.SIGKILL)
            eventually(lambda: len(children(server) - {victim}) == 2)  # noqa: B023
        server.http = httpx.Client(base_url=server.url, timeout=90, trust_env=False)
        assert Persona.create(server).chat().ask("hi") == ["hello!"]
        assert chat.texts() == ["hi", "hello!"]
        eventually(lambda: {completed(server) for _ in range(10)} == {2})
    finally:
        server.stop()
    assert server.process.returncode == 0
    assert not is_listening(server.port)
    assert not (tmp_path / "postgres" / "postmaster.pid").exists()


def test_children_do_not_outlive_a_killed_parent(start_server):
    server = start_server(clock=None, processes=2)
    server.kill()
    eventually(lambda: not is_listening(server.port))


def test_a_worker_serves_metrics_and_health_and_nothing_else(database_url, model, tmp_path):
    environment = clean_environment(database_url=database_url, **scripted(model))
    command = [sys.executable, "-m", "app", "worker", "--port", "0"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
    ) as worker:
        try:
            url = next(line for line in worker.stdout if "listening on" in line).split()[-1]
            with httpx.Client(base_url=url, trust_env=False) as http:
                assert "offhours_bubble_lateness_seconds" in http.get("/metrics").text
                assert http.get("/healthz").status_code == 200
                refused(http.get("/v1/personas"), 404)
        finally:
            worker.terminate()
