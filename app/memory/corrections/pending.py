"""Corrections that a model has yet to carry into paraphrases. Each is a fact until that is done."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b
from typing import Literal, Self

from pydantic import BaseModel, Field

from app.jobs.catalog import Job
from app.memory import facts as fact_store
from app.memory.models import Fact, Kind, facts
from app.memory.scope import PUBLIC, visible_facts
from app.registry import claims, friendships, passes
from app.registry.passes import Pass
from app.registry.spaces import Space, open_space
from app.runtime import Runtime
from app.text.strings import sentences, wording

Origin = Literal["fact", "erasure", "name", "seed", "biography"]
"""A fact was corrected or retired, or erased; or that field was edited. "seed" is also for the
facts of a definition."""

_PENDING = visible_facts().where(facts.c.kind == Kind.CORRECTION).order_by(facts.c.seq)


class Correction(BaseModel):
    origin: Origin
    old: str
    """The sentences that no longer hold, one a line. Empty once no model will look for them."""
    new: str = Field("", exclude=True)
    """Those that took their place. They are the statement of its fact."""
    is_of_seed: bool = False
    """So what a model grew from the seed may repeat it."""
    fact_ids: list[str] = []
    """The facts that had the old words. They keep the paraphrases, in case they are erased."""
    settled: set[str] = set()
    """Digests of the sentences that the model has read, or that the author has written since."""
    read_through: str = ""
    """The last conversation of the batches that the model has finished with."""
    settled_in_batch: set[str] = set()
    """As `settled`, for the conversations of the next batch."""

    @classmethod
    def of(cls, fact: Fact) -> Self:
        return cls.model_validate(fact.metadata | {"new": fact.statement})

    @property
    def is_shortening(self) -> bool:
        """Whether sentences were only cut from the biography, which does not make them untrue."""
        return self.origin == "biography" and not self.new


def digest(scope: str | None, sentence: str) -> str:
    return blake2b(f"{scope}\n{wording(sentence)}".encode(), digest_size=8).hexdigest()


async def add(space: Space, correction: Correction) -> None:
    fact = Fact(
        kind=Kind.CORRECTION,
        statement=correction.new,
        source="api",
        occurred_at=space.now,
        metadata=correction.model_dump(mode="json"),
    )
    await fact_store.append(space, [fact])
    await claims.start_afresh(space, Job.REWORD)


async def read(space: Space) -> list[Fact]:
    """Those that have work left: erasures first, and then the oldest."""
    found = [one for one in await fact_store.read(space, _PENDING, PUBLIC) if one.metadata["old"]]
    return sorted(found, key=lambda fact: fact.metadata["origin"] != "erasure")


async def settle(space: Space, fact: Fact, digests: Iterable[str]) -> None:
    settled = sorted({*fact.metadata["settled"], *digests})
    await fact_store.reword(space, [replace(fact, metadata=fact.metadata | {"settled": settled})])


async def note_progress(
    space: Space, fact: Fact, read_through: str, digests: Iterable[str]
) -> None:
    place = {"read_through": read_through, "settled_in_batch": sorted(digests)}
    await fact_store.reword(space, [replace(fact, metadata=fact.metadata | place)])


async def note_paraphrases(space: Space, correction: Correction, found: list[str]) -> None:
    """Old traces still have these sentences, so erasing the fact has to know them.

    A later correction of the same words will find them reworded, so its facts are told too.
    """
    old, ids = set(correction.old.splitlines()), list(correction.fact_ids)
    for other in map(Correction.of, await read(space)):
        if not old.isdisjoint(other.old.splitlines()):
            ids += other.fact_ids
    noted = [
        replace(fact, metadata=fact.metadata | {"paraphrases": [*paraphrases_of(fact), *found]})
        for fact in await fact_store.by_ids(space, PUBLIC, ids)
    ]
    await fact_store.reword(space, noted)


def paraphrases_of(fact: Fact) -> list[str]:
    noted = fact.metadata.get("paraphrases")
    return [one for one in noted if isinstance(one, str) and one] if isinstance(noted, list) else []


async def spare(space: Space, texts: Iterable[str]) -> None:
    """Protect sentences that the author has just written from earlier corrections."""
    if found := [fact for fact in await read(space) if fact.metadata["origin"] != "erasure"]:
        written = (digest(None, one) for text in texts for one in sentences(text))
        digests = await asyncio.to_thread(set, written)
        for fact in found:
            await settle(space, fact, digests)


async def have_erasures_ended(runtime: Runtime, persona_id: str, seconds: float) -> bool:
    """Waits that long at most. Until the model has read her texts, an erased fact's words are in
    its correction. They are also in the passes that take them out of conversations, her
    friends' included.
    """
    deadline = time.monotonic() + seconds
    while True:
        async with open_space(runtime, persona_id, "read") as space:
            is_read = all(fact.metadata["origin"] != "erasure" for fact in await read(space))
        if (
            is_read
            and not await passes.has_any(runtime, persona_id, Pass.MEMORIES, Pass.TRACES)
            and await friendships.are_words_withdrawn(runtime, space.persona)
        ):
            return True
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(0.1)
