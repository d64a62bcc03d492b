"""Announcing each change of availability once, when it happens."""

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.availability.models import presence
from app.availability.outlook import load_outlook
from app.availability.schemas import Snapshot
from app.events.log import publish
from app.jobs.catalog import Job
from app.registry.spaces import Space

_PERSONA = ""


async def note_change(space: Space, conversation_id: str | None = None) -> None:
    """Something that availability rests on has changed. The space must be held exclusively."""
    await announce(space, conversation_id)
    space.enqueue(Job.WAKE_TURNS)


async def announce(space: Space, conversation_id: str | None = None) -> None:
    """Publish what differs from the last announcement, and arrange the next look."""
    ours = presence.c.persona_id == space.persona.id
    rows = {
        row.conversation_id: row
        for row in await space.transaction.rows(select(presence).where(ours))
    }
    before = rows[_PERSONA].mode if _PERSONA in rows else "online"
    general = (await load_outlook(space)).snapshot
    changed = before != general.current.mode
    if changed:
        publish(space, "availability.changed", general)
    snapshots = {_PERSONA: general}

    for own_id in ({*rows} | {conversation_id or _PERSONA}) - {_PERSONA}:
        own = (await load_outlook(space, own_id)).snapshot
        # The conversation has just heard the persona's change, which may not hold for it.
        own_before = rows[own_id].mode if own_id in rows else before
        heard = general.current.mode if changed else own_before
        if heard != own.current.mode:
            publish(space, "availability.changed", own, own_id)
        if own != general:
            snapshots[own_id] = own

    await space.transaction.execute(
        presence.delete().where(ours, presence.c.conversation_id.not_in(snapshots))
    )
    for key, snapshot in snapshots.items():
        check_at = snapshot.current.until
        await _remember(space, key, snapshot)
        if check_at and (key not in rows or rows[key].check_at != check_at):
            space.enqueue(Job.ANNOUNCE_AVAILABILITY, check_at)


async def _remember(space: Space, key: str, snapshot: Snapshot) -> None:
    values = {"mode": snapshot.current.mode, "check_at": snapshot.current.until}
    await space.transaction.execute(
        insert(presence)
        .values(persona_id=space.persona.id, conversation_id=key, **values)
        .on_conflict_do_update(index_elements=presence.primary_key, set_=values)
    )
