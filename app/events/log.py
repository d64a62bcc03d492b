"""Writing and reading the log. Id order is commit order, so a cursor never skips an event."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Executable, and_, bindparam, func, select, text, union_all

from app.db.database import Database
from app.db.tables import delete_unheld
from app.db.transaction import Transaction
from app.events.filters import EVERYTHING, Filter
from app.events.models import event_counter, event_outbox, events
from app.events.schemas import HEARD_BY_CONVERSATIONS, Audience, Data, Event, EventType
from app.kit.ids import new_id
from app.registry.rooms import is_seat
from app.registry.spaces import Space
from app.runtime import Runtime

_PRUNE_BATCH = 10_000

_PUBLISH = event_outbox.insert().inline()
_NUMBER_BACKLOG = text("SELECT offhours.number_backlog(:name)")
_WAIT_FOR_BACKLOG = text("SELECT offhours.wait_for_backlog()")
_BOUNDS = select(event_counter)
# An event outlives its retention for as long as a webhook or a channel has yet to deliver it.
_FIRST_OWED = text("""
    SELECT least((
        SELECT min(least(cursor + 1, (
            SELECT min(event_id) FROM offhours.deliveries
            WHERE webhook_id = id AND status = 'pending'
        ))) FROM offhours.webhooks WHERE enabled
    ), (
        SELECT min(least(cursor + 1, (
            SELECT min(event_id) FROM offhours.channel_deliveries
            WHERE channel_id = id AND status = 'pending'
        ))) FROM offhours.channels WHERE enabled
    ))
""")
_IN_A_ROOM = is_seat(events.c.conversation_id)
_BY_ID = select(events).where(events.c.id == bindparam("id"))


@dataclass(frozen=True)
class Bounds:
    last_id: int
    pruned_id: int

    def can_resume(self, cursor: int) -> bool:
        """0 asks for whatever is retained. A cursor past the end is from another database."""
        return cursor == 0 or self.pruned_id <= cursor <= self.last_id


def publish(
    space: Space, type_: EventType[Data], data: Data, conversation_id: str | None = None
) -> None:
    """Add an event, if the space's transaction commits."""
    owner = Audience(space.persona.id, conversation_id)
    add(space.runtime, space.transaction, owner, space.now, type_, data)


def add(
    runtime: Runtime,
    transaction: Transaction,
    owner: Audience,
    at: datetime,
    type_: EventType[Data],
    data: Data,
) -> None:
    event = {"type": type_.name, **vars(owner), "at": at, "data": data}
    transaction.batch(_write).append((runtime, event))


def publish_once(
    space: Space, type_: EventType[Data], data: Data, conversation_id: str | None = None
) -> None:
    """Skip it if this transaction has already published this type for the conversation."""
    known = (
        (event["type"], event["conversation_id"]) for _, event in space.transaction.batch(_write)
    )
    if (type_.name, conversation_id) not in known:
        publish(space, type_, data, conversation_id)


async def _write(transaction: Transaction, entries: list[tuple[Runtime, dict[str, Any]]]) -> None:
    if not entries:
        return
    runtime, name = entries[0][0], new_id("batch")
    batch = runtime.own_events[name] = to_json([event for _, event in entries]).decode()
    transaction.write_later(_PUBLISH, {"batch": batch, "name": name})
    transaction.if_left_unfinished(_NUMBER_BACKLOG, {"name": name})


async def number_backlog(database: Database) -> None:
    """For batches whose writer died between its commit and numbering them."""
    await database.rows(_NUMBER_BACKLOG, {"name": None}, urgent=True)


async def amend(transaction: Transaction, statement: Executable) -> None:
    """Change or delete events, once those that are still to be numbered are in the log too."""
    await transaction.execute(_WAIT_FOR_BACKLOG)
    await transaction.execute(statement)


async def erase_about(
    transaction: Transaction, audience: Audience, subject_id: str, but: EventType[Any]
) -> None:
    """Those that this transaction has yet to write go too."""

    def stays(event: dict[str, Any]) -> bool:
        return event["type"] == but.name or getattr(event["data"], "id", None) != subject_id

    unwritten = transaction.batch(_write)
    unwritten[:] = [(runtime, event) for runtime, event in unwritten if stays(event)]
    erasing = events.delete().where(about(audience, subject_id), events.c.type != but.name)
    await amend(transaction, erasing)


