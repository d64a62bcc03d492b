"""Writing and reading facts. A change is a new fact, but for a rewrite or an erasure."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from typing import Any

from sqlalchemy import ColumnElement, Executable, any_, bindparam, select, text

from app.db import citus
from app.db.connections import Row
from app.db.database import Query
from app.jobs.catalog import Job
from app.kit.tasks import SMALL, off_loop
from app.memory import naming, topics
from app.memory.events import announce_changes
from app.memory.models import KNOWLEDGE, SEARCHABLE, TIMED, Fact, Kind, Topic, facts, size_of
from app.memory.scope import Scope, visible_facts
from app.memory.search import index
from app.registry.spaces import Space

_READ_AT_ONCE = 50
_BATCH = 200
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
_REWRITE = facts.update().where(facts.c.id == bindparam("key"))
_MAY_BE_REWRITTEN = ("statement", "metadata", "occurred_at", "ends_at", "supersedes")
_BY_IDS = visible_facts().where(facts.c.id == any_(bindparam("ids"))).order_by(facts.c.seq)
_ALLOW_REWRITING = text("SET LOCAL offhours.rewriting = 'on'")
_ALLOW_ERASING = text("SET LOCAL offhours.erasing = 'on'")
_APPEND_FROM_OUTSIDE = text("SELECT offhours.append_facts(:space, :batch)")


async def append(
    space: Space,
    new: Sequence[Fact],
    topics_by_id: Mapping[str, Sequence[Topic]] | None = None,
    *,
    find_topics: bool = True,
    caller_embeds: bool = False,
    is_news: bool = True,
) -> list[Fact]:
    if not new:
        return []
    if size_of(new) > SMALL:
        await space.transaction.allow_long_pauses()
    tags = dict(topics_by_id or {})
    knowledge = [fact for fact in new if find_topics and fact.kind in KNOWLEDGE]
    for scope, in_scope in _by_scope(knowledge):
        tags |= await topics.tag(in_scope, tags, await topics.people_and_pets(space, scope))

    stored: list[Fact] = []
    for is_searchable, run in groupby(new, lambda fact: fact.kind in SEARCHABLE):
        while batch := list(islice(run, _BATCH)):
            stored += await _insert(space, batch, tags, is_searchable=is_searchable)
    await index.drop_superseded(space, stored)
    # Messages are embedded together, once their exchange goes quiet.
    if not caller_embeds and any(fact.kind in (*KNOWLEDGE, Kind.DIARY) for fact in stored):
        space.enqueue(Job.INDEX_FACTS)
    # A conversation's own override is added while it is held, and concerns no other.
    if any(fact.kind in TIMED and fact.conversation_id is None for fact in stored):
        space.outdate_snapshots()
    if is_news:
        announce_changes(space, stored)
    return stored


def append_later(space: Space, message: Fact) -> None:
    """A message has no topics and supersedes nothing, so it needs no round trip of its own."""
    entry = index.entry(message, ())
    row = vars(message) | entry | {"created_at": space.now, "terms": entry["terms"].hex()}
    given = {"space": space.persona.space_name, "batch": [row]}
    space.transaction.write_later(_APPEND_FROM_OUTSIDE, given)


def _by_scope(found: Sequence[Fact]) -> list[tuple[str | None, list[Fact]]]:
    return [(scope, list(run)) for scope, run in groupby(found, lambda fact: fact.conversation_id)]


async def _insert(
    space: Space, new: list[Fact], given: Mapping[str, Sequence[Topic]], *, is_searchable: bool
) -> list[Fact]:
    dated = [replace(fact, created_at=fact.created_at or space.now) for fact in new]
    tags: dict[str, list[Topic]] = {}

    def to_row(fact: Fact) -> dict[str, Any]:
        tags[fact.id] = naming.tidy(given.get(fact.id, ()))
        row = {name: getattr(fact, name) for name in _COLUMNS}
        return row | index.entry(fact, tags[fact.id]) if is_searchable else row

    # Short texts are read on the loop, a few at a time. In a thread, the language detector would
    # give up the interpreter several times for each, and wait for it whenever the loop is busy.
    rows: list[dict[str, Any]] = []
    for start in range(0, len(dated), _READ_AT_ONCE):
        some = dated[start : start + _READ_AT_ONCE]
        if start:
            await asyncio.sleep(0)
        rows += await off_loop(partial(list, map(to_row, some)), size_of(some))
    seqs = await space.transaction.for_each(_INSERT_AND_INDEX if is_searchable else _INSERT, rows)
    stored = [replace(fact, seq=seq) for fact, (seq,) in zip(dated, seqs, strict=True)]
    for scope, in_scope in _by_scope(stored):
        await topics.link(space, scope, in_scope, tags)
    return stored


def marker_for(fact: Fact, kind: Kind = Kind.RETRACTED) -> Fact:
    return Fact(
        kind=kind,
        statement="",
        source="api",
        occurred_at=fact.occurred_at,
        ends_at=fact.ends_at,
        conversation_id=fact.conversation_id,
        supersedes=fact.id,
    )


async def retire(space: Space, old: Sequence[Fact], marker: Kind = Kind.RETRACTED) -> None:
    markers = await off_loop(lambda: [marker_for(fact, marker) for fact in old], 50 * len(old))
    await append(space, markers)
    if any(fact.kind in TIMED for fact in old):
        space.outdate_snapshots()


async def rewrite(space: Space, old: Fact, new: Fact) -> None:
    """For what must keep its id, such as an edited message or an event that gets its outcome."""
    await _allow(space, _ALLOW_REWRITING)
    changes = {name: getattr(new, name) for name in _MAY_BE_REWRITTEN}
    await space.transaction.execute(_REWRITE, changes | {"key": old.id})
    if new.statement != old.statement and new.kind in SEARCHABLE:
        await index.put(space, new)


async def reword(space: Space, reworded: Sequence[Fact]) -> None:
    """`rewrite` for many facts of any kind. One that is out of the index stays out of it."""
    if not reworded:
        return
    await _allow(space, _ALLOW_REWRITING)
    rows = [{"statement": f.statement, "metadata": f.metadata, "key": f.id} for f in reworded]
    await space.transaction.for_each(_REWRITE, rows)
    await index.renew(space, [fact for fact in reworded if fact.kind in SEARCHABLE])
    if any(fact.kind in TIMED for fact in reworded):
        space.outdate_snapshots()
    announce_changes(space, reworded)


async def by_ids(space: Space, scope: Scope, ids: Sequence[str]) -> list[Fact]:
    """Oldest first, current or not."""
    return await read(space, _BY_IDS, scope, ids=ids) if ids else []


async def erase(space: Space, *conditions: ColumnElement[bool]) -> list[Row]:
    """Gives the id and the metadata of each. Their vectors and topic links go with them."""
    await _allow(space, _ALLOW_ERASING)
    statement = facts.delete().where(*conditions).returning(facts.c.id, facts.c.metadata)
    return await space.transaction.rows(statement)


async def erase_all_of(space: Space, conversation_id: str) -> int:
    await _allow(space, _ALLOW_ERASING)
    statement = facts.delete().where(facts.c.conversation_id == conversation_id)
    return await space.transaction.execute(statement)


async def _allow(space: Space, setting: Executable) -> None:
    await citus.prepare_to_alter(space.runtime.database, space.transaction)
    await space.transaction.execute(setting)


async def read(space: Space, query: Query, scope: Scope, **parameters: Any) -> list[Fact]:
    """Run a query that was built in `scope.py`, as this reader sees it."""
    rows = await space.transaction.rows(query, scope.parameters | parameters)
    return [Fact.from_columns(row.items()) for row in rows]


async def read_by_id(space: Space, query: Query, fact_id: str) -> list[Fact]:
    """As its own conversation sees it, for callers who name a fact by its id alone."""
    owner = await space.transaction.scalar(select(facts.c.conversation_id).filter_by(id=fact_id))
    return await read(space, query.where(facts.c.id == fact_id), Scope(owner))
