"""The two things that a body brings: a model and a memory."""

from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from offhours_client.npc.scene import GameTime
from offhours_client.resource import given
from offhours_client.types import Json


@dataclass(frozen=True)
class Memory:
    text: str
    type: str = "observation"
    importance: float = 0.5
    similarity: float | None = None
    speaker_id: str | None = None
    """Whom it came from. Unless it is `shared`, it is recalled for them alone."""
    shared: bool = False
    at: GameTime | None = None

    @property
    def identity(self) -> Hashable:
        """The same words from the same speaker on the same day are one memory."""
        return self.text, self.speaker_id, self.shared, self.at and self.at.day

    @classmethod
    def from_wire(cls, wire: Json) -> "Memory":
        return cls(
            wire["text"],
            wire.get("type", "observation"),
            wire.get("importance", 0.5),
            speaker_id=wire.get("speakerId"),
            shared=bool(wire.get("shared")),
            at=GameTime.from_wire(wire.get("at")),
        )

    def to_wire(self) -> Json:
        return given(
            text=self.text,
            type=self.type,
            importance=self.importance,
            similarity=self.similarity,
            speakerId=self.speaker_id,
            shared=self.shared or None,
            at=self.at and self.at.to_wire(),
        )


class Prompt(str):
    """The prompt as one text, which also holds it as `messages` for a chat model."""

    messages: Sequence[Json] = ()


class Cortex(Protocol):
    async def load(self, on_progress: Callable[[float], None]) -> None:
        """Get ready, reporting a download's progress from 0 to 1. Free when already loaded."""

    async def complete(self, prompt: str, constraints: Json) -> str:
        """`constraints` has `maxTokens`, `temperature`, `stop` and perhaps `jsonSchema`."""


@runtime_checkable
class StreamingCortex(Cortex, Protocol):
    def stream(self, prompt: str, constraints: Json) -> AsyncIterator[str]:
        """What `complete` would give, piece by piece."""


class MemoryEngine(Protocol):
    """Each NPC's memories are its own."""

    async def recall(self, npc_id: str, query: str, limit: int, threshold: float) -> list[Memory]:
        """The most similar first, none below the threshold."""

    async def store(self, npc_id: str, memories: Sequence[Memory]) -> None:
        """One with the `identity` of a memory that the NPC already has adds nothing."""

    async def all(self, npc_id: str) -> list[Memory]:
        """Oldest first."""


@runtime_checkable
class RewritableMemory(MemoryEngine, Protocol):
    """What saves and forgetting need."""

    async def npc_ids(self) -> list[str]:
        """Those that have memories."""

    async def replace(self, npc_id: str, memories: Sequence[Memory]) -> None:
        """Afterwards the NPC has these and no others."""
