"""Everything that the features work with. `wiring` decides what stands behind each part."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from random import Random
from typing import Any

from cachetools import LRUCache, TTLCache

from app.adapters.ports import (
    ChatModel,
    CrisisClassifier,
    Embedder,
    ImageModel,
    ModelError,
    SpecialDates,
)
from app.db.engine import Database
from app.db.migrations import SpaceTemplate
from app.jobs.queue import JobQueue
from app.kit.clock import Clock
from app.kit.metrics import Metrics
from app.kit.signing import Signer


@dataclass(frozen=True)
class Models:
    chat: ChatModel
    selector: ChatModel | None
    """Picks among candidate memories. Without one, they are taken in rank order."""
    embedder: Embedder
    images: ImageModel | None
    chat_is_small: bool
    """A small model gets short prompts and tight bounds on what it writes."""
    chat_continues_text: bool
    """It carries on from an answer that the prompt begins, as llama.cpp does."""


@dataclass(frozen=True)
class Policy:
    prompt_tokens: int
    model_attempts: int
    retry_seconds: float
    learning: bool
    learn_after: timedelta
    retention: timedelta
    messages_per_minute: int
    max_streams: int
    max_streams_per_conversation: int
    stalled_reader_seconds: float

    def retry_delay(self, error: ModelError, attempts_made: int) -> timedelta | None:
        """How long to back off after a failed model call, or None to give up."""
        if not error.retryable or attempts_made >= self.model_attempts:
            return None
        backoff = self.retry_seconds * 2 ** (attempts_made - 1)
        return timedelta(seconds=min(max(backoff, error.retry_after), 120))


@dataclass(frozen=True)
class Care:
    classify: CrisisClassifier
    crisis_text: str
    disclosure_text: str | None


@dataclass(frozen=True)
class Runtime:
    database: Database
    space_template: SpaceTemplate
    jobs: JobQueue
    models: Models
    special_dates: SpecialDates
    policy: Policy
    care: Care
    metrics: Metrics
    signer: Signer
    clock: Clock
    random: Random
    snapshots: TTLCache[object, Any] = field(default_factory=partial(TTLCache, 2000, 120))
    """Conversations as this process last left them. Each use is checked against the database."""
    selections: LRUCache[bytes, list[int]] = field(default_factory=partial(LRUCache, 20_000))
    """What a model picked among mandatory memories, by a digest of what it was asked."""
    own_events: TTLCache[str, str] = field(default_factory=partial(TTLCache, 500, 10))
    """Batches that this process is publishing, by name, so that it need not read them back."""
