"""Memories that last as long as the process."""

import importlib.util
import math
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from offhours_client.npc.memory.embedder import Embedder, LocalEmbedder, vector_of
from offhours_client.npc.ports import Memory

_Vector = Mapping[Any, float]


class InMemory:
    """With `"words"`, or where fastembed is not installed, similar means sharing words."""

    def __init__(self, embedder: Embedder | Literal["words"] | None = None) -> None:
        if embedder is None and importlib.util.find_spec("fastembed"):
            embedder = LocalEmbedder()
        self._embed = embedder if callable(embedder) else None
        self._by_npc: dict[str, dict[Hashable, tuple[Memory, _Vector]]] = {}

    async def recall(self, npc_id: str, query: str, limit: int, threshold: float) -> list[Memory]:
        wanted = await self._unit_vector(query)
        scored = [
            (sum(weight * vector.get(key, 0) for key, weight in wanted.items()), memory)
            for memory, vector in self._by_npc.get(npc_id, {}).values()
        ]
        best = sorted(scored, key=lambda pair: -pair[0])[:limit]
        return [replace(memory, similarity=score) for score, memory in best if score >= threshold]

    async def store(self, npc_id: str, memories: Sequence[Memory]) -> None:
        for memory, vector in await self._with_vectors(npc_id, memories):
            self._by_npc.setdefault(npc_id, {}).setdefault(memory.identity, (memory, vector))

    async def replace(self, npc_id: str, memories: Sequence[Memory]) -> None:
        pairs = await self._with_vectors(npc_id, memories)
        self._by_npc[npc_id] = {memory.identity: (memory, vector) for memory, vector in pairs}

    async def npc_ids(self) -> list[str]:
        return [npc_id for npc_id, known in self._by_npc.items() if known]

    async def all(self, npc_id: str) -> list[Memory]:
        return [memory for memory, _ in self._by_npc.get(npc_id, {}).values()]

    async def _with_vectors(
        self, npc_id: str, memories: Sequence[Memory]
    ) -> list[tuple[Memory, _Vector]]:
        known = {memory.text: vector for memory, vector in self._by_npc.get(npc_id, {}).values()}
        return [(m, known.get(m.text) or await self._unit_vector(m.text)) for m in memories]

    async def _unit_vector(self, text: str) -> _Vector:
        vector: _Vector
        if self._embed:
            vector = dict(enumerate(await vector_of(text, self._embed)))
        else:
            vector = Counter(re.findall(r"\w+", text.casefold()))
        length = math.hypot(*vector.values()) or 1
        return {key: weight / length for key, weight in vector.items()}
