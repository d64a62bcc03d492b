"""The models as one user's conversation gets them."""

from contextlib import AsyncExitStack

import pytest

from app.adapters.endpoint import Endpoint
from app.config import Config
from app.conversations.planning.memories import Selection
from app.kit.metrics import Metrics
from app.kit.signing import Signer
from app.wiring.backends import Backends
from app.wiring.models import connect_models
from app.wiring.writers import WRITERS

pytestmark = pytest.mark.anyio

PROMPT = [{"role": "user", "content": "hello"}]


@pytest.fixture
async def connect(provider):
    provider.respond = lambda _: {"indexes": []}

    def connect(secret=bytes(32), is_local=False, **settings):
        url = None if is_local else provider.url
        config = Config(_env_file=None, OPENAI_API_KEY=None, OPENAI_BASE_URL=url, **settings)
        name = config.local_model if is_local else config.model
        chat = Endpoint(provider.url, None, name, is_local)
        backends = Backends("", chat, embeddings=chat)
        return connect_models(config, backends, Metrics(), Signer(secret), closing)

    async with AsyncExitStack() as closing:
        yield connect


@pytest.mark.parametrize(
    ("settings", "name", "writer", "tokens"),
    [
        ({"small_model": True}, None, "small", 2200),
        ({"small_model": True, "model": "tiny"}, "tiny", "small", 2200),
        ({"small_model": True, "prompt_tokens": 900}, "big", "structured", 9000),
        ({"prompt_tokens": 9000}, "big", "structured", 9000),
        ({"small_model": False, "prompt_tokens": 9000}, "SmolLM2:1.7b", "small", 2200),
        ({"small_models": "tiny, wee"}, "wee", "small", 2200),
        ({"small_models": "tiny", "model": "tiny"}, None, "small", 2200),
        ({"small_model": False, "model": "smollm3"}, None, "structured", 9000),
        ({"is_local": True}, "big", "small", 2200),
    ],
)
async def test_each_model_has_its_own_profile(provider, connect, settings, name, writer, tokens):
    models = connect(**settings).serving("mira/u1", name)
    await models.chat.generate(PROMPT, Selection, max_tokens=50)
    assert (models.profile.writer, models.profile.prompt_tokens) == (writer, tokens)
    assert models.writers is WRITERS[writer]
    assert ("indexes" in provider.calls[0].text) == (writer == "structured")


async def test_every_call_for_a_user_carries_one_pseudonym(provider, connect):
    settings = {"selection_model": "cheap", "vision_model": "eyes"}
    for name in (None, "big"):
        models = connect(**settings).serving("mira/sam", name)
        await models.chat.write(PROMPT, max_tokens=50)
        await models.selector.generate(PROMPT, Selection, max_tokens=50)
        await models.vision(b"png", "image/png")
    (pseudonym,) = {call.body["safety_identifier"] for call in provider.calls}

    for other in (
        connect().serving("mira/kim", None),
        connect(b"k" * 32).serving("mira/sam", None),
    ):
        await other.chat.write(PROMPT, max_tokens=50)
        assert provider.calls[-1].body["safety_identifier"] != pseudonym
    assert "sam" not in pseudonym


async def test_the_personas_own_work_and_the_local_model_get_no_pseudonym(provider, connect):
    await connect().chat.write(PROMPT, max_tokens=50)
    await connect(is_local=True).serving("mira/sam", None).chat.write(PROMPT, max_tokens=50)
    assert ["safety_identifier" in call.body for call in provider.calls] == [False, False]
