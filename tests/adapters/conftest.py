from collections.abc import AsyncIterator, Callable, Iterator

import pytest

from app.adapters.endpoint import Endpoint
from app.adapters.gate import ModelGate
from app.adapters.openai.chat import OpenAIChat, Options
from app.adapters.openai.window import Window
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
        defaults = {"gate": ModelGate(4), "window": Window(2048), "options": Options()}
        options = {**defaults, "token_parameters": ["max_tokens"], **options}
        chats.append(OpenAIChat(endpoint or Endpoint(provider.url, "sk-secret", "tiny"), **options))
        return chats[-1]

    yield make
    for chat in chats:
        await chat.aclose()
