import time
from http.client import HTTPConnection
from typing import Any


def probe(port: int, longest: Any, asking: Any) -> None:
    """Ask every 10 ms until `asking` is cleared, and keep the longest wait, in seconds."""
    connection = HTTPConnection("127.0.0.1", port)
    asking.set()
    while asking.is_set():
        started = time.perf_counter()
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        longest.value = max(longest.value, time.perf_counter() - started)
        time.sleep(0.01)
