"""What another client does while a case runs. Each request is made when the last is answered."""

import json
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import count
from typing import Any

Request = tuple[str, str, bytes | None]
Bystander = Callable[[], Iterator[Request]]


def asks_for_health() -> Iterator[Request]:
    while True:
        yield "GET", "/healthz", None
        time.sleep(0.01)


def writes_to_the_same_persona() -> Iterator[Request]:
    """As one user after another, so that none passes the limit of messages in a minute."""
    for number in count():
        path = f"/v1/personas/p/conversations/other-{number // 100}/messages"
        yield "POST", path, json.dumps({"text": f"message {number}"}).encode()
        time.sleep(0.05)


def probe(port: int, bystander: Bystander, longest: Any, asking: Any) -> None:
    """Go on until `asking` is cleared, and keep the longest wait, in seconds."""
    connection = HTTPConnection("127.0.0.1", port)
    asking.set()
    for method, path, body in bystander():
        if not asking.is_set():
            return
        started = time.perf_counter()
        connection.request(method, path, body, {"content-type": "application/json"})
        answer = (response := connection.getresponse()).read()
        assert response.status < 300, f"{path}: {answer[:300]!r}"
        longest.value = max(longest.value, time.perf_counter() - started)


@contextmanager
def probing(port: int, bystander: Bystander) -> Iterator[Any]:
    """From another process, so that the benchmark's own work delays no answer."""
    forking = multiprocessing.get_context("fork")
    longest, asking = forking.Value("d", 0), forking.Event()
    prober = forking.Process(target=probe, args=(port, bystander, longest, asking))
    prober.start()
    try:
        asking.wait(30)
        yield longest
    finally:
        asking.clear()
        prober.join()
    assert prober.exitcode == 0, "The other client was refused."
