"""Erasing a room, a persona's seat in it, or one person's part of it."""

import json
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Text, any_, bindparam, cast, func, literal, select, text
from sqlalchemy.dialects.postgresql import ARRAY

from app.archives.erasure import discard_jobs, erase_rows
from app.conversations import events
from app.conversations.changes import editing, elsewhere, summaries
from app.conversations.store import traces
from app.conversations.turns import intake
from app.db.transaction import Transaction
from app.events import log as event_log
from app.events.models import events as logged
from app.events.schemas import Audience, Gone
from app.insights import store as insights
from app.jobs import queue
from app.kit.errors import NotFoundError
from app.memory import facts as fact_store
from app.memory import sources
from app.memory.models import Kind, facts
from app.registry.rooms import members, rooms
from app.rooms import changes, membership
from app.rooms.holding import hold
from app.rooms.schemas import ERASED, LEFT, Left, RoomErased
from app.rooms.store import files, messages
from app.rooms.store.files import room_files
from app.rooms.store.held import HeldRoom, Seat
from app.rooms.store.messages import room_messages
from app.rooms.store.queries import memberships_of
from app.runtime import Runtime

_BATCH = 100
_THEIR_NEWEST = (
    messages.STANDING.where(room_messages.c.person_id == bindparam("person"))
    .order_by(room_messages.c.seq.desc())
    .limit(_BATCH)
)
_SOURCES_AMONG = text("""
    SELECT DISTINCT source_id
    FROM facts, jsonb_array_elements_text(metadata -> 'message_ids') AS source_id
    WHERE conversation_id = :seat AND kind = ANY(:kinds) AND source_id = ANY(:ids)
""")
_DERIVED = [kind for kind in Kind if kind != Kind.MESSAGE]


async def erase_room(runtime: Runtime, room_id: str) -> None:
    with suppress(NotFoundError):
        async with hold(runtime, room_id) as room:
            for seat in list(room.seats):
                await erase_seat(seat)
            await room.transaction.execute(rooms.delete().filter_by(id=room_id))
            await event_log.erase(room.transaction, Audience.of_room(room_id))
            await queue.discard(room.transaction, room_id=room_id)
            await insights.forget_members(room.transaction, room_id, None)
            room.publish(ERASED, RoomErased(id=room_id, persona_ids=room.row.persona_ids))


async def erase_seat(seat: Seat) -> None:
    """Her own messages stay in the room."""
    await elsewhere.forget_room(seat)
    await erase_rows(seat.space, seat.id)
    await discard_jobs(seat.space, seat.id)
    seat.room.seats.remove(seat)
    seat.room.activity.part(seat.persona.id)


async def mark(transaction: Transaction, person_id: str, among: list[str] | None) -> None:
    """Their erasure has begun: they leave their rooms, and their tokens end."""
    room_ids = [one.room_id for one in await memberships_of(transaction, person_id, among)]
    theirs = members.update().filter_by(person_id=person_id).where(members.c.room_id.in_(room_ids))
    await transaction.execute(theirs.values(has_left=True, is_being_erased=True))


async def erase_some_of(runtime: Runtime, room_id: str, person_id: str) -> None:
    """A batch of a marked person's messages, or else all that is left of them in the room."""
    async with hold(runtime, room_id) as room:
        who = await membership.find(room, person_id)
        if who is None or not who.member.is_being_erased:
            return
        transaction = room.transaction
        batch = await messages.read(transaction, _THEIR_NEWEST, room=room_id, person=person_id)
        if not batch:
            await _erase_the_rest(room, person_id)
            return
        ids = [entry.id for entry in reversed(batch)]
        for seat in room.seats:
            await _erase_copies(seat, ids)
        theirs = room_messages.delete().filter_by(room_id=room_id)
        await transaction.execute(theirs.where(room_messages.c.id.in_(ids)))
        await files.erase_those_of(transaction, room_id, [entry.message for entry in batch])
        carrying = event_log.within(Audience.of_room(room_id)), logged.c.data["id"].astext.in_(ids)
        await event_log.amend(transaction, logged.delete().where(*carrying))
        for id_ in ids:
            room.publish(events.DELETED, Gone(id=id_))


async def _erase_copies(seat: Seat, ids: list[str]) -> None:
    """One that something came of is undone as any deleted message is. The rest go together."""
    if not (copies := await seat.messages(ids)):
        return
    space, row = seat.space, seat.row
    given = {"seat": seat.id, "kinds": _DERIVED, "ids": ids}
    in_use = {found[0] for found in await space.transaction.rows(_SOURCES_AMONG, given)}
    in_use.update(
        row.unanswered_ids, row.undescribed_ids, *(t.message_ids for t in seat.open_turns)
    )
    may_be_in_a_promise = bool(await sources.by_tools_since(space, copies[0]))
    for copy in copies:
        if may_be_in_a_promise or copy.id in in_use:
            await editing.delete(seat, copy)
    await fact_store.erase(space, facts.c.id == any_(literal(ids, ARRAY(Text))))
    await summaries.outdate(seat, min(copy.seq for copy in copies), lambda _: False)
    await intake.plan_without(seat, await traces.strike_all(space, seat.id))
    await elsewhere.forget_room(seat)


async def _erase_the_rest(room: HeldRoom, person_id: str) -> None:
    transaction = room.transaction
    naming = messages.STANDING.where(_names(room_messages.c.entry, person_id))
    for entry in await messages.read(transaction, naming, room=room.id):
        cleared = _without(entry.message.model_dump(mode="json"), person_id)
        entry.message = entry.message.model_validate(cleared)
        await room.rewrite(entry)
        await changes.show_reaction(room, entry)

    ours = event_log.within(Audience.of_room(room.id))
    data, them = logged.c.data, {"kind": "person", "id": person_id}
    about_them = data.contains({"person_id": person_id}) | data.contains({"author": them})
    await event_log.amend(transaction, logged.delete().where(ours, about_them))
    for event in await transaction.rows(select(logged).where(ours, _names(data, person_id))):
        cleared = _without(event.data, person_id)
        await transaction.execute(logged.update().filter_by(id=event.id).values(data=cleared))

    for seat in room.seats:
        await elsewhere.forget_room(seat, only_for=person_id)
    for table in (room_messages, room_files, members):
        await transaction.execute(table.delete().filter_by(room_id=room.id, person_id=person_id))
    room.activity.forget(person_id)
    await insights.forget_members(transaction, room.id, person_id)
    room.publish(LEFT, Left(person_id=None))


def _names(column: ColumnElement[Any], person_id: str) -> ColumnElement[bool]:
    return func.strpos(cast(column, Text), json.dumps(person_id)) > 0


def _without(message: dict[str, Any], person_id: str) -> dict[str, Any]:
    """Someone else's message, less its mentions of them and their reactions."""
    kept = {
        "mentions": [id_ for id_ in message.get("mentions", ()) if id_ != person_id],
        "reactions": [
            one
            for one in message.get("reactions", ())
            if (one["by"], one["author"]["id"]) != ("user", person_id)
        ],
    }
    return message | {name: value for name, value in kept.items() if name in message}
