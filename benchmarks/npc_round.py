"""What a round of the NPC protocol costs beside a bare FastAPI echo of the same bodies.

python -m benchmarks.npc_round
"""

import json
import random
import re
import socket
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from benchmarks.processes import serve_factory
from benchmarks.timing import meets
from examples.village.game import CONTENT
from tests.npcs.body import Body, wish
from tests.support.db.postgres import postgres_server, temporary_database
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Server, scripted

_RUNS, _WARM_UP = 1000, 100
_RULES = {"rulesetId": "forge", **CONTENT["rulesets"]["village-forge"]}
_BROM = CONTENT["npcs"]["brom"]
_DIALOGUE = [
    "Morning, smith. My horse threw a shoe on the road.",
    "I can mend that by noon.",
    "Who is the girl at the bellows?",
    "That's my daughter, Elsa. She works harder than I do.",
    "What does a sword cost?",
    "Fifteen gold, and worth twice that.",
]
_MOMENT = {
    "observation": "I'll take a sword, please.",
    "persona": _BROM["persona"],
    "npcState": _BROM["state"] | {"open": True, "customer": {"gold": 30, "bag": {}}},
    "rulesetId": "forge",
    "scene": {
        "history": [
            {"speaker": ("Wren", "Brom")[n % 2], "text": t} for n, t in enumerate(_DIALOGUE)
        ],
        "speaker": {"id": "wren", "name": "Wren"},
        "now": {"day": 2, "time": "09:30"},
        "turnId": "one",
    },
}
_LENGTH = re.compile(rb"content-length: (\d+)")


def create_echo() -> FastAPI:
    app = FastAPI()

    @app.post("/npcs/guard/process")
    async def echo(body: dict[str, Any]) -> dict[str, Any]:
        return body

    return app


def _record_run(server: Server) -> dict[str, bytes]:
    """The four requests of a run, as bytes, by the instruction that each one gets."""
    server.http.post("/rules", json=_RULES).raise_for_status()
    body = Body(server)
    sale = wish("SELL", payload={"item": "sword", "quantity": 1})
    verdict = body.run(sale, **_MOMENT)
    assert verdict["signature"]
    assert verdict["stateTransform"]["gold"] == 35
    head = b"POST /npcs/guard/process HTTP/1.1\r\nhost: localhost\r\n"
    head += b"content-type: application/json\r\ncontent-length: %d\r\n\r\n"
    texts = [json.dumps(request).encode() for request in body.requests]
    return {name: head % len(text) + text for name, text in zip(body.seen, texts, strict=True)}


def _time(connection: socket.socket, request: bytes) -> float:
    """Milliseconds until the last byte of the answer. An HTTP library would hide the difference."""
    started = time.perf_counter()
    connection.sendall(request)
    answer = connection.recv(65536)
    length = _LENGTH.search(answer)
    assert length, answer
    assert answer.startswith(b"HTTP/1.1 200"), answer
    missing = answer.index(b"\r\n\r\n") + 4 + int(length[1]) - len(answer)
    if missing:
        connection.recv(missing, socket.MSG_WAITALL)
    return (time.perf_counter() - started) * 1000


def _measure(connections: dict[str, socket.socket], requests: dict[str, bytes]) -> bool:
    timed: dict[tuple[str, str], list[float]] = defaultdict(list)
    shuffler = random.Random(0)
    for _ in range(_WARM_UP + _RUNS):
        for step, request in requests.items():
            for side in shuffler.sample(list(connections), len(connections)):
                timed[side, step].append(_time(connections[side], request))
    means = {key: statistics.mean(times[_WARM_UP:]) for key, times in timed.items()}
    for side in connections:
        means[side, "A round"] = statistics.mean(means[side, step] for step in requests)
    for step in (*requests, "A round"):
        mind, echo = means["mind", step], means["echo", step]
        print(f"{step:<17} {mind:.3f} ms, echo {echo:.3f} ms, {mind / echo:.2f} times")
    return meets("A round over an echo", mind / echo, most=2.5)


def main() -> bool:
    with ExitStack() as stack:
        echo_port = stack.enter_context(serve_factory("benchmarks.npc_round:create_echo"))
        url = stack.enter_context(temporary_database(stack.enter_context(postgres_server())))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(ScriptedModel())
        server = Server(folder, database_url=url, data_dir=folder, **scripted(model))
        stack.callback(server.stop)
        requests = _record_run(server.start())
        connections = {
            side: stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            for side, port in {"mind": server.port, "echo": echo_port}.items()
        }
        return _measure(connections, requests)


if __name__ == "__main__":
    sys.exit(not main())
