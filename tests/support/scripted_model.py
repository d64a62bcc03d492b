"""An OpenAI-compatible server whose answers a test writes.

It is a real HTTP server, so the adapters, and services in other processes, run unchanged:

    with ScriptedModel() as model:
        model.respond = lambda call: {"mode": "reply", "messages": ["hi"]}
        ...  # point the code under test at model.url
"""

import base64
import io
import json
import re
import socket
import ssl
import threading
import traceback
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes
from http.client import HTTPMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from PIL import Image

PROMPT_TOKENS = 10
COMPLETION_TOKENS = 5
DEFAULT_DIMENSIONS = 64


@dataclass(frozen=True)
class Call:
    body: dict[str, Any]
    headers: HTTPMessage  # Names match in any case.

    @property
    def messages(self) -> list[dict[str, str]]:
        """Each as plain text, though a cache breakpoint sends it as a list of one part."""
        return [
            one | {"content": one["content"][0]["text"]} if _is_one_text_part(one) else one
            for one in self.body["messages"]
        ]

    @property
    def text(self) -> str:
        return "\n".join(str(message["content"]) for message in self.messages)

    @property
    def shape(self) -> str | None:
        """The name of the pydantic class asked for, in `json_schema` mode, or of a sense."""
        if "file" in self.body:
            return "Transcript"
        if "voice" in self.body:
            return "Speech"
        if isinstance(self.messages[-1]["content"], list):
            return "Description"
        return self._json_schema.get("name")

    @property
    def schema(self) -> dict[str, Any] | None:
        return self._json_schema.get("schema")

    @property
    def _json_schema(self) -> dict[str, Any]:
        return self.body.get("response_format", {}).get("json_schema", {})


def _is_one_text_part(message: dict[str, Any]) -> bool:
    content = message["content"]
    return isinstance(content, list) and [part["type"] for part in content] == ["text"]


@dataclass(frozen=True)
class Raw:
    """A whole HTTP response. A body that is not text or bytes is sent as JSON."""

    status: int = 200
    body: Any = ""
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> bytes:
        if isinstance(self.body, bytes):
            return self.body
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()


Responder = Callable[[Call], dict[str, Any] | str | Raw]


def completion(content: Any, finish_reason: str = "stop", refusal: str | None = None) -> Raw:
    if isinstance(content, dict):
        content = json.dumps(content)
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return Raw(
        body={
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": PROMPT_TOKENS,
                "completion_tokens": COMPLETION_TOKENS,
                "total_tokens": PROMPT_TOKENS + COMPLETION_TOKENS,
            },
        }
    )


def error(message: str, status: int = 400, **fields: Any) -> Raw:
    return Raw(status, {"error": {"message": message, **fields}})


def embeddings(call: Call) -> Raw:
    """Hashed bags of words: texts that share words get similar vectors."""
    texts = call.body["input"]
    size = call.body.get("dimensions") or DEFAULT_DIMENSIONS
    data = []
    for index, text in enumerate([texts] if isinstance(texts, str) else texts):
        vector = [0.0] * size
        for word in re.findall(r"\w+", text.lower()) or [text]:
            vector[zlib.crc32(word.encode()) % size] += 1
        data.append({"object": "embedding", "index": index, "embedding": vector})
    usage = {"prompt_tokens": PROMPT_TOKENS, "total_tokens": PROMPT_TOKENS}
    return Raw(body={"object": "list", "model": "scripted", "data": data, "usage": usage})


def drawing(_call: Call) -> Raw:
    """A small teal square."""
    file = io.BytesIO()
    Image.new("RGB", (8, 8), "teal").save(file, "PNG")
    return Raw(body={"data": [{"b64_json": base64.b64encode(file.getvalue()).decode()}]})


def _read_body(request: bytes, headers: HTTPMessage) -> dict[str, Any]:
    """A form's fields come as pairs of a file name and bytes."""
    if headers.get_content_type() != "multipart/form-data":
        return json.loads(request or "{}")
    form = message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + request)
    return {
        part.get_param("name", header="content-disposition"): (
            part.get_filename(),
            part.get_payload(decode=True),
        )
        for part in form.get_payload()
    }


class ScriptedModel:
    """Each call runs `respond` on a thread of its own, so one may block while others go on."""

    def __init__(self, respond: Responder | None = None) -> None:
        self.respond: Responder = respond or (lambda _: error("No answer is scripted.", 500))
        self.respond_to_embeddings: Callable[[Call], Raw] = embeddings
        self.respond_to_images: Callable[[Call], Raw] = drawing
        self.fail_embeddings = False
        self.calls: list[Call] = []
        self.embedding_calls: list[Call] = []
        self.image_calls: list[Call] = []

    def __enter__(self) -> Self:
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def serve_https(self, certificate: Path, key: Path) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def serve(self, path: str, call: Call) -> Raw:
        match path:
            case "/v1/chat/completions":
                self.calls.append(call)
                answer = self.respond(call)
                return answer if isinstance(answer, Raw) else completion(answer)
            case "/v1/audio/transcriptions":
                self.calls.append(call)
                answer = self.respond(call)
                return answer if isinstance(answer, Raw) else Raw(body={"text": answer})
            case "/v1/audio/speech":
                self.calls.append(call)
                answer = self.respond(call)
                return answer if isinstance(answer, Raw) else Raw(body=answer)
            case "/v1/embeddings":
                self.embedding_calls.append(call)
                if self.fail_embeddings:
                    return error("Embeddings are scripted to fail.", 500)
                return self.respond_to_embeddings(call)
            case "/v1/images/generations" | "/v1/images/edits":
                self.image_calls.append(call)
                return self.respond_to_images(call)
            case "/v1/models":
                return Raw(body={"object": "list", "data": [{"id": "scripted", "object": "model"}]})
        return error("No such path.", 404)


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.connections: set[socket.socket] = set()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):  # Tests time callers out and kill them.
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        request = self.rfile.read(length)
        if len(request) < length:
            raise ConnectionResetError
        try:
            call = Call(_read_body(request, self.headers), self.headers)
            response = self.server.model.serve(urlsplit(self.path).path, call)
        except Exception:
            traceback.print_exc()
            response = error("The script raised an exception.", 500)
        self._send(response)

    def do_GET(self) -> None:
        self.do_POST()

    def do_OPTIONS(self) -> None:
        self._send(Raw(headers={"Access-Control-Allow-Headers": "*"}))

    def log_message(self, *_: Any) -> None:
        """Keeps the access log out of test output."""

    def _send(self, response: Raw) -> None:
        body = response.encode()
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        headers["Access-Control-Allow-Origin"] = "*"  # A body in a browser calls it too.
        for name, value in (headers | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
