"""The village's world: its clock, the player's purse, and what follows from each verdict."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from offhours_client.npc import (
    EVENT,
    Cortex,
    GameTime,
    MemoryEngine,
    SetNpc,
    Speaker,
    Store,
    UpdateNpcState,
    Verdict,
    observe,
    process_npc,
    put_ruleset,
    restore,
    snapshot,
)

CONTENT = json.loads(Path(__file__).with_name("village.json").read_text("utf-8"))

_DAY = 24 * 60


def to_minutes(time: str) -> int:
    hour, minute = map(int, time.split(":"))
    return hour * 60 + minute


def time_at(minutes: int) -> GameTime:
    days, minutes = divmod(minutes, _DAY)
    time = "{:02}:{:02}".format(*divmod(minutes, 60))
    parts = CONTENT["partsOfDay"]
    return GameTime(days + 1, time, parts[max(start for start in parts if start <= time)])


@dataclass
class World:
    player: str
    place: str
    minutes: int
    """Since the first day's midnight."""
    purse: dict[str, Any]
    rumours: list[dict[str, Any]] = field(default_factory=list)
    """Those that have yet to reach their listeners."""


class Game:
    def __init__(
        self, store: Store, cortex: Cortex, memory: MemoryEngine, player: str, timeout: float = 120
    ) -> None:
        self.store, self.cortex, self.memory, self.timeout = store, cortex, memory, timeout
        start = CONTENT["start"]
        self.world = World(player, start["place"], to_minutes(start["time"]), start["purse"])

    async def begin(self) -> None:
        """A shipped game would hold a token, and its rulesets would be on the server already."""
        for ruleset_id, rules in CONTENT["rulesets"].items():
            await put_ruleset(
                self.store, ruleset_id, rules["actions"], hidden_state=rules["hiddenState"]
            )
        for npc_id, npc in CONTENT["npcs"].items():
            self.store.dispatch(SetNpc(npc_id, npc["persona"], npc["state"], npc["rulesetId"]))
            self._lend_purse(npc_id)

    @property
    def now(self) -> GameTime:
        return time_at(self.world.minutes)

    @property
    def npc_here(self) -> str | None:
        return CONTENT["places"][self.world.place]["npc"]

    def is_open(self, npc_id: str) -> bool:
        opens, closes = CONTENT["npcs"][npc_id]["hours"]
        return opens <= self.now.time < closes

    def state_of(self, npc_id: str) -> dict[str, Any]:
        return self.store.state.npc.by_id[npc_id].state

    def go(self, place: str) -> None:
        self.world.place = place
        self.world.minutes += CONTENT["minutesPerTurn"]

    def sleep(self) -> None:
        morning = to_minutes(CONTENT["start"]["time"])
        self.world.minutes += (morning - self.world.minutes) % _DAY or _DAY

    async def say(
        self, npc_id: str, text: str, on_speech: Callable[[str], None] | None = None
    ) -> tuple[Verdict, str | None]:
        """The verdict, and what the player sees happen. If it raises, nothing has happened."""
        await self._deliver_rumours()
        self._lend_purse(npc_id)
        verdict = await process_npc(
            self.store,
            npc_id,
            text,
            self.cortex,
            self.memory,
            speaker=Speaker("player", self.world.player),
            now=self.now,
            on_speech=on_speech,
            timeout=self.timeout,
        )
        # The NPC's side is committed. Nothing below waits, so the player's side cannot be lost.
        self.world.purse = self.state_of(npc_id)["customer"]
        self.world.minutes += CONTENT["minutesPerTurn"]
        if not verdict.action:
            return verdict, None
        outcome = CONTENT["outcomes"][verdict.action["type"]]
        details = {"player": self.world.player, **verdict.action.get("payload", {})}
        self._start_rumour(outcome["gossip"].format(**details), CONTENT["gossipGoesTo"], npc_id)
        return verdict, outcome["shown"].format(**details)

    def hunt(self) -> str:
        hunt = CONTENT["hunt"]
        if self.world.place != hunt["place"]:
            return "There is nothing to hunt here."
        if self.state_of(hunt["npc"])[hunt["flag"]]:
            return hunt["over"]
        self.world.minutes += hunt["minutes"]
        if not self.world.purse["bag"].get(hunt["needs"]):
            return hunt["lost"]
        self.store.dispatch(UpdateNpcState(hunt["npc"], {hunt["flag"]: True}))
        self._start_rumour(hunt["news"].format(player=self.world.player), CONTENT["npcs"])
        return hunt["won"]

    async def save(self) -> dict[str, Any]:
        """Call it between rounds."""
        return {"world": asdict(self.world), "npcs": await snapshot(self.store, self.memory)}

    async def load(self, save: dict[str, Any]) -> None:
        world = World(**save["world"])
        await restore(self.store, save["npcs"], self.memory)
        self.world = world

    def _lend_purse(self, npc_id: str) -> None:
        """The rules see only the NPC's state, so the purse is lent to it for each turn."""
        changes = {"open": self.is_open(npc_id), "customer": self.world.purse}
        self.store.dispatch(UpdateNpcState(npc_id, changes))

    def _start_rumour(self, text: str, listeners: Iterable[str], teller: str = "") -> None:
        """With no teller, it is something that everyone saw."""
        rumour = {"text": text, "teller": teller, "minutes": self.world.minutes}
        self.world.rumours += [rumour | {"npcId": one} for one in listeners if one != teller]

    async def _deliver_rumours(self) -> None:
        """Remembering can fail, so it is done before the next round, and not after a trade."""
        while self.world.rumours:
            rumour = self.world.rumours[0]
            teller = CONTENT["npcs"].get(rumour["teller"])
            await observe(
                self.store,
                rumour["npcId"],
                rumour["text"],
                self.memory,
                speaker=Speaker(rumour["teller"], teller["name"], "npc") if teller else EVENT,
                now=time_at(rumour["minutes"]),
                importance=0.75 if teller else 1,
            )
            del self.world.rumours[0]
