"""Appending and reading facts. Nothing is ever changed: a change is a new fact."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import bindparam, select

from app.db.engine import Query
from app.jobs.catalog import Job
from app.memory import index, naming, topics
from app.memory.models import KNOWLEDGE, LORE, SEARCHABLE, Fact, Kind, Topic, facts
from app.memory.scope import current_facts
from app.registry.spaces import Space

_INSERT = facts.insert().returning(facts.c.seq)
_STABLE = (
    current_facts()
    .where(facts.c.kind.in_(KNOWLEDGE), facts.c.source != LORE)
    .order_by(
        facts.c.conversation_id.is_(None),
        facts.c.confidence.desc(),
        facts.c.occurred_at.desc(),
        facts.c.seq,
    )
    .limit(bindparam("limit"))
)


async def append(
    space: Space,
    new: Sequence[Fact],
    topics_by_id: Mapping[str, Sequence[Topic]] | None = None,
    *,
    find_topics: bool = True,
) -> list[Fact]:
    if not new:
        return []
    rows: list[dict[str, Any]] = [
        vars(fact) | {"created_at": fact.created_at or space.now} for fact in new
    ]
    for row in rows:
        del row["seq"]
    numbered = await space.transaction.for_each(_INSERT, rows)
    stored = [Fact(seq=seq, **row) for row, (seq,) in zip(rows, numbered, strict=True)]

    tags = {fact.id: naming.tidy((topics_by_id or {}).get(fact.id, ())) for fact in stored}
    for scope, group in groupby(stored, lambda fact: fact.conversation_id):
        in_scope = list(group)
        if find_topics:
            tags |= await topics.tag(space, scope, in_scope, tags)
        await topics.link(space, scope, in_scope, tags)

    searchable = [fact for fact in stored if fact.kind in SEARCHABLE]
    await index.add(space, [(fact, [t.name for t in tags[fact.id]]) for fact in searchable])
    await index.drop_superseded(space, stored)
    # Messages are embedded together, once their exchange goes quiet.
    if any(fact.kind in KNOWLEDGE for fact in stored):
        space.enqueue(Job.INDEX_FACTS)
    return stored


async def retire(space: Space, old: Sequence[Fact], marker: Kind = Kind.RETRACTED) -> None:
    markers = [
        Fact(
            kind=marker,
            statement="",
            source="api",
            occurred_at=fact.occurred_at,
            ends_at=fact.ends_at,
            conversation_id=fact.conversation_id,
            supersedes=fact.id,
        )
        for fact in old
    ]
    await append(space, markers)


async def read(space: Space, query: Query, scope: str | None, **parameters: Any) -> list[Fact]:
    """Run a query that was built in `scope.py`, as the conversation `scope` sees it."""
    rows = await space.transaction.rows(query, {"scope": scope, **parameters})
    return [Fact(**row) for row in rows]


async def stable(space: Space, scope: str | None, limit: int) -> list[Fact]:
    """What is known of the conversation's user, newest first; then the persona's surest facts."""
    return await read(space, _STABLE, scope, limit=limit)


async def owner_of(space: Space, fact_id: str) -> str | None:
    """The conversation that a fact belongs to, for callers who name a fact by its id alone."""
    owner: str | None = await space.transaction.scalar(
        select(facts.c.conversation_id).where(facts.c.id == fact_id)
    )
    return owner
