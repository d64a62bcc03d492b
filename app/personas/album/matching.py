"""Finding the picture that she means, by the meaning and the words of its description."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from app.adapters.ports import ModelError
from app.memory.search.keywords import keywords
from app.personas.album.store import AlbumPicture
from app.runtime import Runtime

# The default embedder gives 0.45 to 0.85 for a request that fits a picture, but up to 0.47 for
# a hamster and a dog. So a match needs a close meaning, or shared words as well.
_ENOUGH, _WEIGHT_OF_WORDS = 0.55, 0.4
_OF_ANY_PICTURE = keywords("photo photograph picture pic image selfie shot")


async def rank(
    runtime: Runtime, about: str, pictures: Sequence[AlbumPicture], persona_name: str
) -> tuple[list[AlbumPicture], bool]:
    """The nearest first, and whether that one is a match."""
    texts = [picture.description for picture in pictures]
    shares = await asyncio.to_thread(_shares_of_words, about, texts, persona_name)
    nearness = shares  # Words alone decide while the embedder is down.
    with suppress(ModelError):
        nearness = await _nearness(runtime, about, texts) if texts else []
    scores = [
        max(near + _WEIGHT_OF_WORDS * share, _ENOUGH * share)
        for near, share in zip(nearness, shares, strict=True)
    ]
    order = sorted(range(len(texts)), key=lambda place: -scores[place])
    return [pictures[place] for place in order], max(scores, default=0) >= _ENOUGH


def _shares_of_words(about: str, texts: Sequence[str], persona_name: str) -> list[float]:
    wanted = keywords(about, persona_name)
    wanted = wanted - _OF_ANY_PICTURE or wanted
    return [len(wanted & keywords(text)) / max(len(wanted), 1) for text in texts]


async def _nearness(runtime: Runtime, about: str, texts: Sequence[str]) -> list[float]:
    kept = runtime.album_vectors
    vectors = {text: kept[text] for text in texts if text in kept}
    new = [text for text in dict.fromkeys(texts) if text not in vectors]
    wanted, *embedded = await runtime.models.embedder.embed([about, *new])
    vectors.update(zip(new, embedded, strict=True))
    kept.update(vectors)
    return [float(vectors[text] @ wanted) for text in texts]
