"""What one conversation alone knows: its facts, its summary, and what is still open in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import bindparam, or_

from app.memory import facts as fact_store
from app.memory.models import KNOWLEDGE, Fact, Kind, facts
from app.memory.scope import conversation_facts
from app.registry.spaces import Space

MOST_OPEN_THREADS = 8

_KNOWN = (
    conversation_facts()
    .where(facts.c.kind.in_([*KNOWLEDGE, Kind.SUMMARY, Kind.OPEN_THREAD]))
    .where(or_(facts.c.kind != Kind.OPEN_THREAD, facts.c.ends_at > bindparam("now")))
    .order_by(
        facts.c.kind.in_(KNOWLEDGE),
        facts.c.importance.desc(),
        facts.c.confidence.desc(),
        facts.c.seq.desc(),
    )
    .limit(bindparam("limit"))
)


@dataclass(frozen=True)
class Relationship:
    summary: Fact | None
    open_threads: list[Fact]
    """Soonest first."""
    facts: list[Fact]
    """What matters most comes first, then what callers gave it, then the newest."""

    @classmethod
    def of(cls, found: Sequence[Fact]) -> "Relationship":
        threads = (fact for fact in found if fact.kind == Kind.OPEN_THREAD)
        return cls(
            next((fact for fact in found if fact.kind == Kind.SUMMARY), None),
            sorted(threads, key=lambda thread: (thread.occurred_at, thread.seq)),
            [fact for fact in found if fact.kind in KNOWLEDGE],
        )


async def read_facts(space: Space, scope: str, most_facts: int) -> list[Fact]:
    limit = most_facts + MOST_OPEN_THREADS + 1
    return await fact_store.read(space, _KNOWN, scope, now=space.now, limit=limit)


async def read(space: Space, scope: str, most_facts: int = 0) -> Relationship:
    return Relationship.of(await read_facts(space, scope, most_facts))


def time_to_ask(thread: Fact) -> datetime | None:
    """When an open thread with a date will have happened."""
    at = thread.metadata.get("ask_at")
    return datetime.fromisoformat(at) if at else None


async def note_correction(space: Space, scope: str, old: Fact) -> None:
    """A caller has corrected or retired a fact here, and the summary may still say it."""
    if (summary := (await read(space, scope)).summary) and summary.seq > old.seq:
        await fact_store.retire(space, [summary])
