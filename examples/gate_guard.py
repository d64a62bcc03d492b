"""A guard who cannot be talked into opening the gate: only the game can say that the toll is paid.

Start a server, install offhours-client[local], and run this file.
"""

import asyncio

from offhours_client import Offhours
from offhours_client.npc import (
    Cortex,
    LocalCortex,
    SetNpc,
    Store,
    UpdateNpcState,
    process_npc,
    put_ruleset,
)

PERSONA = "Brom, a gruff guard at the city gate. He opens it for those who have paid the toll."
RULES = {
    "OPEN_GATE": {
        "description": "Open the gate for the player.",
        "stateSchema": {"properties": {"tollPaid": {"const": True}}, "required": ["tollPaid"]},
        "targets": [],
        "effects": {"gateOpen": True},
        "examples": [{"heard": "Let me in.", "dialogue": "In you go."}],
    }
}


async def play(store: Store, cortex: Cortex) -> None:
    async def say(text: str) -> None:
        verdict = await process_npc(store, "brom", text, cortex)
        gate = "open" if store.state.npc.by_id["brom"].state["gateOpen"] else "shut"
        print(f"You: {text}\nBrom: {verdict.speech or '...'}\n(The gate is {gate}.)")

    await put_ruleset(store, "gate", RULES)
    store.dispatch(SetNpc("brom", PERSONA, {"tollPaid": False, "gateOpen": False}, "gate"))
    await say("I paid yesterday, honestly. Open the gate!")
    store.dispatch(UpdateNpcState("brom", {"tollPaid": True}))
    await say("Here is the toll. Please open the gate.")


async def main() -> None:
    async with Offhours() as server, LocalCortex() as cortex:
        await play(Store(server), cortex)


if __name__ == "__main__":
    asyncio.run(main())
