import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.servers import ROOT, clean_environment

UV = Path(sys.executable).with_name("uv")
HTTPX_NEEDS = {"anyio", "certifi", "h11", "httpcore", "idna", "sniffio", "typing-extensions"}


@pytest.mark.slow
def test_the_wheel_installs_and_runs_alone(tmp_path):
    environment = clean_environment()
    del environment["PYTHONPATH"]

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    python = tmp_path / "venv/bin/python"
    run(UV, "build", "--wheel", "--python", sys.executable, "-o", tmp_path, ROOT / "client")
    run(UV, "venv", "--python", sys.executable, "venv")
    run(UV, "pip", "install", "--python", python, *tmp_path.glob("*.whl"))

    packages = json.loads(run(UV, "pip", "list", "--python", python, "--format", "json"))
    names = {package["name"] for package in packages}
    assert names - HTTPX_NEEDS == {"offhours-client", "httpx", "httpx-sse"}
    where = run(python, "-c", "import offhours_client.npc; print(offhours_client.__file__)")
    assert Path(where.strip()).is_relative_to(tmp_path)
    assert "message a persona" in run(python.with_name("offhours-client"), "--help")
