"""Manual and tool overrides, which are facts."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import cast

from sqlalchemy import and_, bindparam, or_

from app.availability.resolve import Span
from app.availability.schemas import Override, OverrideCreate, Source
from app.jobs.catalog import Job
from app.kit.errors import InvalidError, NotFoundError
from app.kit.ids import new_id
from app.memory import facts as fact_store
from app.memory.models import Fact, Kind, facts
from app.memory.scope import Scope, current_facts
from app.memory.sources import Sources
from app.registry.spaces import Space
from app.schedules.schemas import Mode

_MOST_TOOL_MINUTES = 12 * 60

_OVERRIDES = current_facts().where(facts.c.kind == Kind.AVAILABILITY).order_by(facts.c.seq)
NOT_OVER = or_(
    and_(facts.c.kind == Kind.AVAILABILITY, facts.c.ends_at.is_(None)),
    and_(facts.c.kind == Kind.AVAILABILITY, facts.c.ends_at > bindparam("start")),
)


async def ending_after(space: Space, conversation_id: str | None, at: datetime) -> list[Fact]:
    return await fact_store.read(
        space, _OVERRIDES.where(NOT_OVER), Scope(conversation_id), start=at
    )


async def add_manual(space: Space, request: OverrideCreate) -> Fact:
    start = request.start_at or space.now
    if request.end_at and request.end_at <= start:
        raise InvalidError("invalid_request", "`end_at` must be after the start, which is now.")
    fact = _override(request.mode, "manual", request.reason, start, request.end_at)
    return (await fact_store.append(space, [fact]))[0]


async def add_from_tool(
    space: Space, conversation_id: str, mode: Mode, minutes: int, reason: str, sources: Sources
) -> None:
    end = space.now + timedelta(minutes=min(minutes, _MOST_TOOL_MINUTES))
    public = _override(mode, "tool", None, space.now, end)
    own = replace(public, id=new_id("fact"), statement=reason, conversation_id=conversation_id)
    own = sources.stamp(own)
    if space.persona.tool_scope == "conversation":
        await fact_store.append(space, [own])
        space.enqueue(Job.ANNOUNCE_AVAILABILITY, conversation_id=conversation_id)
        return
    # Everyone sees the absence, but the reason may repeat what this user said.
    await fact_store.append(space, [public, own])
    space.enqueue(Job.ANNOUNCE_AVAILABILITY)


async def remove(space: Space, override_id: str) -> None:
    """Retire an override. A tool's public copy and its private one go together."""
    if not (found := await fact_store.read_by_id(space, _OVERRIDES, override_id)):
        raise NotFoundError("override_not_found", f"There is no override {override_id!r}.")
    await fact_store.retire(space, await copies_of(space, found[0]))


async def copies_of(space: Space, override: Fact) -> list[Fact]:
    """The public and private copies of a tool's override, including the one given."""
    pair = facts.c.metadata["pair"].astext == override.metadata["pair"]
    ending_together = facts.select().filter_by(kind=override.kind, ends_at=override.ends_at)
    copies = await space.transaction.rows(ending_together.where(pair))
    return [Fact(**row) for row in copies]


def to_span(fact: Fact) -> Span:
    source = cast(Source, fact.source)
    reason = fact.statement or None
    return Span(fact.metadata["mode"], source, fact.occurred_at, fact.ends_at, reason, fact.seq)


def to_view(fact: Fact) -> Override:
    span = to_span(fact)
    times = {"start_at": span.start, "end_at": span.end}
    return Override(**vars(span), **times, id=fact.id, conversation_id=fact.conversation_id)


def _override(
    mode: Mode, source: Source, reason: str | None, start: datetime, end: datetime | None
) -> Fact:
    return Fact(
        kind=Kind.AVAILABILITY,
        statement=reason or "",
        source=source,
        occurred_at=start,
        ends_at=end,
        metadata={"mode": mode, "pair": new_id("override")},
    )
