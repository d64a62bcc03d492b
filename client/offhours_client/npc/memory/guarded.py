"""Any memory engine, with a time limit on each call and with writes that can be taken back."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from offhours_client.errors import NpcError, telling_player
from offhours_client.npc.ports import Memory, MemoryEngine, RewritableMemory
from offhours_client.npc.store import Store
from offhours_client.npc.waiting import time_limit

_Result = TypeVar("_Result")

# The first call may download the embedder. Each memory that is written adds a second.
_SECONDS = 600
SECONDS_TO_UNDO = 5


class GuardedMemory:
    """Hold `store.writing` for every call but `recall`.

    A memory that was taken back is never read again, even if the engine writes it late or cannot
    remove it.
    """

    def __init__(self, store: Store, engine: MemoryEngine) -> None:
        self._engine = engine
        self._withdrawn = store.withdrawn

    async def recall(self, npc_id: str, query: str, limit: int, threshold: float) -> list[Memory]:
        return self._kept(npc_id, await _call(self._engine.recall(npc_id, query, limit, threshold)))

    async def all(self, npc_id: str) -> list[Memory]:
        held = await _call(self._engine.all(npc_id))
        if len(kept := self._kept(npc_id, held)) < len(held):
            with suppress(Exception):
                await self.replace(npc_id, kept)
        return kept

    async def store(
        self, npc_id: str, memories: Sequence[Memory], commit: Callable[[], None] = lambda: None
    ) -> None:
        """If the engine or `commit` fails, or the task is cancelled, none of them is kept."""
        new = _keys(npc_id, memories) - _keys(npc_id, await self.all(npc_id))
        try:
            await _call(self._engine.store(npc_id, memories), len(memories))
            commit()
        except BaseException:
            self._withdrawn |= new
            with suppress(Exception):
                async with time_limit(SECONDS_TO_UNDO, "Taking memories back"):
                    await self.all(npc_id)
            raise
        self._withdrawn -= new

    async def replace(self, npc_id: str, memories: Sequence[Memory]) -> None:
        await _call(rewritable(self._engine).replace(npc_id, memories), len(memories))
        self._withdrawn -= _keys(npc_id, memories)

    async def npc_ids(self) -> list[str]:
        is_listed = isinstance(self._engine, RewritableMemory)
        return await _call(rewritable(self._engine).npc_ids()) if is_listed else []

    def _kept(self, npc_id: str, memories: list[Memory]) -> list[Memory]:
        return [item for item in memories if (npc_id, item.identity) not in self._withdrawn]


def rewritable(engine: MemoryEngine) -> RewritableMemory:
    if isinstance(engine, RewritableMemory):
        return engine
    raise NpcError(f"{type(engine).__name__} needs the methods `npc_ids` and `replace` for this.")


def _keys(npc_id: str, memories: Sequence[Memory]) -> set[tuple[str, object]]:
    return {(npc_id, memory.identity) for memory in memories}


async def _call(work: Awaitable[_Result], written: int = 0) -> _Result:
    with telling_player("The characters' memories could not be read or saved."):
        async with time_limit(_SECONDS + written, "The memory engine"):
            return await work
