"""Plays steps of scenarios.json on the Python body, and gives what happened at each."""

import asyncio
import json
from types import SimpleNamespace

from offhours_client import Offhours
from offhours_client import npc as body


class Player:
    def __init__(self, store, endpoint, folder, npc, path):
        self.store, self.endpoint, self.id, self.path = store, endpoint, npc["id"], path
        self.memory, self.file = body.InMemory("words"), folder / "soul.json"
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
            "load": lambda: body.restore(store, step.get("save") or self.saved, memory),
            "exportSoul": self.export_soul,
            "importSoul": lambda: self.import_soul(step["signed"]),
        }
        return await deeds[step["do"]]()

    async def say(self, step, scene):
        seen, pieces = {}, []

        async def complete(prompt, constraints):
            seen["prompt"] = prompt
            if "during" in step:
                await self.take(step["during"])
            return await self.endpoint.complete(prompt, constraints)

        cortex = SimpleNamespace(load=self.endpoint.load, complete=complete)
        scene |= {"path": self.path, "turn_id": step.get("turnId"), "on_speech": pieces.append}
        verdict = await body.process_npc(
            self.store, self.id, step["text"], cortex, self.memory, **scene
        )
        npc = self.store.state.npc.by_id.get(self.id)
        wire = vars(verdict) | {"turnId": verdict.turn_id, "isStale": verdict.is_stale}
        return seen | {"verdict": wire, "streamed": "".join(pieces), "state": npc and npc.state}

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
    endpoint = body.OpenAICortex(given["modelUrl"], "scripted")
    async with Offhours(given["apiUrl"]) as server, endpoint:
        player = Player(body.Store(server), endpoint, folder, given["npc"], given["path"])
        return [await player.take(step) for step in given["steps"]]
