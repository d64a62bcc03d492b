"""The protocol's rounds: asking the mind, and doing as it says."""

from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass

from offhours_client.errors import NpcError, telling_player
from offhours_client.npc.actions import RunChanged, SliceChanged
from offhours_client.npc.cortex.loading import load_cortex
from offhours_client.npc.cortex.speech import may_act, spoken_so_far
from offhours_client.npc.memory.guarded import GuardedMemory
from offhours_client.npc.memory.recalling import recall_for
from offhours_client.npc.ports import Cortex, Memory, MemoryEngine, Prompt, StreamingCortex
from offhours_client.npc.scene import GameTime
from offhours_client.npc.state import Verdict, freeze
from offhours_client.npc.store import Store, tell
from offhours_client.resource import given
from offhours_client.types import Json

_MOST_REQUESTS = 8


class StaleError(Exception):
    pass


@dataclass
class Rounds:
    store: Store
    run_id: str
    npc_id: str
    cortex: Cortex
    memory: MemoryEngine | None
    now: GameTime | None
    on_speech: Callable[[str], None] | None
    on_download: Callable[[], None] = lambda: None
    _spoken: str = ""

    def note(self, **changes: object) -> None:
        self.store.dispatch(RunChanged(self.run_id, changes))

    def check_not_dropped(self) -> None:
        run = self.store.state.directive.runs.get(self.run_id)
        if run is None or run.status == "dropped":
            raise StaleError

    def engine(self) -> GuardedMemory:
        if self.memory is None:
            raise NpcError("The mind asked for a memory engine. Pass one as `memory`.")
        return GuardedMemory(self.store, self.memory)

    def speak(self, words: str) -> None:
        if self.on_speech and words != self._spoken and words.startswith(self._spoken):
            new, self._spoken = words.removeprefix(self._spoken), words
            self.note(speech=words)
            tell(self.on_speech, new)

    async def by_process(self, moment: Json) -> Verdict:
        request: Json = {"tape": moment | {"memories": []}}
        for _ in range(_MOST_REQUESTS):
            response = await self.store.server.mind.step(self.npc_id, "process", request)
            instruction = response["instruction"]
            if instruction["type"] == "Finalize":
                return _to_verdict(instruction, instruction.get("stateTransform"))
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
        moment = moment | {"memories": memories}
        inference = await mind.step(self.npc_id, "context", moment)
        first = await self._infer(inference)
        verdict = await mind.step(self.npc_id, "verdict", moment | {"generatedOutput": first})
        if retry := verdict.get("retry"):
            second = await self._infer(retry, is_retry=True)
            outputs = {"firstOutput": first, "generatedOutput": second}
            verdict = await mind.step(self.npc_id, "verdict", moment | outputs)
        verdict["warnings"] = [*inference.get("warnings", ()), *verdict.get("warnings", ())]
        return _to_verdict(verdict, verdict.get("stateDelta"))

    async def _obey(self, instruction: Json, moment: Json) -> Json:
        match instruction["type"]:
            case "IdentifyActor":
                persona, state = moment.get("persona"), moment["npcState"]
                return {"actor": given(npcId=self.npc_id, persona=persona, data=state)}
            case "QueryVector":
                return {"memories": await self._recall(instruction)}
            case "ExecuteInference":
                is_retry = bool(instruction.get("retry"))
                return {"generatedOutput": await self._infer(instruction, is_retry=is_retry)}
        raise NpcError(f"This client does not know the instruction {instruction['type']!r}.")

    async def _recall(self, wanted: Json) -> list[Json]:
        self.note(recall={key: value for key, value in wanted.items() if key != "type"})
        recalled = await recall_for(self.store, self.engine(), self.npc_id, wanted, self.now)
        self.check_not_dropped()
        self.store.dispatch(SliceChanged("memory", {"recalled": recalled}))
        return [memory.to_wire() for memory in recalled]

    async def _infer(self, inference: Json, *, is_retry: bool = False) -> str:
        self.check_not_dropped()
        self.note(prompt=inference["prompt"])
        prompt = Prompt(inference["prompt"])
        prompt.messages = inference.get("messages", ())
        await load_cortex(self.store, self.cortex, self.on_download)
        self.store.dispatch(SliceChanged("cortex", {"status": "thinking"}))
        outcome: Json = {"status": "ready"}
        try:
            with telling_player("The game's language model gave no answer."):
                if self.on_speech and isinstance(self.cortex, StreamingCortex) and not is_retry:
                    return await self._stream(self.cortex, prompt, inference)
                return await self.cortex.complete(prompt, inference["constraints"])
        except StaleError:
            raise
        except Exception as error:
            outcome = {"status": "failed", "error": str(error)}
            raise
        finally:
            self.store.dispatch(SliceChanged("cortex", outcome))

    async def _stream(self, cortex: StreamingCortex, prompt: Prompt, inference: Json) -> str:
        output, pieces = "", cortex.stream(prompt, inference["constraints"])
        try:
            async for piece in pieces:
                output += piece
                self.check_not_dropped()
                if not may_act(output, inference):
                    self.speak(spoken_so_far(output))
        finally:
            if isinstance(pieces, AsyncGenerator):
                await pieces.aclose()
        return output


def _to_verdict(wire: Json, state_change: Json | None) -> Verdict:
    return Verdict(
        valid=wire["valid"],
        dialogue=wire.get("dialogue", ""),
        signature=wire.get("signature", ""),
        action=freeze(wire.get("action")),
        memory_store=tuple(map(Memory.from_wire, wire.get("memoryStore", ()))),
        state_transform=freeze(state_change or {}),
        speech=wire.get("speech", ""),
        reason=wire.get("reason"),
        warnings=tuple(wire.get("warnings", ())),
        refused_action=freeze(wire.get("refusedAction")),
    )
