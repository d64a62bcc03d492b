"""The search index. Words go in with the fact; its vector follows in the background."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import Text, any_, bindparam, func, or_, select

from app.jobs.catalog import Job
from app.kit.tasks import SMALL, off_loop
from app.memory.models import GENERATED, Fact, Kind, Topic, fact_topics, facts, search_index, topics
from app.memory.search.ranking import Trait
from app.memory.search.terms import hash_terms, index_terms, terms_of
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime
from app.spoken.phrases import mentions_time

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
_PENDING = (
    select(
        search_index.c.fact_seq.label("seq"),
        search_index.c.terms,
        _STATEMENT.scalar_subquery().label("statement"),
        search_index.c.model,
        _TOPIC_NAMES.scalar_subquery().label("topic_names"),
    )
    # Spelled so that only the primary key can serve it.
    .where(search_index.c.fact_seq == any_(bindparam("seqs")), _LACKING.is_(True))
)
_BACKLOG = select(func.array_agg(search_index.c.fact_seq)).where(_LACKING)
_BACKLOG_IN_CONVERSATION = _BACKLOG.where(search_index.c.conversation_id == bindparam("scope"))
# A message may have been edited while its vector was made.
_STORE = search_index.update().where(
    search_index.c.fact_seq == bindparam("seq"), search_index.c.terms == bindparam("of_terms")
)
_RENEW = search_index.update().where(search_index.c.fact_seq == bindparam("seq"))
# What a conversation supersedes of the persona's own stays, since others still see it.
_DROP_SUPERSEDED = search_index.delete().where(
    search_index.c.fact_seq.in_(select(facts.c.seq).where(facts.c.id == any_(bindparam("ids")))),
    search_index.c.conversation_id.is_not_distinct_from(bindparam("scope")),
)


async def put(space: Space, fact: Fact) -> None:
    """For a fact that is stored already. Its vector is made again."""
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
async def embed_pending(runtime: Runtime, persona_id: str, only_in: str | None = None) -> None:
    """Give a vector from the present model to every fact that lacks one.

    A conversation's job keeps to its own, or each job of a crowd would embed the same facts.
    """
    query = _BACKLOG_IN_CONVERSATION if only_in else _BACKLOG
    embedder = runtime.models.embedder
    given = {"model": embedder.model_id, "scope": only_in}
    # Listed once: a search for each batch would pass over all that are done. The newest go first.
    async with open_space(runtime, persona_id, "read") as space:
        backlog = sorted(await space.transaction.scalar(query, given) or (), reverse=True)
    for start in range(0, len(backlog), _BATCH):
        async with open_space(runtime, persona_id, "read") as space:
            seqs = {"seqs": backlog[start : start + _BATCH]}
            pending = await space.transaction.rows(_PENDING, given | seqs)
        if not pending:
            continue
        pending.sort(key=lambda row: row.seq)
        vectors = await embedder.embed([row.statement for row in pending], background=True)
        is_any_old = any(row.model for row in pending)
        terms = await off_loop(partial(_present_terms, pending), (SMALL + 1) * is_any_old)
        rows = [
            {"seq": row.seq, "of_terms": row.terms, "terms": new_terms}
            | {"model": embedder.model_id, "embedding": vector}
            for row, new_terms, vector in zip(pending, terms, vectors, strict=True)
        ]
        async with open_space(runtime, persona_id, "write") as again:
            if again.persona.space_name == space.persona.space_name:
                await again.transaction.for_each(_STORE, rows)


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
    return {
        "seconds": fact.occurred_at.timestamp(),
        "traits": sum(trait for trait, holds in traits.items() if holds),
        "terms": _hashed_terms(fact.statement, [topic.name for topic in topics]),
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
