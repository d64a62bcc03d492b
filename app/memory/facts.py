"""Appending and reading facts. Nothing is ever changed: a change is a new fact."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from sqlalchemy import bindparam, select, text

from app.db.engine import Query
from app.db.transaction import Transaction
from app.jobs.catalog import Job
from app.memory import index, naming, topics
from app.memory.models import KNOWLEDGE, SEARCHABLE, TIMED, Fact, Kind, Topic, facts
from app.memory.scope import conversation_facts
from app.registry.spaces import Space

_COLUMNS = [column.name for column in facts.c if column.name != "seq"]
_INSERT = facts.insert().returning(facts.c.seq)
_INSERT_AND_INDEX = text(f"""
    WITH fact AS (
        INSERT INTO facts ({", ".join(_COLUMNS)}) VALUES (:{", :".join(_COLUMNS)})
        RETURNING seq, conversation_id
    )
    INSERT INTO search_index (fact_seq, conversation_id, seconds, traits, terms)
    SELECT seq, conversation_id, :seconds, :traits, :terms FROM fact RETURNING fact_seq
""")
_APPEND_FROM_OUTSIDE = text("SELECT offhours.append_facts(:space, :batch)")
_LEARNED = (
    conversation_facts()
    .where(facts.c.kind.in_(KNOWLEDGE))
    .order_by(facts.c.confidence.desc(), facts.c.seq.desc())
    .limit(bindparam("limit"))
)


async def append(
    space: Space,
    new: Sequence[Fact],
    topics_by_id: Mapping[str, Sequence[Topic]] | None = None,
    *,
    find_topics: bool = True,
    caller_embeds: bool = False,
) -> list[Fact]:
    if not new:
        return []
    tags = {fact.id: naming.tidy((topics_by_id or {}).get(fact.id, ())) for fact in new}
    for scope, in_scope in _by_scope(new) if find_topics else ():
        tags |= await topics.tag(space, scope, in_scope, tags)

    stored: list[Fact] = []
    for is_searchable, run in groupby(new, lambda fact: fact.kind in SEARCHABLE):
        stored += await _insert(space, list(run), tags if is_searchable else None)
    for scope, in_scope in _by_scope(stored):
        await topics.link(space, scope, in_scope, tags)
    await index.drop_superseded(space, stored)
    # Messages are embedded together, once their exchange goes quiet.
    if not caller_embeds and any(fact.kind in KNOWLEDGE for fact in stored):
        space.enqueue(Job.INDEX_FACTS)
    if any(fact.kind in TIMED for fact in stored):
        space.outdate_snapshots()
    return stored


def append_at_commit(space: Space, message: Fact) -> None:
    """A message has no topics and supersedes nothing, so it needs no round trip of its own."""
    entry = index.entry(message, (), space.persona.zone)
    row = vars(message) | entry | {"created_at": space.now, "terms": entry["terms"].hex()}
    space.transaction.batch(_write_from_outside).append((space.persona.space_name, row))


async def _write_from_outside(
    transaction: Transaction, batch: list[tuple[str, dict[str, Any]]]
) -> None:
    (space_name,) = {space_name for space_name, _ in batch}
    rows = [row for _, row in batch]
    transaction.write_at_commit(_APPEND_FROM_OUTSIDE, {"space": space_name, "batch": rows})


def _by_scope(found: Sequence[Fact]) -> list[tuple[str | None, list[Fact]]]:
    return [(scope, list(run)) for scope, run in groupby(found, lambda fact: fact.conversation_id)]


async def _insert(
    space: Space, new: list[Fact], tags_to_index: Mapping[str, Sequence[Topic]] | None
) -> list[Fact]:
    dated = [replace(fact, created_at=fact.created_at or space.now) for fact in new]
    rows = [{name: getattr(fact, name) for name in _COLUMNS} for fact in dated]
    if tags_to_index is not None:
        for fact, row in zip(dated, rows, strict=True):
            row |= index.entry(fact, tags_to_index[fact.id], space.persona.zone)
    statement = _INSERT if tags_to_index is None else _INSERT_AND_INDEX
    numbered = await space.transaction.for_each(statement, rows)
    return [replace(fact, seq=seq) for fact, (seq,) in zip(dated, numbered, strict=True)]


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
    if any(fact.kind in TIMED for fact in old):
        space.outdate_snapshots()


async def read(space: Space, query: Query, scope: str | None, **parameters: Any) -> list[Fact]:
    """Run a query that was built in `scope.py`, as the conversation `scope` sees it."""
    rows = await space.transaction.rows(query, {"scope": scope, **parameters})
    return [Fact.from_columns(row.items()) for row in rows]


async def of_conversation(space: Space, scope: str, limit: int) -> list[Fact]:
    """What the conversation alone knows: what callers gave it first, and the newest first."""
    return await read(space, _LEARNED, scope, limit=limit)


async def owner_of(space: Space, fact_id: str) -> str | None:
    """The conversation that a fact belongs to, for callers who name a fact by its id alone."""
    owner: str | None = await space.transaction.scalar(
        select(facts.c.conversation_id).where(facts.c.id == fact_id)
    )
    return owner
