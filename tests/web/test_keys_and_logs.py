import json

from tests.support.api import Persona, ok, refused
from tests.support.script import reply
from tests.support.scripted_model import Raw


def test_keys_guard_everything_but_health_and_docs(start_server):
    http = start_server(api_keys="first, second").http

    for path in ("/healthz", "/readyz", "/openapi.json"):
        ok(http.get(path))
    assert "Bearer" in refused(http.get("/v1/personas"), 401)
    refused(http.get("/v1/personas", headers={"Authorization": b"Bearer s\xe9cond"}), 401)
    ok(http.get("/v1/personas", headers={"Authorization": "bearer second"}))


def test_logs_are_json_with_no_text_or_secret(start_server, script):
    server = start_server(api_keys="our-key", OPENAI_API_KEY="their-key", log_level="debug")
    server.http.headers["Authorization"] = "Bearer our-key"
    chat = Persona.create(server).chat()
    script["Plan"] = reply("walrus")
    chat.ask("narwhal")
    script["Plan"] = Raw(400, {"error": {"message": "narwhal their-key"}})
    refused(chat.request("POST", "/messages", {"text": "narwhal"}, wait=30), 502)
    server.stop()

    lines = [json.loads(line) for line in server.log.splitlines() if line.startswith("{")]
    assert {"request", "turn.model_failed"} <= {line["event"] for line in lines}
    assert not [
        word for word in ("walrus", "narwhal", "our-key", "their-key") if word in server.log
    ]
