"""Plays steps of scenarios.json on the Python body, and gives what happened at each."""

import asyncio
import json
from types import SimpleNamespace

import httpx
from offhours_client import Offhours
from offhours_client import npc as body

from tests.js.faults import Faults
from tests.support.npcs.body import bag_of_words


def failure(error):
    if isinstance(error, asyncio.CancelledError):
        return {"error": {"message": "Aborted", "playerMessage": "Cancelled."}}
    return {"error": {"message": str(error), "playerMessage": error.player_message}}


class Player:
    def __init__(self, store, endpoint, faults, folder, given):
        npc, self.path, self.keys = given["npc"], given["path"], given["keys"]
        self.store, self.endpoint, self.faults, self.id = store, endpoint, faults, npc["id"]
        self.memory, self.file = body.InMemory(faults.embedder(bag_of_words)), folder / "soul.json"
        self.signature = None
        store.dispatch(body.SetNpc(self.id, npc["persona"], npc["state"], npc["rulesetId"]))

    async def take(self, step):
        store, memory = self.store, self.memory
        scene = {"now": body.GameTime.from_wire(step.get("now"))}
        scene |= {key: step[key] for key in ("shared", "importance") if key in step}
        if "speaker" in step:
            scene["speaker"] = body.Speaker.from_wire(step["speaker"])
        deeds = {
            "say": lambda: self.say(step, scene),
            "together": lambda: asyncio.gather(*map(self.take, step["steps"])),
            "observe": lambda: body.observe(store, self.id, step["text"], memory, **scene),
            "forget": lambda: body.forget(store, self.id, memory, containing=step["containing"]),
            "update": lambda: self.dispatch(body.UpdateNpcState(self.id, step["changes"])),
            "remove": lambda: self.dispatch(body.RemoveNpc(self.id)),
            "save": self.save,
            "load": lambda: self.load(step),
            "look": lambda: body.snapshot(store, memory),
            "exportSoul": self.export_soul,
            "importSoul": lambda: self.import_soul(step["signed"]),
        }
        return await deeds[step["do"]]()

    async def say(self, step, scene):
        store, faults, seen, pieces = self.store, self.faults, {}, []
        fault, forged = step.get("fault"), step.get("forged")

        def strike(how):
            if how == "is cancelled":
                turn.cancel()
            if how == "goes stale":
                store.dispatch(body.UpdateNpcState(self.id, {"asleep": True}))

        def listen(_):
            is_over = list(store.state.directive.runs.values())[-1].status != "running"
            if is_over and step.get("listener") == "throws":
                raise RuntimeError("The listener failed.")
            if is_over and step.get("listener") == "cancels":
                asyncio.get_running_loop().call_soon(turn.cancel)

        faults.begin(fault, {"signature": self.signature} if forged == "replay" else forged, strike)
        scene |= {"path": self.path, "turn_id": step.get("turnId"), "keys": self.keys}
        scene["on_speech"] = lambda words: listen(pieces.append(words))
        scene["timeout"] = 0.2 if fault and fault["how"] == "times out" else None
        cortex, memory = self.cortex(step, seen), faults.memory(self.memory)
        turn = asyncio.create_task(
            body.process_npc(store, self.id, step["text"], cortex, memory, **scene)
        )
        unsubscribe = store.subscribe(listen)
        try:
            verdict = await turn
            self.signature = verdict.signature or self.signature
            camel_case = {"turnId": verdict.turn_id, "isStale": verdict.is_stale}
            seen["verdict"] = vars(verdict) | camel_case | {"refusedAction": verdict.refused_action}
        except (Exception, asyncio.CancelledError) as error:
            seen |= failure(error)
        unsubscribe()
        npc, passed = store.state.npc.by_id.get(self.id), faults.passed
        faults.begin()
        seen |= {"streamed": "".join(pieces), "pieces": len(pieces), "state": npc and npc.state}
        remembered = [item.text for item in await self.memory.all(self.id)]
        return seen | {"passed": passed, "remembered": remembered}

    def cortex(self, step, seen):
        async def begin(prompt):
            seen["prompt"] = prompt
            await self.faults.reach("inference")
            if "during" in step:
                await self.take(step["during"])

        async def complete(prompt, constraints):
            await begin(prompt)
            return await self.endpoint.complete(prompt, constraints)

        async def stream(prompt, constraints):
            await begin(prompt)
            async for piece in self.endpoint.stream(prompt, constraints):
                yield piece

        load = self.faults.before("load", self.endpoint.load)
        return SimpleNamespace(load=load, complete=complete, stream=stream)

    async def load(self, step):
        self.faults.begin(step.get("fault"))
        try:
            return await body.restore(self.store, step.get("save") or self.saved, self.memory)
        except Exception as error:
            return failure(error)

    async def dispatch(self, action):
        self.store.dispatch(action)

    async def save(self):
        self.saved = await body.snapshot(self.store, self.memory)
        return self.saved

    async def export_soul(self):
        await body.export_soul(self.store, self.id, self.file, self.memory)
        return json.loads(self.file.read_bytes())

    async def import_soul(self, signed):
        self.file.write_text(json.dumps(signed))
        await body.import_soul(self.store, self.file, self.memory)


async def play(folder, given):
    endpoint, faults = body.OpenAICortex(given["modelUrl"], "scripted"), Faults()
    async with (
        Offhours(given["apiUrl"], http=httpx.AsyncClient(transport=faults)) as server,
        endpoint,
    ):
        player = Player(body.Store(server), endpoint, faults, folder, given)
        return [await player.take(step) for step in given["steps"]]
