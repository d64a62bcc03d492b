"""The processes that a run owns: PostgreSQL, two replicas and nginx."""

import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.chaos.guards import copy_without
from benchmarks.chaos.model import TIMEOUT_SECONDS, FaultyModel
from tests.support.db.citus import Node, citus_cluster, plain_node
from tests.support.receiver import Receiver
from tests.support.servers import Server, eventually, scripted

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")

# The short timeout gives up on requests that a replica may yet carry out, so clients repeat them.
_NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log;
events {{ worker_connections 1000; }}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    proxy_set_header Host $http_host;
    upstream replicas {{
        server 127.0.0.1:{0} max_fails=5 fail_timeout=3s;
        server 127.0.0.1:{1} max_fails=5 fail_timeout=3s;
    }}
    server {{
        listen 127.0.0.1:{port};
        location ~ /stream$ {{ proxy_pass http://replicas; }}
        location / {{ proxy_pass http://replicas; proxy_read_timeout 5s; }}
    }}
}}
"""


@dataclass(frozen=True)
class Stack:
    url: str
    replicas: list[Server]
    model: FaultyModel
    receiver: Receiver
    nodes: list[Node]
    """PostgreSQL alone, or Citus's coordinator and then its workers."""

    @property
    def database_url(self) -> str:
        return self.nodes[0].url


@contextmanager
def start_stack(folder: Path, without_guard: str | None, *, citus: bool) -> Iterator[Stack]:
    with ExitStack() as running:
        model = running.enter_context(FaultyModel())
        receiver = running.enter_context(Receiver())
        if citus:
            nodes = running.enter_context(citus_cluster(folder))
        else:
            nodes = [running.enter_context(plain_node(folder))]
        settings = scripted(model) | {
            "database_url": nodes[0].url,
            "data_dir": folder / "data",
            "memory_selection": "rank",
            "learn_after_seconds": 3,
            "model_timeout_seconds": TIMEOUT_SECONDS,
            "retry_seconds": 0.3,
            "log_level": "warning",
        }
        replicas = [Server(folder / f"replica-{name}", **settings) for name in "ab"]
        for replica in replicas:
            replica.folder.mkdir()
            if without_guard:
                copy_without(without_guard, replica.folder)
            running.callback(replica.stop)
            replica.start()
        url = running.enter_context(_nginx(folder / "nginx", replicas))
        yield Stack(url, replicas, model, receiver, nodes)


@contextmanager
def _nginx(folder: Path, replicas: list[Server]) -> Iterator[str]:
    assert NGINX
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    folder.mkdir()
    config = folder / "nginx.conf"
    config.write_text(_NGINX_CONFIG.format(*(replica.port for replica in replicas), port=port))
    with subprocess.Popen([NGINX, "-p", f"{folder}/", "-c", config]) as nginx:
        try:
            # nginx writes this file once it listens.
            eventually(lambda: nginx.poll() is not None or (folder / "nginx.pid").exists())
            assert nginx.poll() is None, "nginx did not start"
            yield f"http://127.0.0.1:{port}"
        finally:
            nginx.terminate()
