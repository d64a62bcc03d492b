"""The search index. Words go in with the fact; its vector follows in the background."""

import asyncio
from collections.abc import Sequence
from functools import cache
from typing import Any

from pgvector import HalfVector
from sqlalchemy import Executable, Text, any_, bindparam, func, or_, select, text

from app.db.connections import Row
from app.jobs.catalog import Job
from app.memory.models import (
    GENERATED,
    Fact,
    Kind,
    Topic,
    fact_topics,
    facts,
    search_index,
    speaker_of,
    topics,
)
from app.memory.search.ranking import Trait
from app.memory.search.terms import hash_terms, index_terms, terms_of
from app.registry.models import Persona
from app.registry.spaces import Space, read_space, unless_erased, write_once
from app.runtime import Runtime
from app.text.dates.phrases import mentions_time

_BATCH = 256
_MOST_READ = 8000
_MOST_REPEATED = 1000

_MODEL = bindparam("model", type_=Text)
# Spelled as ranges, which the index on `model` can serve; "is distinct from" would scan.
_LACKING = or_(
    search_index.c.model.is_(None), search_index.c.model < _MODEL, search_index.c.model > _MODEL
)
_STATEMENT = select(facts.c.statement).where(facts.c.seq == search_index.c.fact_seq)
_TOPIC_NAMES = (
    select(func.array_agg(topics.c.name))
    .select_from(fact_topics.join(topics))
    .where(fact_topics.c.fact_seq == search_index.c.fact_seq, search_index.c.model.is_not(None))
)
_PENDING = select(
    search_index.c.fact_seq.label("seq"),
    search_index.c.terms,
    _STATEMENT.scalar_subquery().label("statement"),
    search_index.c.model,
    _TOPIC_NAMES.scalar_subquery().label("topic_names"),
)
# Spelled so that only the primary key can serve it.
_PENDING_AMONG = _PENDING.where(
    search_index.c.fact_seq == any_(bindparam("seqs")), _LACKING.is_(True)
)
_OF_SCOPE = search_index.c.conversation_id == bindparam("scope")
_SOME_IN_CONVERSATION = _PENDING.where(_LACKING, _OF_SCOPE).limit(_BATCH)
_BACKLOG = select(func.array_agg(search_index.c.fact_seq)).where(_LACKING)
_BACKLOG_IN_CONVERSATION = _BACKLOG.where(_OF_SCOPE)
_RENEW = search_index.update().where(search_index.c.fact_seq == bindparam("seq"))
# What a conversation supersedes of the persona's own stays, since others still see it.
_DROP_SUPERSEDED = search_index.delete().where(
    search_index.c.fact_seq.in_(select(facts.c.seq).where(facts.c.id == any_(bindparam("ids")))),
    search_index.c.conversation_id.is_not_distinct_from(bindparam("scope")),
)


async def put(space: Space, fact: Fact) -> None:
    """Index a stored fact again. Its vector follows in the background."""
    row = {"fact_seq": fact.seq, "conversation_id": fact.conversation_id, **entry(fact, ())}
    await space.transaction.execute(search_index.delete().filter_by(fact_seq=fact.seq))
    await space.transaction.execute(search_index.insert(), row)


async def renew(space: Space, reworded: Sequence[Fact]) -> None:
    """As `put`, for those that are in the index."""
    if reworded:
        blank = {"model": None, "embedding": None}
        rows = ({"seq": fact.seq, **entry(fact, ()), **blank} for fact in reworded)
        await space.transaction.for_each(_RENEW, await asyncio.to_thread(list, rows))
        space.enqueue(Job.INDEX_FACTS)


async def drop_superseded(space: Space, new: Sequence[Fact]) -> None:
    by_scope: dict[str | None, list[str]] = {}
    for fact in new:
        if fact.supersedes and fact.kind not in (Kind.SCHEDULE_DELETED, Kind.ROUTINE):
            by_scope.setdefault(fact.conversation_id, []).append(fact.supersedes)
    for scope, ids in by_scope.items():
        await space.transaction.execute(_DROP_SUPERSEDED, {"scope": scope, "ids": ids})


