import asyncio
import subprocess
import threading
import traceback

import pytest

from app.adapters.endpoint import Endpoint
from app.adapters.openai.requests import Request
from app.adapters.openai.window import Window
from app.adapters.ports import Answer, BadOutputError, ContextOverflowError, ModelError, Usage
from app.adapters.profiles import Quirks
from app.kit.errors import SetupError
from tests.support.scripted_model import Raw, ScriptedModel, completion

pytestmark = pytest.mark.anyio

QUESTION = [{"role": "user", "content": "my private words"}]
ECHO = {"error": {"message": "Key sk-secret cannot send: my private words"}}


async def failure_of(chat) -> ModelError:
    with pytest.raises(ModelError) as raised:
        await chat.complete(Request(QUESTION, 10))
    return raised.value


async def test_only_configured_options_are_sent(provider, make_chat):
    answer = await make_chat().complete(Request(QUESTION, 10))
    assert (answer.value, answer.usage) == ("hello", Usage(10, 5))
    assert provider.calls[0].body == {"model": "tiny", "messages": QUESTION, "max_tokens": 10}
    assert provider.calls[0].headers["Authorization"] == "Bearer sk-secret"


async def test_options_reach_the_endpoint(provider, make_chat):
    chat = make_chat(
        quirks=Quirks(("max_completion_tokens",)),
        window=Window(2048, 90),
        foreground={"temperature": 0, "top_k": 3},
        background={"top_p": 1},
    )
    await chat.complete(Request(QUESTION, 10))
    expected = {"max_completion_tokens": 100, "temperature": 0, "top_k": 3}
    assert provider.calls[0].body == {"model": "tiny", "messages": QUESTION, **expected}


async def test_nothing_comes_from_the_environment(provider, make_chat, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer ambient\nX-Key: ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/elsewhere")
    await make_chat(Endpoint(provider.url, None, "tiny")).complete(Request(QUESTION, 10))
    assert "ambient" not in str(provider.calls[0].headers)


def test_an_endpoint_prints_without_its_key():
    assert "sk-secret" not in repr(Endpoint(None, "sk-secret", "tiny"))


async def test_a_malformed_url_or_key_stops_the_start(provider, make_chat):
    with pytest.raises(SetupError, match="base URL"):
        make_chat(Endpoint("no-scheme/v1", None, "tiny"))
    with pytest.raises(SetupError, match="API key"):
        make_chat(Endpoint(provider.url, "sk-…", "tiny"))


@pytest.mark.parametrize(
    ("status", "retryable"),
    [(status, True) for status in (200, 408, 409, 429, 500, 503)]
    + [(status, False) for status in (400, 401, 403, 404)],
)
async def test_failures_are_classified_and_quote_nothing(provider, make_chat, status, retryable):
    provider.respond = lambda _: Raw(status, ECHO)
    error = await failure_of(make_chat())
    logged = "".join(traceback.format_exception(error))
    assert error.retryable is retryable
    assert f"HTTP {status}" in str(error)
    assert "sk-secret" not in logged
    assert "private words" not in logged
    assert len(provider.calls) == 1


@pytest.mark.parametrize(
    "body", ["<html>", "", b"\xff", [], {}, {"choices": []}, {"choices": [{"message": None}]}]
)
async def test_a_success_that_is_no_completion_is_retryable(provider, make_chat, body):
    provider.respond = lambda _: Raw(200, body)
    assert (await failure_of(make_chat())).retryable


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("soon", 0), ("nan", 0), ("-3", 0), ("Fri, 01 Jan 2100 00:00:00 GMT", 3600)],
)
async def test_retry_after_is_carried(provider, make_chat, header, seconds):
    provider.respond = lambda _: Raw(429, ECHO, {"Retry-After": header})
    assert (await failure_of(make_chat())).retry_after == seconds


@pytest.mark.parametrize(
    "error",
    [
        {"code": "context_length_exceeded"},
        {"message": "This model's maximum context length is 4096 tokens."},
        {"type": "exceed_context_size_error"},
    ],
)
async def test_an_overlong_prompt_has_its_own_error(provider, make_chat, error):
    provider.respond = lambda _: Raw(400, {"error": error})
    assert isinstance(await failure_of(make_chat()), ContextOverflowError)


async def test_a_refused_parameter_points_at_its_setting(provider, make_chat):
    provider.respond = lambda _: Raw(400, {"error": {"message": "Unsupported: 'max_tokens'"}})
    assert "OFFHOURS_TOKEN_PARAMETER" in str(await failure_of(make_chat()))


