"""Which of an NPC's memories answer the mind's query."""

from collections.abc import Hashable

from offhours_client.npc.ports import Memory, MemoryEngine
from offhours_client.npc.scene import GameTime
from offhours_client.npc.store import Store
from offhours_client.types import Json

_UNFORGETTABLE = 0.9
_JUST_NOW = 1 / 48


async def recall_for(
    store: Store, engine: MemoryEngine, npc_id: str, wanted: Json, now: GameTime | None
) -> list[Memory]:
    """What is like the query, and whatever the query, what matters most or has just happened."""
    async with store.writing:
        everything = await engine.all(npc_id)
    # A slow embedder must not hold up a save.
    similar = await engine.recall(
        npc_id, wanted["query"], len(everything) or 1, wanted["threshold"]
    )
    found: dict[Hashable, Memory] = {m.identity: m for m in everything if _is_on_its_mind(m, now)}
    found |= {memory.identity: memory for memory in similar}
    askers = (None, wanted.get("speakerId"))
    known = [memory for memory in found.values() if memory.shared or memory.speaker_id in askers]
    distinct: dict[str, Memory] = {}
    for memory in sorted(known, key=lambda memory: -_weigh(memory, now)):
        distinct.setdefault(memory.text, memory)
    return list(distinct.values())[: wanted["limit"]]


def _age(memory: Memory, now: GameTime | None) -> float:
    """In days."""
    return abs(now.days - memory.at.days) if now and memory.at else 1


def _is_on_its_mind(memory: Memory, now: GameTime | None) -> bool:
    is_fresh = memory.type == "event" and _age(memory, now) <= _JUST_NOW
    return is_fresh or memory.importance >= _UNFORGETTABLE


def _weigh(memory: Memory, now: GameTime | None) -> float:
    return (memory.similarity or 0) + 0.75 * memory.importance + 0.2 / (1 + _age(memory, now))
