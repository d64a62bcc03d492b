"""Memories in a LanceDB folder, which outlast the process."""

import asyncio
import dataclasses
import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from offhours_client.errors import NpcError
from offhours_client.npc.extras import import_extra, require
from offhours_client.npc.memory.embedder import Embedder, LocalEmbedder, vector_of
from offhours_client.npc.ports import Memory
from offhours_client.types import Json

_Result = TypeVar("_Result")

_TABLE = "memories"
_READ = ["position", "text", "type", "importance", "scene"]
_SCENE_FIELDS = ("speakerId", "shared", "at")
# Every write adds a file, and a search opens them all.
_WRITES_BETWEEN_COMPACTIONS = 100


class LanceMemory:
    """A folder must always be opened with the same embedder."""

    def __init__(self, path: str | Path, embedder: Embedder | None = None) -> None:
        require("lancedb", "lancedb")
        self._path = Path(path).expanduser().absolute()
        self._embed = embedder or LocalEmbedder()
        self._writing = asyncio.Lock()
        # One thread, so that a read comes after a write whose caller has stopped waiting.
        self._worker = ThreadPoolExecutor(1)
        self._width = 0
        self._table: Any = None

    async def recall(self, npc_id: str, query: str, limit: int, threshold: float) -> list[Memory]:
        vector = await vector_of(query, self._embed)

        def nearest(table: Any) -> list[Json]:
            search = table.search(vector).distance_type("cosine")
            search = search.where(_owned_by(npc_id), prefilter=True)
            return list(search.select([*_READ, "_distance"]).limit(limit).to_list())

        found = [(row, 1 - row["_distance"]) for row in await self._run(nearest)]
        return [_to_memory(row, score) for row, score in found if score >= threshold]

    async def store(self, npc_id: str, memories: Sequence[Memory]) -> None:
        def add(table: Any) -> None:
            table.add(rows)
            if table.version % _WRITES_BETWEEN_COMPACTIONS == 0:
                table.optimize()

        async with self._writing:
            if rows := await self._new_rows(npc_id, memories, await self.all(npc_id), {}):
                await self._run(add)

    async def replace(self, npc_id: str, memories: Sequence[Memory]) -> None:
        def rewrite(table: Any) -> None:
            if rows:  # One commit, so that a crash leaves the old memories or the new.
                merge = table.merge_insert(["owner", "position"]).when_matched_update_all()
                merge = merge.when_not_matched_insert_all()
                merge.when_not_matched_by_source_delete(_owned_by(npc_id)).execute(rows)
            else:
                table.delete(_owned_by(npc_id))

        async with self._writing:
            before = await self._run(lambda table: _rows_of(table, npc_id, [*_READ, "vector"]))
            if [*map(_to_memory, before)] != [*memories]:
                vectors = {row["text"]: row["vector"] for row in before}
                rows = await self._new_rows(npc_id, memories, [], vectors)
                await self._run(rewrite)

    async def all(self, npc_id: str) -> list[Memory]:
        return [*map(_to_memory, await self._run(lambda table: _rows_of(table, npc_id, _READ)))]

    async def npc_ids(self) -> list[str]:
        rows = await self._run(lambda t: t.search().select(["npc_id"]).limit(None).to_list())
        return sorted({row["npc_id"] for row in rows} - {None})

    async def _new_rows(
        self, npc_id: str, memories: Sequence[Memory], known: list[Memory], vectors: Json
    ) -> list[Json]:
        """Rows for those that are not yet `known`, with positions after them."""
        identities, rows = {memory.identity for memory in known}, []
        for memory in memories:
            if memory.identity not in identities:
                vector = vectors.get(memory.text) or await vector_of(memory.text, self._embed)
                rows.append(_to_row(npc_id, len(identities), memory, vector))
                identities.add(memory.identity)
        return rows

    async def _run(self, work: Callable[[Any], _Result]) -> _Result:
        def on_table() -> _Result:
            if self._table is None:
                self._table = self._open()
            return work(self._table)

        self._width = self._width or len(await vector_of("How wide is a vector?", self._embed))
        try:
            return await asyncio.get_running_loop().run_in_executor(self._worker, on_table)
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
            "vector": arrow.list_(arrow.float32(), self._width),
        }
        database = lancedb.connect(self._path, read_consistency_interval=timedelta(0))
        try:
            table = database.open_table(_TABLE)
        except ValueError:
            table = database.create_table(_TABLE, schema=arrow.schema(columns), exist_ok=True)
        # The first release's folders lack these.
        if missing := [name for name in ("npc_id", "scene") if name not in table.schema.names]:
            table.add_columns(dict.fromkeys(missing, "CAST(NULL AS string)"))
        return table


def _to_row(npc_id: str, position: int, memory: Memory, vector: Sequence[float]) -> Json:
    scene = {key: value for key, value in memory.to_wire().items() if key in _SCENE_FIELDS}
    return {
        "owner": _owner(npc_id),
        "position": position,
        "text": memory.text,
        "type": memory.type,
        "importance": memory.importance,
        "vector": list(vector),
        "npc_id": npc_id,
        "scene": json.dumps(scene),
    }


def _owner(npc_id: str) -> str:
    """A filter is SQL, so only a digest of the id goes into one."""
    return hashlib.sha256(npc_id.encode()).hexdigest()


def _owned_by(npc_id: str) -> str:
    return f"owner = '{_owner(npc_id)}'"


def _rows_of(table: Any, npc_id: str, columns: list[str]) -> list[Json]:
    rows = table.search().where(_owned_by(npc_id)).select(columns).limit(None).to_list()
    return sorted(rows, key=lambda row: row["position"])


def _to_memory(row: Json, similarity: float | None = None) -> Memory:
    memory = Memory.from_wire(row | json.loads(row["scene"] or "{}"))
    return dataclasses.replace(memory, similarity=similarity)
