"""Unattended play-tests, on copies of NPCs."""

from collections.abc import AsyncIterator

from offhours_client.errors import NpcError
from offhours_client.npc.actions import Restored, SetNpc, SliceChanged, UpdateNpcState
from offhours_client.npc.cortex.loading import load_cortex
from offhours_client.npc.memory.guarded import GuardedMemory
from offhours_client.npc.memory.in_memory import InMemory
from offhours_client.npc.ports import Cortex, MemoryEngine
from offhours_client.npc.process import process_npc
from offhours_client.npc.state import GhostResult, GhostSlice, Npc, thaw
from offhours_client.npc.store import Store
from offhours_client.npc.suite import Suite


async def run_ghost(
    store: Store,
    suite: Suite,
    cortex: Cortex,
    memory: MemoryEngine | None = None,
    *,
    scratch: MemoryEngine | None = None,
) -> GhostSlice:
    """`memory` is only read. The copy remembers in `scratch`, a new `InMemory()` by default."""
    if not (npc_id := suite.npc_id or store.state.npc.active_id):
        raise NpcError("Give the suite an 'npcId', or make an NPC active.")
    results: list[GhostResult] = []

    def report(**changes: object) -> None:
        store.dispatch(SliceChanged("ghost", {"results": results, **changes}))

    report(status="running", total=len(suite.steps))
    try:
        await load_cortex(store, cortex)
        scratch, copy = scratch or InMemory(), _copy(store, npc_id, suite)
        for one in {npc_id, *(step.npc_id or npc_id for step in suite.steps)}:
            async with store.writing:
                known = await GuardedMemory(store, memory).all(one) if memory else []
            await GuardedMemory(copy, scratch).store(one, known)
        async for result in _play(copy, npc_id, suite, cortex, scratch):
            results.append(result)
            report()
    finally:
        passed = sum(result.passed for result in results)
        report(status="passed" if passed == len(suite.steps) else "failed")
    return store.state.ghost


def _copy(store: Store, npc_id: str, suite: Suite) -> Store:
    npc, copy = store.state.npc.by_id.get(npc_id, Npc()), Store(store.server)
    copy.dispatch(Restored(store.state.npc))
    state = {**npc.state, **(suite.state or {})}
    copy.dispatch(
        SetNpc(npc_id, suite.persona or npc.persona, state, suite.ruleset_id or npc.ruleset_id)
    )
    return copy


async def _play(
    copy: Store, npc_id: str, suite: Suite, cortex: Cortex, memory: MemoryEngine
) -> AsyncIterator[GhostResult]:
    speaker, now = None, None
    for step in suite.steps:
        npc_id, speaker, now = step.npc_id or npc_id, step.speaker or speaker, step.now or now
        copy.dispatch(UpdateNpcState(npc_id, step.state))
        verdict = await process_npc(
            copy, npc_id, step.observation, cortex, memory, speaker=speaker, now=now
        )
        failures = step.failures(verdict, thaw(copy.state.npc.by_id[npc_id].state))
        yield GhostResult(step.observation, verdict, tuple(failures), step.label)
