"""The body's state, in seven slices. None of it can be changed in place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

from offhours_client.npc.ports import Memory
from offhours_client.npc.scene import Speaker

Frozen = Mapping[str, Any]


class _FrozenDict(dict[str, Any]):
    """A dict, so that `json.dumps` and other libraries take it as plain data."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("The store's state cannot be changed in place. Dispatch an action.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def freeze(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _FrozenDict({key: freeze(item) for key, item in value.items()})
    return tuple(map(freeze, value)) if isinstance(value, list | tuple) else value


def thaw(value: Any) -> Any:
    """A plain copy, fit to be sent as JSON."""
    if isinstance(value, Mapping):
        return {key: thaw(item) for key, item in value.items()}
    return list(map(thaw, value)) if isinstance(value, list | tuple) else value


def _empty() -> Any:
    return _FrozenDict()


@dataclass(frozen=True)
class Verdict:
    valid: bool
    dialogue: str
    """When the verdict is not valid, the reason."""
    signature: str = ""
    action: Frozen | None = None
    memory_store: tuple[Memory, ...] = ()
    state_transform: Frozen = field(default_factory=_empty)
    speech: str = ""
    """What the player is shown. When an action was refused, the NPC's refusal."""
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    turn_id: str | None = None
    """The signature's `jti`."""
    is_stale: bool = False
    """The body dropped it, because the NPC changed while the model was running."""
    refused_action: Frozen | None = None


@dataclass(frozen=True)
class Line:
    speaker: Literal["player", "npc"]
    """`npc` for its own lines, and `player` for those that it hears."""
    text: str
    partner: Speaker | None = None
    """Whom the exchange was with."""
    action: Frozen | None = None
    refused: bool = False
    """The NPC said it as the rules refused its action."""


@dataclass(frozen=True)
class Npc:
    persona: str | Frozen | None = None
    state: Frozen = field(default_factory=_empty)
    ruleset_id: str | None = None
    history: tuple[Line, ...] = ()
    last_action: Frozen | None = None
    block_reason: str | None = None


@dataclass(frozen=True)
class NpcSlice:
    by_id: Mapping[str, Npc] = field(default_factory=_empty)
    active_id: str | None = None


@dataclass(frozen=True)
class Run:
    npc_id: str
    observation: str
    status: Literal["running", "completed", "blocked", "failed", "dropped"] = "running"
    recall: Frozen | None = None
    prompt: str | None = None
    verdict: Verdict | None = None
    error: str | None = None
    speech: str = ""
    """What has been streamed so far."""


@dataclass(frozen=True)
class DirectiveSlice:
    runs: Mapping[str, Run] = field(default_factory=_empty)
    """The latest runs, oldest first."""


@dataclass(frozen=True)
class MemorySlice:
    recalled: tuple[Memory, ...] = ()
    stored: tuple[Memory, ...] = ()


@dataclass(frozen=True)
class CortexSlice:
    status: Literal["idle", "loading", "ready", "thinking", "failed"] = "idle"
    progress: float = 0
    error: str | None = None


@dataclass(frozen=True)
class Validation:
    action: Frozen
    valid: bool
    reason: str | None


@dataclass(frozen=True)
class BridgeSlice:
    rulesets: Mapping[str, Frozen] = field(default_factory=_empty)
    last_validation: Validation | None = None


@dataclass(frozen=True)
class SoulSlice:
    status: Literal["idle", "exported", "verified", "imported", "rejected"] = "idle"
    npc_id: str | None = None
    path: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class GhostResult:
    observation: str
    verdict: Verdict | None
    failures: tuple[str, ...]
    label: str | None = None

    @property
    def passed(self) -> bool:
        return not self.failures


@dataclass(frozen=True)
class GhostSlice:
    status: Literal["idle", "running", "passed", "failed"] = "idle"
    total: int = 0
    results: tuple[GhostResult, ...] = ()


@dataclass(frozen=True)
class State:
    npc: NpcSlice = field(default_factory=NpcSlice)
    directive: DirectiveSlice = field(default_factory=DirectiveSlice)
    memory: MemorySlice = field(default_factory=MemorySlice)
    cortex: CortexSlice = field(default_factory=CortexSlice)
    bridge: BridgeSlice = field(default_factory=BridgeSlice)
    soul: SoulSlice = field(default_factory=SoulSlice)
    ghost: GhostSlice = field(default_factory=GhostSlice)
