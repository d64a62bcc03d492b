"""Finding or installing PostgreSQL, on a machine made of small shell scripts."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from app.db.embedded import EmbeddedPostgres, installation
from app.db.embedded.account import Account
from app.db.embedded.programs import obtain_programs
from app.db.embedded.system_packages import install_command
from app.kit.errors import SetupError

COPY = shutil.which("cp")


@pytest.fixture
def machine(monkeypatch: pytest.MonkeyPatch) -> Iterator[Path]:
    """A folder whose `bin` holds the only programs that can be found."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        folder.chmod(0o755)  # Under root, PostgreSQL's user must see it too.
        monkeypatch.setenv("PATH", str(folder / "bin"))
        monkeypatch.delenv("MAMBA_EXE", raising=False)
        monkeypatch.delenv("CONDA_EXE", raising=False)
        monkeypatch.setattr(installation, "PACKAGE_FOLDERS", ())
        yield folder


def add_program(prefix: Path, name: str, script: str = "") -> None:
    program = prefix / "bin" / name
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)


def add_postgres(prefix: Path, version: str, pgvector: str | None) -> None:
    add_program(prefix, "postgres", f"echo 'postgres (PostgreSQL) {version}'")
    add_program(prefix, "pg_config", f"echo {prefix}")
    if pgvector:
        (prefix / "extension").mkdir()
        (prefix / "extension/vector.control").write_text(f"default_version = '{pgvector}'\n")


def obtain(machine: Path) -> installation.Installation:
    return obtain_programs(machine / "cache", Account.for_new_cluster(), major=None)


def test_an_installed_postgres_is_preferred(machine):
    add_postgres(machine, "16.4 (Debian 16.4-1)", pgvector="0.10.0")
    add_program(machine, "micromamba", "exit 1")

    assert obtain(machine) == installation.Installation(machine / "bin", 16)


@pytest.mark.parametrize(
    ("version", "pgvector"), [("16.4", None), ("16.4", "0.6.0"), ("13.9", "0.8.0")]
)
def test_an_unfit_postgres_is_passed_over(machine, version, pgvector):
    add_postgres(machine, version, pgvector)

    with pytest.raises(SetupError, match="not found"):
        obtain(machine)


def test_with_no_postgres_the_error_gives_the_install_command(machine):
    add_program(machine, "apt-get")
    add_program(machine, "apt-cache")

    with pytest.raises(SetupError, match="apt-get install -y postgresql-18 postgresql-18-pgvector"):
        EmbeddedPostgres(machine / "data", machine / "cache").start()


def test_a_cluster_keeps_its_major_version(machine):
    add_postgres(machine, "17.2", pgvector="0.8.0")
    (machine / "data").mkdir()
    Account.for_new_cluster().make_private_folder(machine / "data/postgres")
    (machine / "data/postgres/PG_VERSION").write_text("15\n")

    with pytest.raises(SetupError, match="needs PostgreSQL 15"):
        EmbeddedPostgres(machine / "data", machine / "cache").start()


@pytest.mark.parametrize(
    ("pgvector", "major", "adds_repository"), [("0.8.0-1", 17, False), ("0.6.0-1", 18, True)]
)
def test_a_repository_is_added_only_if_apt_lacks_pgvector(
    machine, pgvector, major, adds_repository
):
    listing = f"Package: postgresql-17-pgvector\nSource: pgvector\nVersion: {pgvector}"
    add_program(machine, "apt-get")
    add_program(machine, "apt-cache", f"echo '{listing}'")

    command = install_command(major=None)

    assert command.endswith(f"postgresql-{major}-pgvector")
    assert ("pgdg" in command) == adds_repository


def test_an_interrupted_install_is_done_again_and_then_kept(machine):
    add_postgres(machine / "package", "18.1", pgvector="0.8.1")
    unpack = f'{COPY} -R {machine}/package "$4"'

    add_program(machine, "micromamba", f'{unpack}; : > "$4/partial"; exit 130')
    with pytest.raises(SetupError):
        obtain(machine)

    add_program(machine, "micromamba", unpack)
    installed = obtain(machine)
    assert not (installed.programs.parent / "partial").exists()

    (machine / "bin/micromamba").unlink()
    assert obtain(machine) == installed
