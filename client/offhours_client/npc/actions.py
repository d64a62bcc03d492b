"""What can be dispatched. An action is a record of what happened, and gives the state after it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from offhours_client.errors import NpcError
from offhours_client.npc.scene import Speaker
from offhours_client.npc.state import (
    Frozen,
    Line,
    MemorySlice,
    Npc,
    NpcSlice,
    Run,
    State,
    Verdict,
    freeze,
)

_RUNS_KEPT = 100
_LINES_KEPT = 200


class Action(Protocol):
    def reduce(self, state: State) -> State: ...


@dataclass(frozen=True)
class SetNpc:
    """Add an NPC or start it afresh, and make it the active one."""

    npc_id: str
    persona: str | Frozen | None = None
    state: Frozen = field(default_factory=dict)
    ruleset_id: str | None = None
    history: tuple[Line, ...] = ()

    def reduce(self, state: State) -> State:
        npc = Npc(freeze(self.persona), freeze(self.state), self.ruleset_id, self.history)
        state = _with_npc(_dropping_runs(state, self.npc_id), self.npc_id, npc)
        return ActivateNpc(self.npc_id).reduce(state)


@dataclass(frozen=True)
class ActivateNpc:
    npc_id: str

    def reduce(self, state: State) -> State:
        npc_of(state, self.npc_id)
        return replace(state, npc=replace(state.npc, active_id=self.npc_id))


@dataclass(frozen=True)
class RemoveNpc:
    npc_id: str

    def reduce(self, state: State) -> State:
        others = {key: npc for key, npc in state.npc.by_id.items() if key != self.npc_id}
        active_id = state.npc.active_id if state.npc.active_id in others else None
        state = _dropping_runs(state, self.npc_id)
        return replace(state, npc=NpcSlice(freeze(others), active_id))


@dataclass(frozen=True)
class UpdateNpcState:
    """A shallow merge. This is how the game tells an NPC what is true."""

    npc_id: str
    changes: Frozen

    def reduce(self, state: State) -> State:
        npc = npc_of(state, self.npc_id)
        return _with_npc(
            state, self.npc_id, replace(npc, state=freeze({**npc.state, **self.changes}))
        )


@dataclass(frozen=True)
class Restored:
    npcs: NpcSlice

    def reduce(self, state: State) -> State:
        return replace(_dropping_runs(state, None), npc=self.npcs, memory=MemorySlice())


@dataclass(frozen=True)
class Forgot:
    npc_id: str
    history: tuple[Line, ...]
    """What is left of it."""

    def reduce(self, state: State) -> State:
        # Its runs go too, since their prompts quote what it knew. One under way is thereby dropped.
        runs = {key: run for key, run in state.directive.runs.items() if run.npc_id != self.npc_id}
        state = replace(_with_runs(state, runs), memory=MemorySlice())
        npc = state.npc.by_id.get(self.npc_id)
        return _with_npc(state, self.npc_id, replace(npc, history=self.history)) if npc else state


@dataclass(frozen=True)
class RunStarted:
    run_id: str
    npc_id: str
    observation: str

    def reduce(self, state: State) -> State:
        runs = state.directive.runs
        latest = set(list(runs)[1 - _RUNS_KEPT :])
        kept = {key: run for key, run in runs.items() if key in latest or run.status == "running"}
        return _with_runs(state, kept | {self.run_id: Run(self.npc_id, self.observation)})


@dataclass(frozen=True)
class RunChanged:
    run_id: str
    changes: Frozen

    def reduce(self, state: State) -> State:
        if (run := state.directive.runs.get(self.run_id)) is None:
            return state
        changed = replace(run, **freeze(self.changes))
        return _with_runs(state, {**state.directive.runs, self.run_id: changed})


@dataclass(frozen=True)
class VerdictReached:
    """A verdict that is not valid adds to the dialogue, and changes no state."""

    run_id: str
    npc_id: str
    observation: str
    verdict: Verdict
    speaker: Speaker | None = None

    def reduce(self, state: State) -> State:
        verdict, npc = self.verdict, state.npc.by_id.get(self.npc_id, Npc())
        lines = [Line("player", self.observation, self.speaker)]
        if verdict.valid:
            lines.append(Line("npc", verdict.dialogue, self.speaker, verdict.action))
            changed = freeze({**npc.state, **verdict.state_transform})
            npc = replace(npc, state=changed, last_action=verdict.action)
        elif verdict.speech:
            lines.append(Line("npc", verdict.speech, self.speaker, refused=True))
        npc = replace(
            npc,
            history=(*npc.history, *lines)[-_LINES_KEPT:],
            block_reason=None if verdict.valid else verdict.dialogue,
        )
        outcome = {"status": "completed" if verdict.valid else "blocked", "verdict": verdict}
        return RunChanged(self.run_id, outcome).reduce(_with_npc(state, self.npc_id, npc))


@dataclass(frozen=True)
class SliceChanged:
    """News from the model, the memory, the bridge, a soul or a ghost."""

    slice: Literal["memory", "cortex", "bridge", "soul", "ghost"]
    changes: Frozen

    def reduce(self, state: State) -> State:
        changed: Any = replace(getattr(state, self.slice), **freeze(self.changes))
        return replace(state, **{self.slice: changed})


def npc_of(state: State, npc_id: str) -> Npc:
    if npc_id not in state.npc.by_id:
        raise NpcError(f"The store has no NPC {npc_id!r}. Dispatch SetNpc first.")
    return state.npc.by_id[npc_id]


def _dropping_runs(state: State, npc_id: str | None) -> State:
    """Those under way for one NPC, or for all. Their verdicts are about a world that is gone."""
    dropped = {
        key: replace(run, status="dropped")
        for key, run in state.directive.runs.items()
        if run.status == "running" and npc_id in (None, run.npc_id)
    }
    return _with_runs(state, {**state.directive.runs, **dropped})


def _with_npc(state: State, npc_id: str, npc: Npc) -> State:
    return replace(state, npc=replace(state.npc, by_id=freeze({**state.npc.by_id, npc_id: npc})))


def _with_runs(state: State, runs: Mapping[str, Run]) -> State:
    return replace(state, directive=replace(state.directive, runs=freeze(runs)))
