"""An NPC as one file, which the mind signs."""

from pathlib import Path

from offhours_client.errors import NpcError
from offhours_client.npc.actions import SetNpc, SliceChanged, npc_of
from offhours_client.npc.keeping.files import Kinds, check_object, read_json, write_json
from offhours_client.npc.keeping.records import IDENTITY, identity_of, read_memories
from offhours_client.npc.memory.guarded import GuardedMemory
from offhours_client.npc.ports import Memory, MemoryEngine
from offhours_client.npc.state import SoulSlice
from offhours_client.npc.store import Store
from offhours_client.types import Json

_VERSION = 1
_FILE: Kinds = {"soul": (dict,), "signature": (str,)}
_SOUL: Kinds = {"version": (int,), **IDENTITY, "memories": (list,)}


async def export_soul(
    store: Store, npc_id: str, path: str | Path, memory: MemoryEngine | None = None
) -> None:
    async with store.writing:
        npc = npc_of(store.state, npc_id)
        memories = await GuardedMemory(store, memory).all(npc_id) if memory else []
    soul = {
        "version": _VERSION,
        **identity_of(npc_id, npc),
        "memories": [item.to_wire() for item in memories],
    }
    write_json(path, {"soul": soul, "signature": await store.server.mind.sign_soul(soul)})
    _report(store, SoulSlice("exported", npc_id, str(path)))


async def verify_soul(store: Store, path: str | Path) -> Json:
    """The soul, if this server signed it as it stands. Otherwise an NpcError says why not."""
    try:
        soul = await _read_verified(store, path)
    except NpcError as error:
        _report(store, SoulSlice("rejected", None, str(path), str(error)))
        raise
    _report(store, SoulSlice("verified", soul["npcId"], str(path)))
    return soul


async def import_soul(
    store: Store, path: str | Path, memory: MemoryEngine | None = None, npc_id: str | None = None
) -> str:
    """Gives the NPC's id. Its persona and state are replaced, and its memories are added to."""
    soul = await verify_soul(store, path)
    npc_id = npc_id or str(soul["npcId"])
    if soul["memories"]:
        if memory is None:
            raise NpcError(f"{path} holds memories. Pass a memory engine as `memory`.")
        async with store.writing:
            memories = [Memory.from_wire(item) for item in soul["memories"]]
            await GuardedMemory(store, memory).store(npc_id, memories)
    store.dispatch(SetNpc(npc_id, soul["persona"], soul["state"], soul["rulesetId"]))
    _report(store, SoulSlice("imported", npc_id, str(path)))
    return npc_id


async def _read_verified(store: Store, path: str | Path) -> Json:
    signed = check_object(read_json(path), str(path), _FILE, *_FILE)
    answer = await store.server.mind.verify_soul(signed["soul"], signed["signature"])
    if not answer["valid"]:
        raise NpcError(f"{path} fails verification. {answer['reason']}")
    if signed["soul"].get("version") != _VERSION:
        raise NpcError(f"{path} is not a soul of version {_VERSION}, which this client reads.")
    soul = check_object(signed["soul"], f"The soul in {path}", _SOUL, *_SOUL)
    read_memories(soul["memories"], str(path))
    return soul


def _report(store: Store, news: SoulSlice) -> None:
    store.dispatch(SliceChanged("soul", vars(news)))
