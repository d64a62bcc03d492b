"""Announcing each change of availability once, when it happens."""

from datetime import datetime

from sqlalchemy import bindparam, case, func, select
from sqlalchemy.dialects.postgresql import insert

from app.availability.models import presence
from app.availability.outlook import load_outlook
from app.availability.schemas import AVAILABILITY_CHANGED
from app.db.tables import Timestamp
from app.events.log import publish
from app.jobs.catalog import Job
from app.memory.models import Kind, facts
from app.memory.scope import Scope, conversation_facts
from app.registry.spaces import Space

_PERSONA = ""

_NEW = insert(presence)
_REMEMBER = _NEW.on_conflict_do_update(
    index_elements=presence.primary_key,
    set_={"mode": _NEW.excluded.mode, "check_at": _NEW.excluded.check_at},
)
# The update changes nothing. It locks a row that is already there, as the insert does a new one.
_HOLD = _NEW.on_conflict_do_update(
    index_elements=presence.primary_key, set_={"mode": presence.c.mode}
).returning(presence.c.mode)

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
    changes: dict[str, object] = {"check_at": space.now}
    if await _last_announced(space) != general.current.mode:
        publish(space, AVAILABILITY_CHANGED, general)
        changes["mode"] = general.current.mode
    # A conversation with its own override or appointment gets this event too, though it may not
    # hold there. Its alarm is set to now, so that it is corrected.
    ours = presence.update().where(presence.c.persona_id == space.persona.id)
    await space.transaction.execute(ours.values(changes))
    _remember(space, _PERSONA, general.current.mode, general.current.until)


async def announce_apart(space: Space, conversation_id: str) -> None:
    """The same for one conversation, whose override or appointment may set it apart."""
    key = {"persona_id": space.persona.id, "conversation_id": conversation_id}
    announced = await _last_announced(space)
    heard = await space.transaction.scalar(_HOLD, key | {"mode": announced, "check_at": space.now})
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
        _remember(space, conversation_id, own.current.mode, check_at)


async def _last_announced(space: Space) -> str:
    key = {"persona_id": space.persona.id, "conversation_id": _PERSONA}
    return await space.transaction.scalar(select(presence.c.mode).filter_by(**key)) or "online"


def _remember(space: Space, conversation_id: str, mode: str, check_at: datetime | None) -> None:
    key = {"persona_id": space.persona.id, "conversation_id": conversation_id}
    space.transaction.write_later(_REMEMBER, key | {"mode": mode, "check_at": check_at})
    if check_at:
        space.set_timer(Job.ANNOUNCE_AVAILABILITY, check_at, conversation_id=conversation_id)
