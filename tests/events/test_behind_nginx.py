"""In a file of its own, so that other tests run while it idles."""

import os
import shutil
import socket
import subprocess
import time
from types import SimpleNamespace

import httpx
import pytest

from tests.support.servers import eventually

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
IDLE_SECONDS = 90

# Every proxy setting is the default: buffering is on, and 60 s of silence ends a response.
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass {upstream}; }}
    }}
}}
"""

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not NGINX, reason="nginx is not installed")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def proxy(server, tmp_path):
    port, config = free_port(), tmp_path / "nginx.conf"
    config.write_text(CONFIG.format(port=port, upstream=server.url))
    with (
        subprocess.Popen([NGINX, "-p", f"{tmp_path}{os.sep}", "-c", config]) as nginx,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=70, trust_env=False) as http,
    ):
        try:
            # nginx writes this file once it listens.
            eventually(lambda: nginx.poll() is not None or (tmp_path / "nginx.pid").exists())
            assert nginx.poll() is None
            yield SimpleNamespace(http=http)
        finally:
            nginx.terminate()


def test_an_idle_stream_survives_and_resumes_with_no_gap(chat, proxy):
    chat = chat.via(proxy)
    with chat.stream() as stream, proxy.http.stream("GET", f"{chat.path}/stream") as raw:
        ready = stream.next()
        idle_until, heartbeats = time.monotonic() + IDLE_SECONDS, 0
        for line in raw.iter_lines():
            heartbeats += line.startswith(":")
            if time.monotonic() >= idle_until:
                break
        chat.send("still there?")
        before = stream.until("turn.completed")

    chat.ask("you missed this")
    with chat.stream(headers={"Last-Event-ID": str(before[-1]["id"])}) as stream:
        _ready, *missed = stream.until("turn.completed")

    assert heartbeats >= 5
    assert missed[0]["data"]["text"] == "you missed this"
    assert before + missed == chat.all("/events", after=ready["id"])
