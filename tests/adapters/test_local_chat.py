import asyncio
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import pytest
from pydantic import BaseModel, Field

from app.adapters.local.chat import LOCAL_BACKGROUND, LOCAL_FOREGROUND, LocalChatServer
from app.adapters.openai.requests import Request
from app.adapters.ports import ContextOverflowError, ModelError
from app.kit.errors import SetupError
from app.kit.paths import default_cache_dir
from tests.support.servers import TINY_MODEL

pytestmark = pytest.mark.anyio

ROOT = Path(__file__).parents[2]
GREEDY = {"temperature": 0}
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
SERVICE = """
import sys
from app.adapters.local.chat import LocalChatServer
from app.kit.paths import default_cache_dir
with LocalChatServer(sys.argv[1], default_cache_dir(), 512).running() as endpoint:
    print(endpoint.base_url, flush=True)
    sys.stdin.read()
"""


class Cities(BaseModel):
    cities: list[Annotated[str, Field(max_length=30)]] = Field(min_length=1, max_length=2)


@pytest.fixture(scope="module")
def server():
    return LocalChatServer(TINY_MODEL, default_cache_dir(), context_tokens=512)


@pytest.fixture(scope="module")
def endpoint(server):
    with server.running() as endpoint:
        yield endpoint


def is_listening(url: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


@pytest.mark.local_model
async def test_the_model_answers_within_its_grammar(endpoint, make_model):
    model = make_model("json_schema", schema_in_prompt=False, endpoint=endpoint, foreground=GREEDY)
    answer = await model.generate(QUESTION, Cities, max_tokens=60)
    assert "Paris" in answer.value.cities[0]


@pytest.mark.local_model
async def test_each_slot_has_the_whole_window_and_no_more(endpoint, make_chat):
    def asking(tokens):
        return [{"role": "user", "content": f"{'7' * tokens}\n{QUESTION[0]['content']}"}]

    chat = make_chat(endpoint, foreground=GREEDY)
    assert (await chat.complete(Request(asking(400), 5))).usage.prompt_tokens > 400
    with pytest.raises(ContextOverflowError):
        await chat.complete(Request(asking(600), 5))


@pytest.mark.local_model
async def test_a_conversation_stays_read_through_background_work_and_other_chats(
    endpoint, make_chat
):
    chat = make_chat(endpoint, foreground=LOCAL_FOREGROUND, background=LOCAL_BACKGROUND)

    async def ask(subject, **options):
        prompt = [{"role": "system", "content": f"{subject} is all that I think of. " * 15}]
        return (await chat.complete(Request([*prompt, *QUESTION], 2, **options))).usage

    first = await ask("Paris")
    for subject in ("Rome", "Oslo", "Lima"):
        await ask(subject, is_background=True)
    after_background = await ask("Paris")
    await ask("Cairo")
    after_another = await ask("Paris")

    assert first.cached_tokens < 20
    assert min(after_background.cached_tokens, after_another.cached_tokens) > 100


@pytest.mark.local_model
async def test_the_key_is_required(endpoint, make_chat):
    with pytest.raises(ModelError, match="401"):
        await make_chat(replace(endpoint, api_key=None)).complete(Request(QUESTION, 5))


@pytest.mark.local_model
async def test_a_crashed_model_comes_back_at_the_same_address(server, endpoint, make_chat):
    server._process.kill()
    chat = make_chat(endpoint, foreground=GREEDY)
    answer = None
    while answer is None:
        await asyncio.sleep(0.2)
        try:
            answer = await chat.complete(Request(QUESTION, 20))
        except ModelError as error:
            assert error.retryable
    assert "Paris" in answer.value


@pytest.mark.local_model
@pytest.mark.usefixtures("endpoint")
@pytest.mark.parametrize("killed", [True, False])
def test_the_model_ends_quietly_with_the_service(killed):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", SERVICE, TINY_MODEL], cwd=ROOT, text=True, **pipes
    ) as service:
        url = service.stdout.readline().strip()
        assert is_listening(url)
        if killed:
            service.kill()
        assert service.communicate() == ("", "")
    assert service.returncode == (-9 if killed else 0)
    while is_listening(url):  # An orphan holds this up until the test times out.
        time.sleep(0.05)


def test_a_file_that_is_no_model_is_explained(tmp_path):
    weights = tmp_path / "broken.gguf"
    weights.write_text("not a model")
    server = LocalChatServer(str(weights), tmp_path)
    with pytest.raises(SetupError, match="whole GGUF chat model"), server.running():
        pass


def test_importing_the_adapters_loads_no_heavy_library():
    script = (
        "import sys\n"
        "from app.adapters.local import chat, embedder\n"
        "from app.adapters.openai import chat, embedder, structured\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert not {"openai", "fastembed", "xllamacpp", "gguf", "huggingface_hub"} & set(loaded)
