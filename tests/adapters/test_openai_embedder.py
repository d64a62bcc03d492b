from contextlib import AsyncExitStack

import numpy as np
import pytest

from app.adapters.endpoint import Endpoint
from app.adapters.ports import BadOutputError, ModelError
from app.config import Config
from app.wiring.models import connect_embedder
from tests.support.scripted_model import Raw, embeddings

pytestmark = pytest.mark.anyio


@pytest.fixture
async def embedder(provider):
    endpoint = Endpoint(provider.url, None, "words")
    async with AsyncExitStack() as closing:
        yield connect_embedder(Config(_env_file=None, embedding_dimensions=32), endpoint, closing)


def answering(*items):
    return lambda _: Raw(body={"data": items})


async def test_many_texts_come_back_in_order_at_unit_length(provider, embedder):
    vectors = await embedder.embed([f"note number {number}" for number in range(150)])
    assert (vectors.shape, vectors.dtype) == ((150, 32), np.float32)
    assert len(provider.embedding_calls) == 3
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.array_equal(vectors[140], (await embedder.embed(["note number 140"]))[0])


async def test_the_size_is_part_of_the_model_id(embedder):
    assert embedder.model_id == "words@32"


async def test_no_texts_make_no_call(provider, embedder):
    assert len(await embedder.embed([])) == 0
    assert provider.embedding_calls == []


async def test_blank_texts_are_not_sent_blank(provider, embedder):
    await embedder.embed(["", " \n", "\x00"])
    assert all(text.strip() for text in provider.embedding_calls[0].body["input"])


async def test_a_long_text_is_cut_until_the_endpoint_takes_it(provider, embedder):
    too_long = Raw(400, {"error": {"message": "input exceeds the context length"}})
    provider.respond_to_embeddings = lambda call: (
        too_long if len(call.body["input"][0]) > 2000 else embeddings(call)
    )
    assert (await embedder.embed(["word " * 50_000])).shape == (1, 32)


async def test_rows_follow_their_index(provider, embedder):
    provider.respond_to_embeddings = answering(
        {"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 0]}
    )
    assert (await embedder.embed(["a", "b"])).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 0]],
        [[1, 0]] * 3,
        [[1, 0], [1]],
        [[1, 0], [0, 0]],
        [[1, 0], [float("nan"), 1]],
        [[1, 0], [None, 1]],
        ["AAAA", "AAAA"],
    ],
)
async def test_unsound_vectors_are_rejected(provider, embedder, rows):
    provider.respond_to_embeddings = answering(*({"embedding": row} for row in rows))
    with pytest.raises(BadOutputError):
        await embedder.embed(["a", "b"])


async def test_a_failing_endpoint_is_retryable(provider, embedder):
    provider.fail_embeddings = True
    with pytest.raises(ModelError, match="embedding endpoint failed") as raised:
        await embedder.embed(["a"])
    assert raised.value.retryable
