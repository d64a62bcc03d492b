"""Running Node and a bundler, and serving what it built."""

import json
import subprocess
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support.db.postgres import cache_dir
from tests.support.servers import ROOT, clean_environment

BIN = ROOT / "node_modules/.bin"


def run(*command, cwd=ROOT, typed=None, check=True):
    environment = clean_environment() | {"OFFHOURS_CACHE_DIR": str(cache_dir())}
    done = subprocess.run(
        command, cwd=cwd, env=environment, input=typed, capture_output=True, text=True
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def node(program, **given):
    """The program sees `given`, and what it returns comes back as JSON."""
    source = f"const given = {json.dumps(given)};\n"
    source += f"console.log(JSON.stringify(await (async () => {{{program}}})()));"
    # A file beside the packages, so that it can import them.
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", suffix=".mjs", dir=ROOT / "node_modules"
    ) as file:
        file.write(source)
        file.flush()
        return json.loads(run("node", file.name).stdout)


def bundle(source, target):
    run(BIN / "vite", "build", source, "--outDir", target, "--base", "./", "--logLevel", "error")


class Site:
    """Serves a folder of static files."""

    def __init__(self, folder):
        self.folder = folder
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        """Keeps the access log out of test output."""
