import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.module_server import module_server
from tests.support.servers import eventually


class Town:
    """The tests' MCP server, over stdio as `town` and over HTTP as `web`."""

    def __init__(self, folder):
        self.log, self.config = folder / "calls.log", folder / "mcp.json"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.arguments = [str(Path(__file__).with_name("town.py")), str(self.log)]
        servers = {
            "town": {"command": sys.executable, "args": self.arguments, "env": {"TOWN": 7}},
            "web": {"type": "http", "url": f"http://127.0.0.1:{self.port}/mcp"},
            "missing": {"command": str(folder / "no-such-program")},
            "off": {"command": "x", "disabled": True},
        }
        self.config.write_text(json.dumps({"mcpServers": servers}), "utf-8-sig")
        self.settings = {"mcp_config": self.config, "mcp_timeout_seconds": 60}

    @property
    def calls(self):
        return self.log.read_text().splitlines()

    @contextmanager
    def holding(self):
        """No call is answered until the block ends."""
        self.log.with_suffix(".hold").touch()
        try:
            yield
        finally:
            self.log.with_suffix(".hold").unlink()

    @contextmanager
    def on_http(self):
        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        command = [sys.executable, *self.arguments, str(self.port)]
        with subprocess.Popen(command) as process:
            try:
                eventually(is_listening)
                yield
            finally:
                process.kill()


@pytest.fixture(scope="module")
def module_town(tmp_path_factory):
    return Town(tmp_path_factory.mktemp("town"))


@pytest.fixture
def town(module_town):
    module_town.log.write_text("")
    return module_town


@pytest.fixture(scope="module")
def town_server(request, module_town):
    with module_server(request, small_models="tiny", **module_town.settings) as server:
        yield server


@pytest.fixture
def server(town_server, script, clock):
    yield town_server
    for path in ("/v1/rooms", "/v1/personas"):
        for one in town_server.http.get(path).json()["items"]:
            town_server.http.delete(f"{path}/{one['id']}")
