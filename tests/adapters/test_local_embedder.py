import asyncio
import socket

import numpy as np
import pytest

from app.adapters.local.embedder import DEFAULT_EMBEDDING_MODEL, LocalEmbedder
from app.kit.errors import SetupError
from app.kit.paths import default_cache_dir

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def embedder():
    return LocalEmbedder(DEFAULT_EMBEDDING_MODEL, default_cache_dir())


async def test_similar_meanings_are_close(embedder):
    question, cat, tax = await embedder.embed(["any pets?", "I have a cat", "Taxes are due"])
    assert question @ cat > question @ tax + 0.1


async def test_awkward_texts_get_unit_vectors(embedder):
    vectors = await embedder.embed(["", "\x00\ud83d", "你好", "word " * 100_000])
    assert (vectors.shape, vectors.dtype) == ((4, 384), np.float32)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)


async def test_a_batch_keeps_its_order_and_hardly_changes_a_vector(embedder):
    things = ["tax", "a grey cat", "the night train to Porto", "rain", "her sister's exams"] * 4
    texts = [f"{thing}, {'really ' * (number % 7 * 6)}" for number, thing in enumerate(things)]
    batch = await embedder.embed(texts, background=True)
    alone = np.concatenate([await embedder.embed([text]) for text in texts])
    assert (batch * alone).sum(axis=1).min() > 0.97


async def test_texts_that_several_personas_index_at_once_are_embedded_once(embedder, monkeypatch):
    texts, read, embed = ["who has my drill?", "it is on the balcony"], [], embedder._embed
    monkeypatch.setattr(embedder, "_embed", lambda chunk: read.extend(chunk) or embed(chunk))
    first, *others = await asyncio.gather(*(embedder.embed(texts, background=True) for _ in "abc"))
    assert read == texts
    assert all(np.array_equal(first, other) for other in others)


async def test_a_query_overtakes_a_background_batch(embedder):
    texts = [f"{number} {'a long day ' * 20}" for number in range(5000)]
    batch = asyncio.create_task(embedder.embed(texts, background=True))
    await asyncio.sleep(0)
    await embedder.embed(["hello"])
    assert not batch.done()
    batch.cancel()


@pytest.mark.usefixtures("embedder")
def test_a_cached_model_loads_without_the_network(monkeypatch):
    lookups = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **_: lookups.append(args) or [])
    LocalEmbedder(DEFAULT_EMBEDDING_MODEL, default_cache_dir())
    assert lookups == []


def test_an_unknown_model_names_the_setting(tmp_path):
    with pytest.raises(SetupError, match="OFFHOURS_EMBEDDING_MODEL"):
        LocalEmbedder("nobody/nothing", tmp_path)
