from collections.abc import AsyncIterator, Callable, Iterator

import pytest

from app.adapters.endpoint import Endpoint
from app.adapters.gate import ModelGate
from app.adapters.openai.api import OpenAIApi
from app.adapters.openai.chat import OpenAIChat
from app.adapters.openai.structured import StructuredOutput
from app.adapters.openai.window import Window
from app.adapters.profiles import quirks_of
from app.kit.metrics import Metrics
from tests.support.scripted_model import ScriptedModel


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def provider() -> Iterator[ScriptedModel]:
    with ScriptedModel(lambda _: "hello") as scripted:
        yield scripted


@pytest.fixture
async def make_chat(provider: ScriptedModel) -> AsyncIterator[Callable[..., OpenAIChat]]:
    chats: list[OpenAIChat] = []

    def make(endpoint=None, model="tiny", timeout_seconds=60, **options) -> OpenAIChat:
        endpoint = endpoint or Endpoint(provider.url, "sk-secret", model)
        api = OpenAIApi(endpoint, subject="model endpoint", timeout_seconds=timeout_seconds)
        options = {"window": Window(2048), "quirks": quirks_of(endpoint), **options}
        chats.append(OpenAIChat(api, ModelGate(4), endpoint.model, **options))
        return chats[-1]

    yield make
    for chat in chats:
        await chat.api.session.close()


@pytest.fixture
async def make_model(make_chat):
    def make(*modes, schema_in_prompt=True, user=None, **options):
        modes = [*modes] or ["json_schema", "json_object", "prompt"]
        return StructuredOutput(make_chat(**options), modes, Metrics(), schema_in_prompt, user)

    return make