async def test_a_silent_endpoint_meets_the_deadline(provider, make_chat):
    release = threading.Event()
    provider.respond = lambda _: release.wait() and "late"
    error = await failure_of(make_chat(timeout_seconds=0.05))
    release.set()
    assert error.retryable
    assert "within 0.05 seconds" in str(error)


async def test_an_endpoint_that_has_gone_is_retryable(make_chat):
    with ScriptedModel() as gone:
        chat = make_chat(Endpoint(gone.url, None, "tiny"))
    error = await failure_of(chat)
    assert error.retryable
    assert "connection" in str(error)


@pytest.mark.parametrize(
    "answer", [b"", b"my private words\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"]
)
async def test_an_answer_that_is_not_whole_http_is_retryable(make_chat, answer):
    async def serve(reader, writer):
        await reader.readuntil(b"private words")
        writer.write(answer)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        error = await failure_of(make_chat(Endpoint(url, None, "tiny")))
    assert error.retryable
    assert "connection" in str(error)
    assert "private" not in "".join(traceback.format_exception(error))


async def test_a_proxy_in_the_environment_is_used(provider, make_chat, monkeypatch):
    monkeypatch.setenv("http_proxy", provider.url.removesuffix("/v1"))
    chat = make_chat(Endpoint("http://model.invalid/v1", None, "tiny"))
    assert (await chat.complete(Request(QUESTION, 10))).value == "hello"
    assert provider.calls[0].headers["host"] == "model.invalid"


async def test_this_machine_is_reached_without_the_proxy(make_chat, monkeypatch):
    with ScriptedModel(lambda _: "from the proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert (await make_chat().complete(Request(QUESTION, 10))).value == "hello"


async def test_https_needs_a_certificate_that_is_trusted(
    provider, make_chat, tmp_path, monkeypatch
):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    await asyncio.to_thread(
        subprocess.run, command.split(), cwd=tmp_path, check=True, capture_output=True
    )
    provider.serve_https(tmp_path / "cert.pem", tmp_path / "key.pem")

    assert "Certificate" in str(await failure_of(make_chat()))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    assert (await make_chat().complete(Request(QUESTION, 10))).value == "hello"


async def test_a_user_and_password_in_the_url_are_sent(provider, make_chat):
    url = provider.url.replace("://", "://sam:secret@") + "/"
    await make_chat(Endpoint(url, None, "tiny")).complete(Request(QUESTION, 10))
    assert provider.calls[0].headers["Authorization"] == "Basic c2FtOnNlY3JldA=="


async def test_calls_run_side_by_side(provider, make_chat):
    together = threading.Barrier(3, timeout=30)
    provider.respond = lambda _: f"caller {together.wait()}"
    chat = make_chat()
    answers = await asyncio.gather(*(chat.complete(Request(QUESTION, 10)) for _ in range(3)))
    assert {answer.value for answer in answers} == {"caller 0", "caller 1", "caller 2"}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<think>hm\nhm</think>\nhi", "hi"),
        ("hm</think>hi", "hi"),
        ("hi<think>hm", "hi"),
        ('{"say": "what is </think>?"}', '{"say": "what is </think>?"}'),
        ([{"type": "thinking", "text": "hm"}, {"type": "text", "text": "hi"}], "hi"),
        ("h\x00i \ud83d", "hi \ufffd"),
    ],
)
async def test_text_comes_back_clean(provider, make_chat, content, text):
    provider.respond = lambda _: completion(content)
    assert (await make_chat().complete(Request(QUESTION, 10))).value == text


async def test_no_text_is_an_empty_answer(provider, make_chat):
    provider.respond = lambda _: completion(None)
    assert await make_chat().complete(Request(QUESTION, 10)) == Answer("", Usage(10, 5))


async def test_thinking_that_never_ends_is_an_error_that_counts_both_calls(provider, make_chat):
    provider.respond = lambda _: completion("<think>hm", "length")
    error = await failure_of(make_chat())
    assert isinstance(error, BadOutputError)
    assert ("OFFHOURS_REASONING_TOKENS" in str(error), error.usage) == (True, Usage(20, 10))


async def test_a_background_call_may_be_given_longer(provider, make_chat):
    release = threading.Event()
    provider.respond = lambda _: release.wait() and "late"
    chat = make_chat(timeout_seconds=0.02, background_patience=5)
    with pytest.raises(ModelError, match=r"within 0\.1 seconds"):
        await chat.complete(Request(QUESTION, 10, is_background=True))
    release.set()
