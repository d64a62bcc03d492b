"""Facts as the API adds, lists and retires them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import any_, bindparam, or_, select

from app.adapters.ports import ModelError
from app.kit.errors import ConflictError, InvalidError, NotFoundError
from app.memory import facts as fact_store
from app.memory import importance, topics
from app.memory.corrections import pending
from app.memory.corrections.making import correct
from app.memory.graph import load_graph
from app.memory.identity import is_own
from app.memory.models import KNOWLEDGE, LORE, Fact, Kind, Topic, fact_topics, facts
from app.memory.models import topics as topic_table
from app.memory.schemas import FactCreate, FactView
from app.memory.scope import READER, Scope, current_facts, visible_facts
from app.memory.search import index
from app.registry.spaces import Space, find_persona
from app.runtime import Runtime

MARKERS = (Kind.RETRACTED, Kind.SCHEDULE_DELETED, Kind.CORRECTION)

_UNLISTED = (*MARKERS, Kind.FOLLOW_UP, Kind.TOOL_CALL, Kind.TOOL_RESULT)
_IS_OWN_OR_KNOWLEDGE = or_(
    facts.c.conversation_id.is_(None),
    facts.c.conversation_id == READER,
    facts.c.kind.in_(KNOWLEDGE),
)
_SUCCESSORS = visible_facts().where(facts.c.supersedes == any_(bindparam("ids")))


async def get(space: Space, scope: Scope, fact_id: str) -> Fact:
    found = await fact_store.read(space, visible_facts().where(facts.c.id == fact_id), scope)
    if not found:
        hint = (
            "" if scope.conversation_id else " A conversation's facts need its `conversation_id`."
        )
        raise NotFoundError("fact_not_found", f"There is no fact {fact_id!r}.{hint}")
    return found[0]


async def successors(space: Space, scope: Scope, found: Sequence[Fact]) -> dict[str | None, str]:
    later = await fact_store.read(space, _SUCCESSORS, scope, ids=[fact.id for fact in found])
    return {fact.supersedes: fact.id for fact in later}


async def add(space: Space, scope: Scope, request: FactCreate) -> Fact:
    source, old, owner = "api", None, scope.conversation_id
    given = [Topic(t) if isinstance(t, str) else t.named(t.name) for t in request.topics]
    if request.supersedes:
        old = await get(space, scope, request.supersedes)
        if old.kind not in KNOWLEDGE:
            raise InvalidError("invalid_request", f"A {old.kind} fact cannot be superseded.")
        if newer := (await successors(space, scope, [old])).get(old.id):
            message = "That fact has already been corrected. Correct the newer one instead."
            raise ConflictError("fact_superseded", message, {"superseded_by": newer})
        if old.source == LORE and owner is None and request.metadata.get("keys"):
            source = LORE
        given = await topics.after_correction(space, old, request.statement, given)
    fact = Fact(
        kind=request.kind or (Kind.MEMORY if owner else Kind.BIOGRAPHY),
        statement=request.statement,
        source=source,
        confidence=request.confidence,
        importance=_importance(request, old),
        occurred_at=request.occurred_at or (old.occurred_at if old else space.now),
        conversation_id=owner,
        supersedes=request.supersedes,
        metadata=request.metadata,
    )
    (fact,) = await fact_store.append(space, [fact], {fact.id: given})
    if owner is None and old and is_own(old):
        await correct(space, "fact", [old.statement], [fact.statement], of=[old])
    elif owner is None:
        await pending.spare(space, [fact.statement])
    return fact


def _importance(request: FactCreate, old: Fact | None) -> float:
    if request.importance is not None:
        return request.importance
    return old.importance if old else importance.judge(request.statement)


async def make_searchable(runtime: Runtime, persona_id: str, only_in: str | None = None) -> None:
    """Embed now, so that the caller's next search finds it. If that fails, its job will."""
    with suppress(ModelError, TimeoutError, NotFoundError):
        async with asyncio.timeout(2):
            await index.embed_pending(runtime, await find_persona(runtime, persona_id), only_in)


async def page(
    space: Space,
    scope: Scope,
    kinds: Sequence[Kind],
    topic: str | None,
    after: int | None,
    limit: int,
    *,
    with_history: bool,
    descending: bool,
) -> list[Fact]:
    query = visible_facts() if with_history else current_facts()
    query = query.where(facts.c.kind.in_(kinds) if kinds else facts.c.kind.not_in(_UNLISTED))
    if scope.others:
        query = query.where(_IS_OWN_OR_KNOWLEDGE)
    if topic is not None:
        graph = await load_graph(space, scope)
        names = graph.with_descendants(graph.names_for(topic))
        tagged = (
            select(fact_topics.c.fact_seq).join(topic_table).where(topic_table.c.name.in_(names))
        )
        query = query.where(facts.c.seq.in_(tagged))
    if after is not None:
        query = query.where(facts.c.seq < after if descending else facts.c.seq > after)
    query = query.order_by(facts.c.seq.desc() if descending else facts.c.seq)
    return await fact_store.read(space, query.limit(limit), scope)


async def to_views(space: Space, scope: Scope, found: Sequence[Fact]) -> list[FactView]:
    names, later = await topics.names_by_fact(space, found), await successors(space, scope, found)
    views = [
        FactView(**vars(fact), topics=names.get(fact.seq, []), superseded_by=later.get(fact.id))
        for fact in found
    ]
    for view in views:
        if view.kind == Kind.SCHEDULE and view.ends_at and view.ends_at > space.now:
            view.metadata.pop("outcome", None)  # Nobody knows it until the event is over.
    return views
