import socket
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import Persona, ok, refused, stream
from tests.support.module_server import module_server
from tests.support.scripted_model import COMPLETION_TOKENS, PROMPT_TOKENS
from tests.support.servers import eventually

JSON = {"content-type": "application/json"}
LIMITS = {"messages_per_minute": 3, "max_streams": 3, "max_streams_per_conversation": 2}
LIMITS |= {"model_concurrency": 2, "stalled_reader_seconds": 1}


@pytest.fixture(scope="module")
def limited(request):
    with module_server(request, learning=False, memory_selection="rank", **LIMITS) as server:
        yield server


@pytest.fixture
def persona(limited, script, clock):
    eventually(lambda: metric(limited, "open_streams") == 0)
    persona = Persona.create(limited)
    yield persona
    persona.delete()


def metric(server, name, **labels):
    return sum(
        sample.value
        for family in text_string_to_metric_families(server.http.get("/metrics").text)
        for sample in family.samples
        if sample.name == f"offhours_{name}" and labels.items() <= sample.labels.items()
    )


@pytest.mark.parametrize("framing", [b"".join, iter], ids=["declared", "chunked"])
def test_a_large_body_gets_413(chat, framing):
    def post(padding):
        parts = [b'{"text": "hi"', *[b" " * 1024] * padding, b"}"]
        return chat.server.http.post(f"{chat.path}/messages", content=framing(parts), headers=JSON)

    assert "1 MB" in refused(post(1024), 413)
    ok(post(1023))


def test_long_text_and_deep_json_get_422(chat):
    assert "32000" in refused(chat.request("POST", "/messages", {"text": "a" * 32_001}), 422)
    for depth in (33, 100_000):
        body = '{"text": ' + "[" * depth + "]" * depth + "}"
        response = chat.server.http.post(f"{chat.path}/messages", content=body, headers=JSON)
        assert "nested" in refused(response, 422)


def test_messages_are_limited_for_each_conversation_and_minute(persona, chat, clock):
    for number in range(3):
        chat.send("hi", external_id=f"m{number}")

    response = chat.request("POST", "/messages", {"text": "I want to kill myself"})

    assert "3 messages a minute" in refused(response, 429)
    assert 0 < int(response.headers["retry-after"]) <= 60
    assert response.json()["error"]["details"]["notices"][0]["kind"] == "crisis"
    refused(chat.request("POST", "/turns", {}), 429)
    chat.send("hi", external_id="m0")
    persona.chat("other").send("hi")
    clock.advance(seconds=61)
    chat.send("later")
    assert chat.texts("user") == ["hi", "hi", "hi", "later"]


def test_streams_are_limited_for_each_conversation_and_in_all(persona, chat):
    with ExitStack() as streams:
        held = [streams.enter_context(chat.stream()) for _ in range(2)]
        assert "2 streams" in refused(chat.request("GET", "/stream"), 429)
        held.append(streams.enter_context(persona.chat("b").stream()))
        assert "3 streams" in refused(persona.chat("c").request("GET", "/stream"), 429)
    eventually(lambda: metric(chat.server, "open_streams") == 0)
    with chat.stream() as again:
        assert again.next()["type"] == "stream.ready"


def test_model_calls_past_the_cap_wait_their_turn(persona, script):
    chats = [persona.chat(f"u{number}") for number in range(5)]
    with script.holding():
        turns = {chat: chat.send("hi")["turn"] for chat in chats}
        eventually(lambda: len(script.calls("Plan")) >= 2)
        # A turn is not claimed until the model has room for it.
        statuses = [chat.get(f"/turns/{turn['id']}")["status"] for chat, turn in turns.items()]
        assert sorted(statuses) == ["planning"] * 2 + ["waiting"] * 3
        assert len(script.calls("Plan")) == 2
    assert {chat.wait_for(turn)["status"] for chat, turn in turns.items()} == {"completed"}


def test_a_stalled_reader_is_cut_off_holds_up_nobody_and_can_resume(persona, limited):
    persona.override("offline")
    text = "\x01" * 31_999 + "a"  # Six bytes a character as JSON, to fill the buffers quickly.
    start = ok(limited.http.get("/v1/events?limit=1000"))["last_event_id"]
    with socket.socket() as stalled, persona.chat("u0").stream() as healthy:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        stalled.connect(("127.0.0.1", limited.port))
        stalled.sendall(b"GET /v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
        eventually(lambda: metric(limited, "open_streams") == 2)
        sent = [persona.chat(f"u{n}").send(text)["message"]["id"] for n in range(1, 41)]
        sent.append(persona.chat("u0").send("still here")["message"]["id"])
        assert healthy.until("message.received")[-1]["data"]["text"] == "still here"

        # The reset arrives although the reader has never read a byte.
        eventually(lambda: stalled.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
        assert metric(limited, "open_streams") == 1

    with stream(limited, "/v1/stream", after=start) as resumed:
        assert [resumed.until("message.received")[-1]["data"]["id"] for _ in sent] == sent


def test_metrics_and_usage_count_turns_and_tokens(persona, limited):
    def counts():
        return [
            metric(limited, "turns_total", outcome="completed"),
            metric(limited, "bubble_lateness_seconds_count"),
            metric(limited, "model_seconds_count", shape="Plan", outcome="answered"),
            metric(limited, "model_tokens_total", shape="Plan", part="prompt") / PROMPT_TOKENS,
        ]

    def of_calls(count):
        return {
            "prompt_tokens": count * PROMPT_TOKENS,
            "completion_tokens": count * COMPLETION_TOKENS,
            "cached_tokens": 0,
            "cache_write_tokens": 0,
        }

    before, at_first = counts(), persona.get("/usage")
    for name in ("a", "a", "b"):
        persona.chat(name).ask("hi")

    eventually(lambda: counts() == [count + 3 for count in before])
    assert persona.get("/usage", conversation_id="a") == of_calls(2)
    persona.chat("a").delete()
    assert persona.get("/usage", conversation_id="a") == of_calls(0)
    assert persona.get("/usage") == {part: at_first[part] + n for part, n in of_calls(3).items()}
    exposed = limited.http.get("/metrics").text
    assert "offhours_queue_depth{" in exposed
    assert persona.id not in exposed
