"""Announcing each change of availability once, when it happens."""

from datetime import datetime
from typing import Any

from sqlalchemy import any_, bindparam, case, func, select
from sqlalchemy.dialects.postgresql import insert

from app.availability.models import presence
from app.availability.outlook import load_outlook
from app.availability.schemas import AVAILABILITY_CHANGED
from app.db.tables import Timestamp
from app.events.log import publish
from app.jobs.catalog import Job
from app.memory.models import Kind, facts
from app.memory.scope import Scope, conversation_facts
from app.registry import passes
from app.registry.passes import Pass
from app.registry.spaces import Space

_PERSONA = ""

_NEW = insert(presence)
_REMEMBER = _NEW.on_conflict_do_update(
    index_elements=presence.primary_key,
    set_={name: _NEW.excluded[name] for name in ("mode", "check_at", "announcements")},
)
# The update changes nothing. It locks a row that is already there, as the insert does a new one.
_HOLD = _NEW.on_conflict_do_update(
    index_elements=presence.primary_key, set_={"mode": presence.c.mode}
).returning(presence.c.mode, presence.c.announcements)
_BATCH = 500
_OURS = presence.c.persona_id == bindparam("persona")
_SET_APART = select(presence.c.conversation_id).where(_OURS)
_RING = presence.update().where(_OURS, presence.c.conversation_id == any_(bindparam("ids")))
_NOW = bindparam("now", type_=Timestamp)
_NEXT_OWN_EDGE = (
    conversation_facts()
    .where(facts.c.kind == Kind.SCHEDULE, facts.c.ends_at > _NOW)
    .with_only_columns(
        func.min(case((facts.c.occurred_at > _NOW, facts.c.occurred_at), else_=facts.c.ends_at))
    )
)


async def note_change(space: Space) -> None:
    """An override has changed. The space must be held exclusively."""
    await announce(space)
    space.enqueue(Job.WAKE_TURNS)


async def announce(space: Space) -> None:
    """Publish the persona's mode if it has changed since it was announced, and set its alarm."""
    general = (await load_outlook(space)).availability
    announced, count = await _last_announced(space)
    if announced != general.current.mode:
        publish(space, AVAILABILITY_CHANGED, general)
        count += 1
    _remember(space, _PERSONA, general.current.mode, general.current.until, count)
    if await passes.next_ids(space, _SET_APART, _PERSONA, 1):
        await passes.start(space, Pass.PRESENCE)


async def ring_alarms(space: Space, after: str, _details: list[Any]) -> str | None:
    """Recheck a batch of the conversations that have their own override or appointment.

    They also heard the persona's announcement, which may be wrong for them.
    """
    ids = await passes.next_ids(space, _SET_APART, after, _BATCH)
    ours = {"persona": space.persona.id, "ids": ids}
    await space.transaction.execute(_RING, ours | {"check_at": space.now})
    return passes.last_of(ids, _BATCH)


async def announce_in_conversation(space: Space, conversation_id: str) -> None:
    """The same for one conversation, whose override or appointment may set it apart."""
    key = {"persona_id": space.persona.id, "conversation_id": conversation_id}
    announced, count = await _last_announced(space)
    if_new = key | {"mode": announced, "check_at": space.now, "announcements": count}
    (row,) = await space.transaction.rows(_HOLD, if_new)
    heard = row.mode if row.announcements == count else announced
    general = (await load_outlook(space)).availability
    if general.current.mode != announced:
        # The persona's own news goes first, and sets this conversation's alarm again.
        space.enqueue(Job.ANNOUNCE_AVAILABILITY)
        return
    own = (await load_outlook(space, conversation_id)).availability
    if own.current.mode != heard:
        publish(space, AVAILABILITY_CHANGED, own, conversation_id)
    edge = await space.transaction.scalar(
        _NEXT_OWN_EDGE, Scope(conversation_id).parameters | {"now": space.now}
    )
    if own == general and edge is None:
        await space.transaction.execute(presence.delete().filter_by(**key))
    else:
        check_at = min(filter(None, [own.current.until, edge]), default=None)
        _remember(space, conversation_id, own.current.mode, check_at, count)


async def _last_announced(space: Space) -> tuple[str, int]:
    key = {"persona_id": space.persona.id, "conversation_id": _PERSONA}
    query = select(presence.c.mode, presence.c.announcements).filter_by(**key)
    row = await space.transaction.first(query)
    return (row.mode, row.announcements) if row else ("online", 0)


def _remember(
    space: Space, conversation_id: str, mode: str, check_at: datetime | None, count: int
) -> None:
    key = {"persona_id": space.persona.id, "conversation_id": conversation_id}
    row = key | {"mode": mode, "check_at": check_at, "announcements": count}
    space.transaction.write_later(_REMEMBER, row)
    if check_at:
        space.set_timer(Job.ANNOUNCE_AVAILABILITY, check_at, conversation_id=conversation_id)