async def read_bounds(source: Transaction | Database) -> Bounds:
    return Bounds(*(await source.rows(_BOUNDS))[0])


async def read(
    source: Transaction | Database,
    audience: Audience,
    after: int,
    limit: int,
    wanted: Filter = EVERYTHING,
) -> list[Event]:
    query = _query(wanted, bool(audience.persona_id), bool(audience.conversation_id))
    rows = await source.rows(query, {"after": after, "limit": limit, **vars(audience)})
    return [Event.of(row) for row in rows]


@lru_cache(256)
def _query(wanted: Filter, of_persona: bool = False, of_conversation: bool = False) -> Executable:
    later = select(events).where(events.c.id > bindparam("after"), *wanted.conditions())
    everyones = later.order_by(events.c.id).limit(bindparam("limit"))
    if of_conversation and not of_persona:
        return everyones.where(_IN_A_ROOM, events.c.conversation_id == bindparam("conversation_id"))
    personas = everyones.where(events.c.persona_id == bindparam("persona_id"))
    personas_own = personas.where(events.c.conversation_id.is_(None))
    if not of_conversation:
        return personas_own if of_persona else everyones
    conversations = personas.where(events.c.conversation_id == bindparam("conversation_id"))
    shared = personas_own.where(events.c.type.in_(HEARD_BY_CONVERSATIONS))
    return union_all(conversations, shared).order_by("id").limit(bindparam("limit"))


async def sift(database: Database, batch: list[Event], wanted: Filter) -> list[Event]:
    """The events that pass the filter.

    The read is shielded, so a cancellation leaks no connection.
    """
    batch = [*filter(wanted.may_pass, batch)]
    if not (in_doubt := wanted.takes_rooms_whole and [one.id for one in batch if one.room_id]):
        return batch
    allowed = select(events.c.id).where(events.c.id.in_(in_doubt), *wanted.conditions())
    ids = {row.id for row in await asyncio.shield(database.rows(allowed))}
    return [one for one in batch if one.id in ids or not one.room_id]


async def find(database: Database, event_id: int) -> Event | None:
    rows = await database.rows(_BY_ID, {"id": event_id})
    return Event.of(rows[0]) if rows else None


async def read_newest(database: Database, after: int, limit: int) -> list[Event]:
    """Everyone's, ahead of other work, since live streams wait for them."""
    rows = await database.rows(_query(EVERYTHING), {"after": after, "limit": limit}, urgent=True)
    return [Event.of(row) for row in rows]


async def erase(transaction: Transaction, audience: Audience) -> None:
    await amend(transaction, events.delete().where(within(audience)))


def within(audience: Audience) -> ColumnElement[bool]:
    """All of a persona's events, or one conversation's, or one room's."""
    whose = events.c.persona_id == audience.persona_id if audience.persona_id else _IN_A_ROOM
    if audience.conversation_id:
        return whose & (events.c.conversation_id == audience.conversation_id)
    return whose


def about(audience: Audience, subject_id: str) -> ColumnElement[bool]:
    """The events whose `data` is one message, fact or turn."""
    return and_(
        within(audience),
        events.c.conversation_id == audience.conversation_id,
        events.c.data["id"].astext == subject_id,
    )


async def prune(transaction: Transaction, before: datetime) -> bool:
    """Delete the oldest batch of expired events, and say whether there was one."""
    oldest = select(events.c.id, events.c.at).order_by(events.c.id).limit(_PRUNE_BATCH).subquery()
    through = await transaction.scalar(select(func.max(oldest.c.id)).where(oldest.c.at < before))
    if through is not None and (owed := await transaction.scalar(_FIRST_OWED)) is not None:
        through = await transaction.scalar(
            select(func.max(oldest.c.id)).where(oldest.c.id < min(owed, through + 1))
        )
    if through is None:
        return False
    await transaction.execute(delete_unheld(events, events.c.id <= through))
    await transaction.execute(
        event_counter.update().values(pruned_id=func.greatest(event_counter.c.pruned_id, through))
    )
    return True
