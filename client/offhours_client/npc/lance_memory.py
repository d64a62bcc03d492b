"""Memories in a LanceDB folder, which outlast the process."""

import asyncio
import hashlib
import threading
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from offhours_client.errors import NpcError
from offhours_client.npc.embedder import Embedder, LocalEmbedder
from offhours_client.npc.extras import import_extra, require
from offhours_client.npc.ports import Memory
from offhours_client.types import Json

_Result = TypeVar("_Result")

_TABLE = "memories"
# Every write adds a file, and a search opens them all.
_WRITES_BETWEEN_COMPACTIONS = 100


class LanceMemory:
    """A folder must always be opened with the same embedder."""

    def __init__(self, path: str | Path, embedder: Embedder | None = None) -> None:
        require("lancedb", "lancedb")
        self._path = Path(path).expanduser().absolute()
        self._embed = embedder or LocalEmbedder()
        self._lock = threading.Lock()
        self._table: Any = None

    async def recall(self, npc_id: str, query: str, limit: int, threshold: float) -> list[Memory]:
        def nearest(table: Any) -> list[Json]:
            search = table.search(list(self._embed(query))).distance_type("cosine")
            return list(search.where(_owned_by(npc_id), prefilter=True).limit(limit).to_list())

        found = [(row, 1 - row["_distance"]) for row in await self._run(nearest)]
        return [_to_memory(row, score) for row, score in found if score >= threshold]

    async def store(self, npc_id: str, memories: Sequence[Memory]) -> None:
        def add(table: Any) -> None:
            known = {row["text"] for row in _rows_of(table, npc_id)}
            rows = []
            for memory in memories:
                if memory.text not in known:
                    rows.append(self._to_row(npc_id, memory, position=len(known)))
                    known.add(memory.text)
            if rows:
                table.add(rows)
                if table.version % _WRITES_BETWEEN_COMPACTIONS == 0:
                    table.optimize()

        await self._run(add)

    async def all(self, npc_id: str) -> list[Memory]:
        rows = await self._run(lambda table: _rows_of(table, npc_id))
        return [_to_memory(row) for row in sorted(rows, key=lambda row: row["position"])]

    async def _run(self, work: Callable[[Any], _Result]) -> _Result:
        def alone() -> _Result:
            with self._lock:
                if self._table is None:
                    self._table = self._open()
                return work(self._table)

        try:
            return await asyncio.to_thread(alone)
        except (OSError, RuntimeError, ValueError) as error:
            raise NpcError(f"Could not use the memories in {self._path}: {error}") from error

    def _open(self) -> Any:
        lancedb, arrow = import_extra("lancedb", "lancedb"), import_extra("pyarrow", "lancedb")
        columns = {
            "owner": arrow.string(),
            "position": arrow.int64(),
            "text": arrow.string(),
            "type": arrow.string(),
            "importance": arrow.float64(),
            "vector": arrow.list_(arrow.float32(), len(self._embed("How wide is a vector?"))),
        }
        database = lancedb.connect(self._path, read_consistency_interval=timedelta(0))
        return database.create_table(_TABLE, schema=arrow.schema(columns), exist_ok=True)

    def _to_row(self, npc_id: str, memory: Memory, position: int) -> Json:
        return {
            "owner": _owner(npc_id),
            "position": position,
            "text": memory.text,
            "type": memory.type,
            "importance": memory.importance,
            "vector": list(self._embed(memory.text)),
        }


def _owner(npc_id: str) -> str:
    """A filter is SQL, so only a digest of the id goes into one."""
    return hashlib.sha256(npc_id.encode()).hexdigest()


def _owned_by(npc_id: str) -> str:
    return f"owner = '{_owner(npc_id)}'"


def _rows_of(table: Any, npc_id: str) -> list[Json]:
    search = table.search().where(_owned_by(npc_id))
    return list(search.select(["position", "text", "type", "importance"]).limit(None).to_list())


def _to_memory(row: Json, similarity: float | None = None) -> Memory:
    return Memory(row["text"], row["type"], row["importance"], similarity)
