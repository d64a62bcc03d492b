from collections.abc import AsyncIterator, Callable, Iterator

import pytest

from app.adapters.endpoint import Endpoint
from app.adapters.gate import ModelGate
from app.adapters.openai_chat import OpenAIChat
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

    def make(endpoint: Endpoint | None = None, **options) -> OpenAIChat:
        options = {"gate": ModelGate(4), "token_parameter": "max_tokens", **options}
        chats.append(OpenAIChat(endpoint or Endpoint(provider.url, "sk-secret", "tiny"), **options))
        return chats[-1]

    yield make
    for chat in chats:
        await chat.aclose()
