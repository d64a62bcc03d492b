"""What the tests of the village's terminal and of its page share."""

import json
import re
from collections import Counter
from pathlib import Path

from tests.support.scripted_model import Raw

# Written by the first release, at the forge, after a sword was bought.
RELEASED_SAVE = Path(__file__).with_name("released_village_save.json").read_text("utf-8")
REFUSAL = "Not today, friend."


def _trade(kind, item, quantity=1):
    return {"type": kind, "payload": {"item": item, "quantity": quantity}}


DEEDS = {
    "A sword, please.": _trade("SELL", "sword"),
    "A dagger, please.": _trade("SELL", "dagger"),
    "Two daggers, please.": _trade("SELL", "dagger", 2),
    "I want to buy a shield": _trade("SELL", "shield"),
    "I want to sell my shield": _trade("TRADE_IN", "shield"),
    "I want to sell my dagger": _trade("TRADE_IN", "dagger"),
    "My horse is called Juniper, and I want three swords": _trade("SELL", "sword", 3),
    "Any work?": {"type": "HIRE"},
    "Pay me.": {"type": "PAY"},
}


def answer(call):
    """Agrees to anything while the schema lets it, and never in the same words twice."""
    heard = re.findall(r'says: "(.*)"', call.text)[-1]
    deed = DEEDS.get(heard)
    if deed and deed["type"] not in json.dumps(call.schema):
        return {"action": None, "dialogue": REFUSAL}
    return {"action": deed, "dialogue": f"<b>Aye</b>, number {len(call.text)}."}


def cut_off(call):
    """A stream that closes in the middle of the line."""
    chunk = {"choices": [{"index": 0, "delta": {"content": json.dumps(answer(call))[:-8]}}]}
    return Raw(body=f"data: {json.dumps(chunk)}\n\n", headers={"Content-Type": "text/event-stream"})


def holdings(save):
    """Who has how much of what."""
    purse = save["world"]["purse"]
    found = {"player": Counter(gold=purse["gold"], **purse["bag"])}
    for npc in save["npcs"]["npcs"]:
        stock = {item: ware["stock"] for item, ware in npc["state"].get("wares", {}).items()}
        found[npc["npcId"]] = Counter(gold=npc["state"]["gold"], **stock)
    return found


def totals(save):
    return sum(holdings(save).values(), Counter())


def _with(path, value):
    save = part = json.loads(RELEASED_SAVE)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    return json.dumps(save)


DAMAGED_SAVES = [
    RELEASED_SAVE[:200],
    "[]",
    "null",
    _with(["world", "place"], "moon"),
    _with(["world", "minutes"], "noon"),
    _with(["world", "purse", "gold"], -1),
    _with(["world", "purse", "bag"], {"sword": "one"}),
    _with(["world", "rumours"], [None]),
    _with(["npcs", "npcs"], []),
    _with(["npcs", "npcs", 1, "state", "wares"], []),
    _with(["npcs", "memories"], {"brom": [7]}),
]
