"""The protocol's rounds: asking the mind, and doing as it says."""

from collections.abc import Callable
from dataclasses import dataclass

from offhours_client.errors import NpcError
from offhours_client.npc.actions import RunChanged, SliceChanged
from offhours_client.npc.cortex.speech import spoken_so_far
from offhours_client.npc.memory.recalling import recall_for
from offhours_client.npc.ports import Cortex, Memory, MemoryEngine, Prompt, StreamingCortex
from offhours_client.npc.scene import GameTime
from offhours_client.npc.state import Verdict, freeze
from offhours_client.npc.store import Store
from offhours_client.resource import given
from offhours_client.types import Json

_MOST_REQUESTS = 8


class StaleError(Exception):
    pass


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


@dataclass
class Rounds:
    store: Store
    run_id: str
    npc_id: str
    cortex: Cortex
    memory: MemoryEngine | None
    now: GameTime | None
    on_speech: Callable[[str], None] | None
    _spoken: str = ""

    def note(self, **changes: object) -> None:
        self.store.dispatch(RunChanged(self.run_id, changes))

    def check_not_dropped(self) -> None:
        run = self.store.state.directive.runs.get(self.run_id)
        if run is None or run.status == "dropped":
            raise StaleError

    def engine(self) -> MemoryEngine:
        if self.memory is None:
            raise NpcError("The mind asked for a memory engine. Pass one as `memory`.")
        return self.memory

    async def by_process(self, moment: Json) -> Verdict:
        request: Json = {"tape": moment | {"memories": []}}
        for _ in range(_MOST_REQUESTS):
            response = await self.store.server.mind.step(self.npc_id, "process", request)
            instruction = response["instruction"]
            if instruction["type"] == "Finalize":
                return self._conclude(instruction, instruction.get("stateTransform"))
            result = await self._obey(instruction, moment)
            request = {
                "tape": response["tape"],
                "lastResult": {"type": f"{instruction['type']}Result", **result},
            }
        raise NpcError(f"The mind gave no verdict in {_MOST_REQUESTS} requests.")

    async def by_three_calls(self, moment: Json) -> Verdict:
        mind = self.store.server.mind
        wanted = (await mind.step(self.npc_id, "directive", moment))["memoryRecall"]
        memories = [] if self.memory is None else await self._recall(wanted)
        inference = await mind.step(self.npc_id, "context", moment | {"memories": memories})
        output = {"generatedOutput": await self._infer(inference)}
        verdict = await mind.step(self.npc_id, "verdict", moment | output)
        verdict["warnings"] = [*inference.get("warnings", ()), *verdict.get("warnings", ())]
        return self._conclude(verdict, verdict.get("stateDelta"))

    async def _obey(self, instruction: Json, moment: Json) -> Json:
        match instruction["type"]:
            case "IdentifyActor":
                persona, state = moment.get("persona"), moment["npcState"]
                return {"actor": given(npcId=self.npc_id, persona=persona, data=state)}
            case "QueryVector":
                return {"memories": await self._recall(instruction)}
            case "ExecuteInference":
                return {"generatedOutput": await self._infer(instruction)}
        raise NpcError(f"This client does not know the instruction {instruction['type']!r}.")

    async def _recall(self, wanted: Json) -> list[Json]:
        self.note(recall={key: value for key, value in wanted.items() if key != "type"})
        async with self.store.writing:
            recalled = await recall_for(self.engine(), self.npc_id, wanted, self.now)
        self.store.dispatch(SliceChanged("memory", {"recalled": recalled}))
        return [memory.to_wire() for memory in recalled]

    async def _infer(self, inference: Json) -> str:
        self.check_not_dropped()
        self.note(prompt=inference["prompt"])
        prompt = Prompt(inference["prompt"])
        prompt.messages = inference.get("messages", ())
        await load_cortex(self.store, self.cortex)
        self.store.dispatch(SliceChanged("cortex", {"status": "thinking"}))
        outcome: Json = {"status": "ready"}
        try:
            if not (self.on_speech and isinstance(self.cortex, StreamingCortex)):
                return await self.cortex.complete(prompt, inference["constraints"])
            output = ""
            async for piece in self.cortex.stream(prompt, inference["constraints"]):
                output += piece
                self._speak(spoken_so_far(output))
            return output
        except StaleError:
            raise
        except Exception as error:
            outcome = {"status": "failed", "error": str(error)}
            raise
        finally:
            self.store.dispatch(SliceChanged("cortex", outcome))

    def _speak(self, words: str) -> None:
        self.check_not_dropped()
        if self.on_speech and words != self._spoken and words.startswith(self._spoken):
            new, self._spoken = words.removeprefix(self._spoken), words
            self.note(speech=words)
            self.on_speech(new)

    def _conclude(self, wire: Json, state_change: Json | None) -> Verdict:
        verdict = Verdict(
            valid=wire["valid"],
            dialogue=wire.get("dialogue", ""),
            signature=wire.get("signature", ""),
            action=freeze(wire.get("action")),
            memory_store=tuple(map(Memory.from_wire, wire.get("memoryStore", ()))),
            state_transform=freeze(state_change or {}),
            speech=wire.get("speech", ""),
            reason=wire.get("reason"),
            warnings=tuple(wire.get("warnings", ())),
        )
        self._speak(verdict.speech)
        return verdict
