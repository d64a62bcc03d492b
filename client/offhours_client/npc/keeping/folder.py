"""The NPCs that the commands keep between runs."""

from pathlib import Path

from offhours_client.errors import NpcError
from offhours_client.npc.actions import Restored
from offhours_client.npc.keeping.files import check_object, read_json, write_json
from offhours_client.npc.keeping.records import read_npcs, write_npc
from offhours_client.npc.memory.lance_memory import LanceMemory
from offhours_client.npc.state import NpcSlice, freeze
from offhours_client.npc.store import Store


class NpcFolder:
    """NPCs in `npcs.json`, and their memories in `memory/`. For one process at a time."""

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path).expanduser()
        self._file = self._path / "npcs.json"

    def memory(self) -> LanceMemory:
        return LanceMemory(self._path / "memory")

    def load(self, store: Store) -> None:
        if not self._file.exists():
            return
        saved = check_object(read_json(self._file), str(self._file), {"npcs": (list,)}, "npcs")
        npcs = read_npcs(saved["npcs"], str(self._file))
        active_id = next(reversed(npcs), store.state.npc.active_id)
        store.dispatch(Restored(NpcSlice(freeze({**store.state.npc.by_id, **npcs}), active_id)))

    def save(self, store: Store) -> None:
        npcs = [write_npc(npc_id, npc) for npc_id, npc in store.state.npc.by_id.items()]
        try:
            self._path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise NpcError(f"Cannot make the folder {self._path}: {error.strerror}.") from None
        write_json(self._file, {"npcs": npcs})
