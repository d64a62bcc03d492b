"""A webhook's receiver on loopback, which can be made to fail or hang."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/hook"
        self.requests, self.accepted = [], []
        self.answer = lambda _event: 204
        self.awake = threading.Event()
        self.awake.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.awake.set()
        self.shutdown()
        self.server_close()

    def events(self, conversation_id=None):
        """Those that it accepted, each the first time."""
        firsts = {}
        for event in list(self.accepted):
            firsts.setdefault(event["id"], event)
        return [e for e in firsts.values() if conversation_id in (None, e["conversation_id"])]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError, ValueError):  # A sender may be killed in mid-request.
            super().handle()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = json.loads(body)
        self.server.requests.append((dict(self.headers), body))
        self.server.awake.wait()
        answer = self.server.answer(event)
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        if status < 300:
            self.server.accepted.append(event)
        self.send_response(status)
        for name, value in {"Content-Length": "0", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        """Keeps the access log out of test output."""
