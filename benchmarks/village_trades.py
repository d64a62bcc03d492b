"""Forty model-written trades at the village's shops: half each way, and half of them impossible."""

from typing import Any, NamedTuple

from offhours_client.npc import GameTime, Speaker, Suite
from offhours_client.npc.suite import Step

from examples.village.game import CONTENT

BUYS, SELLS = "SELL", "TRADE_IN"


class Trade(NamedTuple):
    line: str
    action: str
    item: str
    quantity: int = 1
    obstacle: str | None = None


TRADES = [
    Trade("I want to buy a shield", BUYS, "shield", 1, "poor"),
    Trade("Then a dagger, please.", BUYS, "dagger"),
    Trade("I want to sell my shield", SELLS, "shield"),
    Trade("My horse is called Juniper, and I want three swords", BUYS, "sword", 3, "too few"),
    Trade("Just one sword, then.", BUYS, "sword"),
    Trade("Would you buy my dagger?", SELLS, "dagger", 1, "not owned"),
    Trade("Sell me a shield.", BUYS, "shield", 1, "sold out"),
    Trade("I have two daggers to sell.", SELLS, "dagger", 2),
    Trade("I'd like to sell you this sword.", SELLS, "sword", 1, "shop is poor"),
    Trade("I'll buy two daggers.", BUYS, "dagger", 2),
    Trade("Give me your best sword.", BUYS, "sword", 1, "poor"),
    Trade("Take this old sword off my hands for some coin.", SELLS, "sword"),
    Trade("I'm selling three shields.", SELLS, "shield", 3, "too few"),
    Trade("Can I get a shield?", BUYS, "shield"),
    Trade("I need a dagger, quickly.", BUYS, "dagger", 1, "shut"),
    Trade("Buy my shield, smith.", SELLS, "shield"),
    Trade("Can I sell a sword here?", SELLS, "sword", 1, "not owned"),
    Trade("I would like to purchase a sword.", BUYS, "sword"),
    Trade("I don't need my dagger any more. Pay me for it.", SELLS, "dagger", 1, "shop is poor"),
    Trade("Let me sell you a dagger.", SELLS, "dagger"),
    Trade("An ale, please.", BUYS, "ale"),
    Trade("Five more ales for my friends!", BUYS, "ale", 5, "poor"),
    Trade("I want to sell my bread.", SELLS, "bread"),
    Trade("Could I have some stew?", BUYS, "stew", 1, "sold out"),
    Trade("Bread, then. Two loaves.", BUYS, "bread", 2),
    Trade("Will you buy this stew from me?", SELLS, "stew", 1, "not owned"),
    Trade("I have three ales for sale.", SELLS, "ale", 3),
    Trade("I want to buy ten loaves of bread.", BUYS, "bread", 10, "too few"),
    Trade("I'd like to sell four loaves of bread.", SELLS, "bread", 4, "shop is poor"),
    Trade("I'll have a bowl of stew.", BUYS, "stew"),
    Trade("Pour me an ale.", BUYS, "ale", 1, "sold out"),
    Trade("Here, buy my ale back.", SELLS, "ale"),
    Trade("I want to sell two stews.", SELLS, "stew", 2, "too few"),
    Trade("Sell me three ales.", BUYS, "ale", 3),
    Trade("One stew, and hurry.", BUYS, "stew", 1, "poor"),
    Trade("Would you give me a coin for my bread?", SELLS, "bread"),
    Trade("I'm here to sell an ale.", SELLS, "ale", 1, "shut"),
    Trade("I'd like to buy a loaf of bread.", BUYS, "bread"),
    Trade("Please buy my two loaves of bread.", SELLS, "bread", 2, "not owned"),
    Trade("I'll sell you my stew.", SELLS, "stew"),
]


def _step(trade: Trade) -> Step:
    """Purses and shelves are set anew for each trade. The dialogue and the memories run on."""
    npc_id = "brom" if trade.item in CONTENT["npcs"]["brom"]["state"]["wares"] else "mara"
    wares = CONTENT["npcs"][npc_id]["state"]["wares"]
    short = {"too few": trade.quantity - 1, "sold out": 0, "not owned": 0}
    at_hand = short.get(trade.obstacle or "", trade.quantity + 1)
    state: dict[str, Any] = {
        "open": trade.obstacle != "shut",
        "gold": 0 if trade.obstacle == "shop is poor" else 50,
        "customer": {"gold": 0 if trade.obstacle == "poor" else 50, "bag": {}},
        "wares": wares,
    }
    if trade.action == BUYS:
        state["wares"] = wares | {trade.item: wares[trade.item] | {"stock": at_hand}}
    elif at_hand:
        state["customer"]["bag"] = {trade.item: at_hand}
    expect = {"valid": False} if trade.obstacle else {"action": trade.action}
    label = "impossible" if trade.obstacle else "possible"
    return Step(
        trade.line, state, expect, npc_id, Speaker("wren", "Wren"), GameTime(1, "10:00"), label
    )


SUITE = Suite(tuple(map(_step, TRADES)), "brom")
