"""Everything that the features work with. `wiring` decides what stands behind each part."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random
from typing import Any

from cachetools import LRUCache, TTLCache
from pydantic import BaseModel

from app.adapters import ports
from app.adapters.profiles import Profile
from app.config import Config
from app.db.database import Database
from app.db.migrations import SpaceTemplate
from app.jobs.alarms import Alarms
from app.jobs.attempts import Retries
from app.kit.clock import Clocks
from app.kit.metrics import Metrics
from app.kit.signing import Signer
from app.writers import Writers


@dataclass(frozen=True)
class Models:
    chat: ports.ChatModel
    profile: Profile
    writers: Writers
    serving: Callable[[str, str | None], "Models"]
    """These models as one user's calls need them, with another chat model if one is named."""
    selector: ports.ChatModel | None
    """Picks among candidate memories. Without one, they are taken in rank order."""
    embedder: ports.Embedder
    images: ports.ImageModel | None
    vision: ports.VisionModel | None
    transcriber: ports.Transcriber | None
    synthesizer: ports.Synthesizer | None
    room: Callable[[], int]
    """How many calls the chat model takes at once, as things stand."""

    def prompt_tokens(self, shape: type[BaseModel] | None, max_tokens: int) -> int:
        """How long a prompt may be, by the model's profile and by its window."""
        return min(self.profile.prompt_tokens, self.chat.prompt_budget(shape, max_tokens))


@dataclass(frozen=True)
class Runtime:
    database: Database
    space_template: SpaceTemplate
    alarms: Alarms
    retries: Retries
    models: Models
    tool_servers: Mapping[str, ports.ToolServer]
    special_dates: ports.SpecialDates
    config: Config
    screen: ports.Screener
    metrics: Metrics
    signer: Signer
    clocks: Clocks
    random: Random
    snapshots: TTLCache[object, Any] = field(default_factory=partial(TTLCache, 2000, 360))
    """Conversations as this process last left them. Each use is checked against the database."""
    selections: LRUCache[bytes, list[int]] = field(default_factory=partial(LRUCache, 20_000))
    """What a model picked among mandatory memories, by a digest of what it was asked."""
    availabilities: LRUCache[str, Any] = field(default_factory=partial(LRUCache, 10_000))
    """Each persona's, as it was last listed. Each use is checked against the database."""
    interests: TTLCache[str, frozenset[str]] = field(default_factory=partial(TTLCache, 500, 60))
    """The keywords of what each persona knows, by her space, for the choice to speak in a room."""
    album_vectors: LRUCache[str, ports.Vectors] = field(default_factory=partial(LRUCache, 10_000))
    """The embeddings of pictures' descriptions."""
    archiving: asyncio.Semaphore = field(default_factory=partial(asyncio.Semaphore, 2))
    """An export or a restore keeps a connection for a long time, so they take turns."""
    batching: asyncio.Semaphore = field(default_factory=partial(asyncio.Semaphore, 2))
    """So do the batches of passes, which leaves the pool to users."""
    own_events: TTLCache[str, str] = field(default_factory=partial(TTLCache, 500, 10))
    """Batches that this process is publishing, by name, so that it need not read them back."""

    def serving(self, persona_id: str, conversation_id: str, model: str | None = None) -> "Runtime":
        """For the model calls of one conversation, which may have a `model` of its own."""
        return replace(self, models=self.models.serving(f"{persona_id}/{conversation_id}", model))
