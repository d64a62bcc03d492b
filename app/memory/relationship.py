"""What she knows of one user: facts, a summary of each conversation, and what is still open."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Text, bindparam, exists, or_

from app.memory import facts as fact_store
from app.memory.models import KNOWLEDGE, Fact, Kind, facts
from app.memory.scope import (
    READABLE,
    READER,
    Scope,
    current_facts,
    visible_facts,
)
from app.registry.rooms import is_seat
from app.registry.spaces import Space

MOST_OPEN_THREADS = 8

_KNOWN = (
    current_facts()
    .where(facts.c.conversation_id == READABLE)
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
# The rest of what a room holds is found by recall.
_KNOWN_WITH_ROOMS = _KNOWN.where(
    ~is_seat(facts.c.conversation_id)
    | (facts.c.metadata["person_id"].astext == bindparam("person", type_=Text))
)
_LATER = facts.alias("later")
_LAST_SUMMARY = (
    visible_facts()
    .where(facts.c.conversation_id == READER, facts.c.kind == Kind.SUMMARY)
    .where(facts.c.seq <= bindparam("seq"))
    .where(
        ~exists().where(
            _LATER.c.supersedes == facts.c.id,
            or_(_LATER.c.kind != Kind.SUMMARY, _LATER.c.seq <= bindparam("seq")),
        )
    )
    .order_by(facts.c.seq.desc())
    .limit(1)
)


@dataclass(frozen=True)
class Relationship:
    summary: Fact | None
    open_threads: list[Fact]
    """Soonest first."""
    facts: list[Fact]
    """What matters most comes first, then what callers gave it, then the newest."""
    summary_elsewhere: Fact | None = None
    """The newest from the person's other conversations with her."""

    @classmethod
    def of(cls, found: Sequence[Fact], scope: Scope) -> "Relationship":
        summaries = [fact for fact in found if fact.kind == Kind.SUMMARY]
        threads = (fact for fact in found if fact.kind == Kind.OPEN_THREAD)
        return cls(
            next((one for one in summaries if one.conversation_id not in scope.others), None),
            sorted(threads, key=lambda thread: (thread.occurred_at, thread.seq)),
            [fact for fact in found if fact.kind in KNOWLEDGE],
            next((one for one in summaries if one.conversation_id in scope.others), None),
        )

    @property
    def summaries(self) -> list[Fact]:
        return [one for one in (self.summary, self.summary_elsewhere) if one]


async def read_facts(
    space: Space, scope: Scope, most_facts: int, person_id: str | None = None
) -> list[Fact]:
    """Of the scope's rooms, it gives what that person has told there."""
    limit = most_facts + (MOST_OPEN_THREADS + 1) * (1 + len(scope.others))
    query = _KNOWN_WITH_ROOMS if scope.rooms else _KNOWN
    return await fact_store.read(space, query, scope, now=space.now, limit=limit, person=person_id)


async def read(space: Space, scope: Scope, most_facts: int = 0) -> Relationship:
    return Relationship.of(await read_facts(space, scope, most_facts), scope)


def time_to_ask(thread: Fact) -> datetime | None:
    """When an open thread with a date will have happened."""
    at = thread.metadata.get("ask_at")
    return datetime.fromisoformat(at) if at else None


async def last_summary(space: Space, scope: Scope, through_seq: int) -> Fact | None:
    """The summary that was current at `through_seq`, unless a caller has retired it."""
    return next(iter(await fact_store.read(space, _LAST_SUMMARY, scope, seq=through_seq)), None)
