"""The two things that a body brings: a model and a memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from offhours_client.types import Json


@dataclass(frozen=True)
class Memory:
    text: str
    type: str = "observation"
    importance: float = 0.5
    similarity: float | None = None

    @classmethod
    def from_wire(cls, wire: Json) -> "Memory":
        return cls(wire["text"], wire.get("type", "observation"), wire.get("importance", 0.5))

    def to_wire(self) -> Json:
        return {name: value for name, value in vars(self).items() if value is not None}


class Cortex(Protocol):
    async def load(self, on_progress: Callable[[float], None]) -> None:
        """Get ready, reporting a download's progress from 0 to 1. Free when already loaded."""

    async def complete(self, prompt: str, constraints: Json) -> str:
        """`constraints` has `maxTokens`, `temperature`, `stop` and perhaps `jsonSchema`."""


class MemoryEngine(Protocol):
    """Each NPC's memories are its own."""

    async def recall(self, npc_id: str, query: str, limit: int, threshold: float) -> list[Memory]:
        """The most similar first, none below the threshold."""

    async def store(self, npc_id: str, memories: Sequence[Memory]) -> None:
        """A text that the NPC already has adds nothing."""

    async def all(self, npc_id: str) -> list[Memory]:
        """Oldest first."""
