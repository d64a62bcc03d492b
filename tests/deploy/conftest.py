import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from app.db.embedded.account import Account
from tests.support.servers import eventually

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
_CERTIFY = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    " -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem"
)


class Pooler:
    """A real PgBouncer on loopback, with TLS, in front of the test's database."""

    def __init__(self, folder, database_url, running):
        self._folder, self._url, self._running = folder, urlsplit(database_url), running
        self._as_its_user = Account.for_new_cluster().process_options() | {"cwd": folder}
        subprocess.run(_CERTIFY.split(), check=True, capture_output=True, **self._as_its_user)
        self.certificate = folder / "cert.pem"
        version = re.search(r"(\d+)\.(\d+)", subprocess.check_output([PGBOUNCER, "-V"], text=True))
        self.can_keep_statements = (int(version[1]), int(version[2])) >= (1, 21)

    def start(self, **settings):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        url = self._url
        target = {"host": url.hostname, "port": url.port, "user": url.username}
        target |= {"password": url.password, "dbname": url.path[1:], **dict(parse_qsl(url.query))}
        settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
        settings |= {"auth_type": "any", "logfile": "log", "client_tls_sslmode": "allow"}
        settings |= {"client_tls_key_file": "key.pem", "client_tls_cert_file": "cert.pem"}
        lines = [
            "[databases]",
            "pooled = " + " ".join(f"{name}={value}" for name, value in target.items() if value),
            "[pgbouncer]",
            *(f"{name} = {value}" for name, value in settings.items()),
        ]
        (self._folder / "pgbouncer.ini").write_text("\n".join(lines))
        process = subprocess.Popen([PGBOUNCER, "-q", "pgbouncer.ini"], **self._as_its_user)
        self._running.enter_context(process)
        self._running.callback(process.kill)
        log = self._folder / "log"
        eventually(lambda: log.exists() and "process up" in log.read_text())
        return f"postgresql://{url.username}@localhost:{port}/pooled"


@pytest.fixture
def pooler(database_url):
    if not PGBOUNCER:
        assert not os.environ.get("CI"), "PgBouncer is not installed."
        pytest.skip("PgBouncer is not installed.")
    with ExitStack() as running:
        # PgBouncer does not run as root, and its user may not enter pytest's folders.
        outer = Path(running.enter_context(tempfile.TemporaryDirectory()))
        outer.chmod(0o711)
        Account.for_new_cluster().make_private_folder(outer / "pooler")
        yield Pooler(outer / "pooler", database_url, running)