@unless_erased
async def embed_pending(runtime: Runtime, persona: Persona, only_in: str | None = None) -> None:
    """Give a vector from the present model to every fact that lacks one.

    A conversation's job keeps to its own, or each job of a crowd would embed the same facts.
    """
    given = {"model": runtime.models.embedder.model_id, "scope": only_in}

    async def read(query: Executable, **more: object) -> list[Row]:
        async with read_space(runtime, persona) as space:
            return await space.transaction.rows(query, given | more)

    if only_in and len(pending := await read(_SOME_IN_CONVERSATION)) < _BATCH:
        return await _embed(runtime, persona, pending)
    # Listed once: a search for each batch would pass over all that are done. The newest go first.
    ((seqs,),) = await read(_BACKLOG_IN_CONVERSATION if only_in else _BACKLOG)
    backlog = sorted(seqs or (), reverse=True)
    for start in range(0, len(backlog), _BATCH):
        pending = await read(_PENDING_AMONG, seqs=backlog[start : start + _BATCH])
        await _embed(runtime, persona, pending)
    return None


async def _embed(runtime: Runtime, persona: Persona, pending: list[Row]) -> None:
    if not pending:
        return
    pending.sort(key=lambda row: row.seq)
    embedder, terms = runtime.models.embedder, [row.terms for row in pending]
    vectors = await embedder.embed([row.statement for row in pending], background=True)
    is_any_old = any(row.model for row in pending)
    columns = {
        "seqs": [row.seq for row in pending],
        "of_terms": terms,
        "terms": await asyncio.to_thread(_present_terms, pending) if is_any_old else terms,
        "vectors": [*map(HalfVector, vectors)],
        "model": embedder.model_id,
    }
    await write_once(runtime, persona, _store_with(runtime.database.pgvector_schema), columns)


@cache
def _store_with(pgvector: str) -> Executable:
    """A message may have been edited while its vector was made, which changes its terms."""
    return text(f"""
        UPDATE search_index SET terms = new.terms, model = :model, embedding = new.vector
        FROM unnest(
            CAST(:seqs AS bigint[]), CAST(:of_terms AS bytea[]), CAST(:terms AS bytea[]),
            CAST(:vectors AS {pgvector}.halfvec[])
        ) AS new (seq, of_terms, terms, vector)
        WHERE fact_seq = ANY(:seqs) AND fact_seq = new.seq AND search_index.terms = new.of_terms
        RETURNING fact_seq
    """)


def _present_terms(pending: Sequence[Any]) -> list[bytes]:
    """What another model embedded may have been stemmed another way, too."""
    return [
        _hashed_terms(row.statement, row.topic_names or ()) if row.model else row.terms
        for row in pending
    ]


async def lacks_vectors(space: Space, conversation_id: str) -> bool:
    query = select(1).where(_LACKING, search_index.c.conversation_id == conversation_id).limit(1)
    model = space.runtime.models.embedder.model_id
    return await space.transaction.first(query, {"model": model}) is not None


def entry(fact: Fact, topics: Sequence[Topic]) -> dict[str, Any]:
    traits = {
        Trait.MESSAGE: fact.kind == Kind.MESSAGE,
        Trait.OF_USER: _is_of_user(fact),
        Trait.QUESTION: fact.statement.rstrip().endswith(("?", "？", "؟")),
        Trait.MENTIONS_TIME: mentions_time(fact.statement),
        Trait.INVENTED: fact.source == GENERATED and fact.kind != Kind.DIARY,
        Trait.DATED: fact.kind != Kind.BIOGRAPHY,
    }
    names = (topic.name for topic in topics)
    return {
        "seconds": fact.occurred_at.timestamp(),
        "traits": sum(trait for trait, holds in traits.items() if holds),
        "terms": _hashed_terms(fact.statement, [*names, speaker_of(fact) or ""]),
    }


def _hashed_terms(statement: str, topic_names: Sequence[str]) -> bytes:
    terms = index_terms(statement, _MOST_READ)
    # Far into a long text a word counts once, which is enough to be found by.
    terms, rest = (
        terms[:_MOST_REPEATED],
        {*terms[_MOST_REPEATED:], *terms_of(" ".join(topic_names))},
    )
    return hash_terms(terms + sorted(rest.difference(terms))).tobytes()


def _is_of_user(fact: Fact) -> bool:
    if fact.kind == Kind.MESSAGE:
        return fact.source == "user"
    return fact.conversation_id is not None and fact.metadata.get("about") != "persona"
