"""Making a room, and changing its title, its personas and its settings."""

from dataclasses import replace

from sqlalchemy.dialects.postgresql import insert

from app.conversations.configuring import follow_settings
from app.conversations.models import Conversation, conversations
from app.conversations.store.holding import lock_seats
from app.conversations.turns import pacing
from app.kit.errors import ConflictError, InvalidError, NotFoundError
from app.memory import facts
from app.registry.rooms import Room, rooms, seat_id
from app.registry.spaces import require_persona
from app.rooms import erasure
from app.rooms.holding import finish
from app.rooms.schemas import MOST_PERSONAS, UPDATED, RoomChange
from app.rooms.store import messages
from app.rooms.store.held import HeldRoom, Seat
from app.rooms.store.queries import no_such_room, summarize
from app.runtime import Runtime
from app.web.access.keys import Key

_READ_ON_JOINING = 200
_CREATE = insert(rooms).on_conflict_do_nothing()


async def put(runtime: Runtime, room_id: str, change: RoomChange, key: Key | None) -> None:
    async with runtime.database.transaction() as transaction:
        if change.title and change.persona_ids:
            new = Room(room_id, change.title, runtime.clocks.story.now())
            await transaction.execute(_CREATE, vars(new))
        try:
            room = await HeldRoom.lock(runtime, transaction, room_id)
        except NotFoundError:
            fault = f"{no_such_room(room_id)} A new one needs a `title` and `persona_ids`."
            raise InvalidError("invalid_request", fault) from None
        if key:
            _check_key(key, room, change)
        before = summarize(room.row, [seat.persona.id for seat in room.seats])
        room.row.title = change.title or room.row.title
        if change.persona_ids:
            await _seat(room, change.persona_ids)
        await _change_settings(room, change)
        if (after := summarize(room.row, [seat.persona.id for seat in room.seats])) != before:
            room.publish(UPDATED, after)
        await finish(room)


async def add_persona(runtime: Runtime, room_id: str, title: str, persona_id: str) -> None:
    """To whoever is there already. The title is for a new room."""
    async with runtime.database.transaction() as transaction:
        await transaction.execute(_CREATE, vars(Room(room_id, title, runtime.clocks.story.now())))
        room = await HeldRoom.lock(runtime, transaction, room_id)
        if not room.seat_of(persona_id):
            if len(room.seats) >= MOST_PERSONAS:
                raise ConflictError("room_full", f"A room has {MOST_PERSONAS} personas at most.")
            await _seat(room, [*(seat.persona.id for seat in room.seats), persona_id])
            room.hand_down_settings()
            room.publish(UPDATED, summarize(room.row, room.row.persona_ids))
        await finish(room)


def _check_key(key: Key, room: HeldRoom, change: RoomChange) -> None:
    for persona_id in (*room.row.persona_ids, *(change.persona_ids or ())):
        key.check_persona(persona_id)
    if change.settings and change.settings.model_fields_set & {"model", "budget", "media"}:
        key.require("manage", "a `model`, a `budget` or the caps of `media`")
    if change.persona_ids and {seat.persona.id for seat in room.seats} - {*change.persona_ids}:
        key.require("manage", "taking a persona out of a room")


async def _seat(room: HeldRoom, persona_ids: list[str]) -> None:
    """One who leaves forgets the room. One who joins reads its last messages."""
    transaction, joining = room.transaction, [id_ for id_ in persona_ids if not room.seat_of(id_)]
    for persona_id in sorted(joining):
        try:
            await require_persona(transaction, persona_id)
        except NotFoundError as error:
            raise InvalidError(error.code, f"persona_ids: {error.message}") from None
        blank = Conversation(persona_id, seat_id(room.id), {}, [], None, None, room.now)
        await transaction.execute(conversations.insert(), vars(replace(blank, room_id=room.id)))
    room.row.persona_ids = persona_ids
    if joining:
        stored = await lock_seats(room.runtime, transaction, room.id)
        new = [Seat(room, one) for one in stored if one.persona.id in joining]
        room.seats += new
        last = await messages.page(transaction, room.id, None, _READ_ON_JOINING, descending=True)
        for seat in new:
            seat.space.require_ready()
            copies = [entry.copy_for(seat.id, skip_learning=True) for _, entry in reversed(last)]
            if await facts.append(seat.space, copies, find_topics=False):
                seat.plan_to_learn()
    for seat in [seat for seat in room.seats if seat.persona.id not in persona_ids]:
        await erasure.erase_seat(seat)


async def _change_settings(room: HeldRoom, change: RoomChange) -> None:
    speeds = [seat.settings.speeds for seat in room.seats]
    given = change.settings.model_dump(mode="json", exclude_unset=True) if change.settings else {}
    room.row.settings = {k: v for k, v in (room.row.settings | given).items() if v is not None}
    room.hand_down_settings()
    for seat, before in zip(room.seats, speeds, strict=True):
        if seat.settings.speeds != before:
            pacing.retime(seat)
        await follow_settings(seat)
