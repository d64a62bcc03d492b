"""Rulesets, and asking the mind whether an action would keep them."""

from offhours_client.npc.actions import SliceChanged
from offhours_client.npc.state import Npc, Validation, freeze, thaw
from offhours_client.npc.store import Store
from offhours_client.types import Json


async def put_ruleset(
    store: Store, ruleset_id: str, actions: Json, *, hidden_state: list[str] | None = None
) -> None:
    stored = await store.server.mind.put_ruleset(ruleset_id, actions, hidden_state=hidden_state)
    rulesets = {**store.state.bridge.rulesets, ruleset_id: stored["actions"]}
    store.dispatch(SliceChanged("bridge", {"rulesets": rulesets}))


async def load_rulesets(store: Store) -> None:
    found = {item["rulesetId"]: item["actions"] async for item in store.server.mind.rulesets()}
    store.dispatch(SliceChanged("bridge", {"rulesets": found}))


async def validate_action(store: Store, action: Json, npc_id: str | None = None) -> Validation:
    """Against the NPC's present state and its rules. The active NPC is the default."""
    npc_id = npc_id or store.state.npc.active_id
    npc = store.state.npc.by_id.get(npc_id or "", Npc())
    answer = await store.server.mind.validate(thaw(action), thaw(npc.state), npc_id, npc.ruleset_id)
    validation = Validation(freeze(action), answer["valid"], answer.get("reason"))
    store.dispatch(SliceChanged("bridge", {"last_validation": validation}))
    return validation
