import os
import subprocess
import sys

import pytest
import yaml

from app.config import Config
from tests.support.servers import ROOT


def test_compose_passes_on_every_setting():
    service = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["offhours"]
    names = {
        field.validation_alias or f"OFFHOURS_{name.upper()}"
        for name, field in Config.model_fields.items()
    }
    assert names - set(service["environment"]) == {"OFFHOURS_DIRECT_DATABASE_URL"}
    assert "host.docker.internal:host-gateway" in service["extra_hosts"]


@pytest.mark.parametrize(
    ("disguise", "message"),
    [
        ("import sys; sys.version_info = (3, 15, 0)", "needs Python 3.11 to 3.14"),
        (
            "import platform as p; p.system = lambda: 'Darwin'; p.machine = lambda: 'x86_64'",
            "no build for an Intel Mac",
        ),
    ],
)
def test_a_python_that_cannot_work_gets_a_plain_message(tmp_path, disguise, message):
    (tmp_path / "sitecustomize.py").write_text(disguise)
    result = subprocess.run(
        ["sh", ROOT / "scripts" / "make-venv.sh"],
        cwd=tmp_path,
        env=os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert message in result.stderr
    assert not (tmp_path / ".venv").exists()
