"""Every NPC and every memory as plain JSON, for a game's own save file. No server is needed."""

from contextlib import suppress
from types import NoneType

from offhours_client.errors import NpcError, telling_player
from offhours_client.npc.actions import Restored
from offhours_client.npc.keeping.files import Kinds, check_object
from offhours_client.npc.keeping.records import read_memories, read_npcs, write_npc
from offhours_client.npc.memory.guarded import SECONDS_TO_UNDO, GuardedMemory, rewritable
from offhours_client.npc.ports import Memory, MemoryEngine
from offhours_client.npc.state import NpcSlice, freeze
from offhours_client.npc.store import Store
from offhours_client.npc.waiting import time_limit
from offhours_client.types import Json

_ByNpc = dict[str, list[Memory]]

_FORMAT, _VERSION = "offhours.npcs", 1
_SAVE: Kinds = {
    "format": (str,),
    "version": (int,),
    "activeId": (str, NoneType),
    "npcs": (list,),
    "memories": (dict,),
}


async def snapshot(store: Store, memory: MemoryEngine | None = None) -> Json:
    engine = None if memory is None else GuardedMemory(store, memory)
    async with store.writing:
        npcs = store.state.npc
        held = await _memories_of(engine, [*npcs.by_id]) if engine else {}
    memories = {npc_id: [item.to_wire() for item in items] for npc_id, items in held.items()}
    return {
        "format": _FORMAT,
        "version": _VERSION,
        "activeId": npcs.active_id,
        "npcs": [write_npc(npc_id, npc) for npc_id, npc in npcs.by_id.items()],
        "memories": {npc_id: items for npc_id, items in memories.items() if items},
    }


async def restore(store: Store, save: Json, memory: MemoryEngine | None = None) -> None:
    """Whatever came after the snapshot is gone, turns under way too. A bad one changes nothing."""
    with telling_player("This save cannot be loaded."):
        npcs, memories = _read(save)
    if memory is None and memories:
        raise NpcError("The snapshot holds memories. Pass a memory engine as `memory`.")
    async with store.writing:
        if memory is not None:
            engine = GuardedMemory(store, rewritable(memory))
            before = await _memories_of(engine, [*store.state.npc.by_id, *npcs.by_id, *memories])
            await _replace_all(engine, before, memories)
        store.dispatch(Restored(npcs))


def _read(save: Json) -> tuple[NpcSlice, _ByNpc]:
    label = (save.get("format"), save.get("version")) if isinstance(save, dict) else None
    if label != (_FORMAT, _VERSION):
        raise NpcError(f"This is not a snapshot of version {_VERSION}, which this client reads.")
    check_object(save, "The snapshot", _SAVE, *_SAVE)
    npcs = read_npcs(save["npcs"], "the snapshot")
    memories = {key: read_memories(items, repr(key)) for key, items in save["memories"].items()}
    return NpcSlice(freeze(npcs), save["activeId"] if save["activeId"] in npcs else None), memories


async def _memories_of(engine: GuardedMemory, known: list[str]) -> _ByNpc:
    npc_ids = dict.fromkeys([*known, *await engine.npc_ids()])
    return {npc_id: await engine.all(npc_id) for npc_id in npc_ids}


async def _replace_all(engine: GuardedMemory, before: _ByNpc, after: _ByNpc) -> None:
    try:
        # Adding comes first. It needs the embedder, and can be undone without it.
        for npc_id, memories in after.items():
            await engine.store(npc_id, memories)
        for npc_id in before:
            await engine.replace(npc_id, after.get(npc_id, []))
    except BaseException:
        for npc_id, memories in before.items():
            with suppress(Exception):
                async with time_limit(SECONDS_TO_UNDO + len(memories), "Putting memories back"):
                    await engine.replace(npc_id, memories)
        raise
