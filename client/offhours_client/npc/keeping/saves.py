"""Every NPC and every memory as plain JSON, for a game's own save file. No server is needed."""

from types import NoneType

from offhours_client.errors import NpcError
from offhours_client.npc.actions import Restored
from offhours_client.npc.keeping.files import Kinds, check_object
from offhours_client.npc.keeping.records import read_memories, read_npcs, write_npc
from offhours_client.npc.memory.editing import rewritable
from offhours_client.npc.ports import MemoryEngine, RewritableMemory
from offhours_client.npc.state import NpcSlice, freeze
from offhours_client.npc.store import Store
from offhours_client.types import Json

_FORMAT, _VERSION = "offhours.npcs", 1
_SAVE: Kinds = {
    "format": (str,),
    "version": (int,),
    "activeId": (str, NoneType),
    "npcs": (list,),
    "memories": (dict,),
}


async def snapshot(store: Store, memory: MemoryEngine | None = None) -> Json:
    async with store.writing:
        npcs = store.state.npc
        others = await memory.npc_ids() if isinstance(memory, RewritableMemory) else []
        memories = {
            npc_id: [item.to_wire() for item in await memory.all(npc_id)]
            for npc_id in dict.fromkeys([*npcs.by_id, *others])
            if memory is not None
        }
    return {
        "format": _FORMAT,
        "version": _VERSION,
        "activeId": npcs.active_id,
        "npcs": [write_npc(npc_id, npc) for npc_id, npc in npcs.by_id.items()],
        "memories": {npc_id: items for npc_id, items in memories.items() if items},
    }


async def restore(store: Store, save: Json, memory: MemoryEngine | None = None) -> None:
    """Whatever came after the snapshot is gone, turns under way too. A bad one changes nothing."""
    if not isinstance(save, dict) or (save.get("format"), save.get("version")) != (
        _FORMAT,
        _VERSION,
    ):
        raise NpcError(f"This is not a snapshot of version {_VERSION}, which this client reads.")
    check_object(save, "The snapshot", _SAVE, *_SAVE)
    npcs = read_npcs(save["npcs"], "the snapshot")
    memories = {key: read_memories(items, repr(key)) for key, items in save["memories"].items()}
    if (engine := rewritable(memory)) is None and memories:
        raise NpcError("The snapshot holds memories. Pass a memory engine as `memory`.")
    async with store.writing:
        known = [*store.state.npc.by_id, *npcs, *memories]
        if engine is not None:
            for npc_id in dict.fromkeys([*known, *await engine.npc_ids()]):
                await engine.replace(npc_id, memories.get(npc_id, []))
        active_id = save["activeId"] if save["activeId"] in npcs else None
        store.dispatch(Restored(NpcSlice(freeze(npcs), active_id)))
