"""The NPCs that the commands keep between runs."""

from pathlib import Path
from types import NoneType

from offhours_client.errors import NpcError
from offhours_client.npc.actions import SetNpc
from offhours_client.npc.files import Kinds, check_object, read_json, write_json
from offhours_client.npc.lance_memory import LanceMemory
from offhours_client.npc.state import thaw
from offhours_client.npc.store import Store

_NPC: Kinds = {
    "npcId": (str,),
    "persona": (str, dict, NoneType),
    "state": (dict,),
    "rulesetId": (str, NoneType),
}


class NpcFolder:
    """Personas and states in `npcs.json`, and memories in `memory/`. For one process at a time."""

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path).expanduser()
        self._file = self._path / "npcs.json"

    def memory(self) -> LanceMemory:
        return LanceMemory(self._path / "memory")

    def load(self, store: Store) -> None:
        if not self._file.exists():
            return
        saved = check_object(read_json(self._file), str(self._file), {"npcs": (list,)}, "npcs")
        for number, item in enumerate(saved["npcs"], 1):
            npc = check_object(item, f"NPC {number} of {self._file}", _NPC, *_NPC)
            store.dispatch(SetNpc(npc["npcId"], npc["persona"], npc["state"], npc["rulesetId"]))

    def save(self, store: Store) -> None:
        npcs = [
            {"npcId": key, "persona": npc.persona, "state": npc.state, "rulesetId": npc.ruleset_id}
            for key, npc in store.state.npc.by_id.items()
        ]
        try:
            self._path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise NpcError(f"Cannot make the folder {self._path}: {error.strerror}.") from None
        write_json(self._file, {"npcs": thaw(npcs)})
