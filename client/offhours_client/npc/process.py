"""Running the protocol's rounds for one thing that the player says."""

import uuid
from dataclasses import dataclass
from typing import Literal

from offhours_client.errors import NpcError
from offhours_client.npc.actions import RunChanged, RunStarted, SliceChanged, VerdictReached
from offhours_client.npc.ports import Cortex, Memory, MemoryEngine
from offhours_client.npc.state import Npc, Verdict, freeze, thaw
from offhours_client.npc.store import Store
from offhours_client.resource import given
from offhours_client.types import Json

_MOST_REQUESTS = 8


async def process_npc(
    store: Store,
    npc_id: str | None,
    text: str,
    cortex: Cortex,
    memory: MemoryEngine | None = None,
    persona: str | Json | None = None,
    *,
    context: Json | None = None,
    path: Literal["process", "three_call"] = "process",
) -> Verdict:
    """The id and persona default to the active NPC's. A stored persona needs only its id."""
    if not (npc_id := npc_id or store.state.npc.active_id):
        raise NpcError("Give an npc_id, or dispatch SetNpc to make an NPC active.")
    if not text or not text.strip():
        raise NpcError("Give the text that the NPC hears.")
    if cortex is None:
        raise NpcError("Give a cortex: the body runs the model.")
    npc = store.state.npc.by_id.get(npc_id, Npc())
    scene = given(
        observation=text,
        npcState=thaw(npc.state),
        context=(context or {}) | ({"memory": False} if memory is None else {}),
        persona=persona or thaw(npc.persona),
        rulesetId=npc.ruleset_id,
    )
    run = _Run(store, uuid.uuid4().hex, npc_id, cortex, memory)
    store.dispatch(RunStarted(run.id, npc_id, text))
    try:
        verdict = await (run.by_process if path == "process" else run.by_three_calls)(scene)
        await run.remember(verdict)
    except BaseException as error:
        run.note(status="failed", error=str(error) or type(error).__name__)
        raise
    store.dispatch(VerdictReached(run.id, npc_id, text, verdict))
    return verdict


async def load_cortex(store: Store, cortex: Cortex) -> None:
    """`process_npc` does this by itself. Call it early to show a loading screen instead."""

    def report(progress: float) -> None:
        store.dispatch(SliceChanged("cortex", {"status": "loading", "progress": progress}))

    if store.state.cortex.status in ("idle", "failed"):
        report(0)
    try:
        await cortex.load(report)
    except Exception as error:
        store.dispatch(SliceChanged("cortex", {"status": "failed", "error": str(error)}))
        raise
    store.dispatch(SliceChanged("cortex", {"status": "ready", "progress": 1, "error": None}))


@dataclass(frozen=True)
class _Run:
    store: Store
    id: str
    npc_id: str
    cortex: Cortex
    memory: MemoryEngine | None

    def note(self, **changes: object) -> None:
        self.store.dispatch(RunChanged(self.id, changes))

    async def by_process(self, scene: Json) -> Verdict:
        request: Json = {"tape": scene | {"memories": []}}
        for _ in range(_MOST_REQUESTS):
            response = await self.store.server.mind.step(self.npc_id, "process", request)
            instruction = response["instruction"]
            if instruction["type"] == "Finalize":
                return _to_verdict(instruction, instruction.get("stateTransform"))
            result = {"type": f"{instruction['type']}Result"} | await self._obey(instruction, scene)
            request = {"tape": response["tape"], "lastResult": result}
        raise NpcError(f"The mind gave no verdict in {_MOST_REQUESTS} requests.")

    async def by_three_calls(self, scene: Json) -> Verdict:
        mind = self.store.server.mind
        wanted = (await mind.step(self.npc_id, "directive", scene))["memoryRecall"]
        memories = [] if self.memory is None else await self._recall(wanted)
        inference = await mind.step(self.npc_id, "context", scene | {"memories": memories})
        output = {"generatedOutput": await self._infer(inference)}
        verdict = await mind.step(self.npc_id, "verdict", scene | output)
        return _to_verdict(verdict, verdict.get("stateDelta"))

    async def remember(self, verdict: Verdict) -> None:
        if verdict.valid and verdict.memory_store:
            await self._engine().store(self.npc_id, verdict.memory_store)
            self.store.dispatch(SliceChanged("memory", {"stored": verdict.memory_store}))

    async def _obey(self, instruction: Json, scene: Json) -> Json:
        match instruction["type"]:
            case "IdentifyActor":
                persona, state = scene.get("persona"), scene["npcState"]
                return {"actor": given(npcId=self.npc_id, persona=persona, data=state)}
            case "QueryVector":
                return {"memories": await self._recall(instruction)}
            case "ExecuteInference":
                return {"generatedOutput": await self._infer(instruction)}
        raise NpcError(f"This client does not know the instruction {instruction['type']!r}.")

    async def _recall(self, wanted: Json) -> list[Json]:
        query, limit, threshold = wanted["query"], wanted["limit"], wanted["threshold"]
        self.note(recall={"query": query, "limit": limit, "threshold": threshold})
        recalled = await self._engine().recall(self.npc_id, query, limit, threshold)
        self.store.dispatch(SliceChanged("memory", {"recalled": recalled}))
        return [memory.to_wire() for memory in recalled]

    async def _infer(self, inference: Json) -> str:
        self.note(prompt=inference["prompt"])
        await load_cortex(self.store, self.cortex)
        self.store.dispatch(SliceChanged("cortex", {"status": "thinking"}))
        outcome: Json = {"status": "ready"}
        try:
            return await self.cortex.complete(inference["prompt"], inference["constraints"])
        except Exception as error:
            outcome = {"status": "failed", "error": str(error)}
            raise
        finally:
            self.store.dispatch(SliceChanged("cortex", outcome))

    def _engine(self) -> MemoryEngine:
        if self.memory is None:
            raise NpcError("The mind asked for a memory engine. Pass one as `memory`.")
        return self.memory


def _to_verdict(wire: Json, state_change: Json | None) -> Verdict:
    return Verdict(
        valid=wire["valid"],
        dialogue=wire.get("dialogue", ""),
        signature=wire.get("signature", ""),
        action=freeze(wire.get("action")),
        memory_store=tuple(map(Memory.from_wire, wire.get("memoryStore", ()))),
        state_transform=freeze(state_change or {}),
    )
