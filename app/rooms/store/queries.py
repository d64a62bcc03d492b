"""Reading rooms, their members and their turns without holding them."""

from collections.abc import Sequence

from sqlalchemy import bindparam, exists, func, select, text, tuple_

from app.conversations.models import Turn, conversations, turns
from app.db.database import Database
from app.db.transaction import Transaction
from app.kit.errors import NotFoundError
from app.registry.people import people
from app.registry.rooms import Member, Room, is_opened_by, members, rooms, seat_id
from app.rooms.schemas import MemberView, RoomSummary

FIND = select(rooms).where(rooms.c.id == bindparam("room"))
_SEATED = select(func.array_agg(conversations.c.persona_id)).where(
    conversations.c.room_id == rooms.c.id
)
_WITH_SEATS = select(rooms, _SEATED.scalar_subquery())
_FIND_WITH_SEATS = _WITH_SEATS.where(rooms.c.id == bindparam("room"))
_MEMBERS = (
    select(members.c.person_id, members.c.joined_at)
    .add_columns(func.coalesce(members.c.name, people.c.name).label("name"))
    .join(people)
    .where(members.c.room_id == bindparam("room"), ~members.c.has_left)
)
# A message's turn is among its persona's newest, and no index has the ids.
_ANSWERING = text(f"""
    SELECT {", ".join(f"t.{column.name}" for column in turns.c)}
    FROM offhours.conversations AS seat, LATERAL (
        SELECT * FROM offhours.turns
        WHERE persona_id = seat.persona_id AND conversation_id = seat.id
        ORDER BY created_at DESC LIMIT 100
    ) AS t
    WHERE seat.room_id = :room AND :message = ANY(t.message_ids) AND t.superseded_by IS NULL
    ORDER BY t.created_at, t.id
""")


def no_such_room(room_id: str) -> NotFoundError:
    return NotFoundError("room_not_found", f"There is no room {room_id!r}.")


def summarize(room: Room, seated: Sequence[str] | None) -> RoomSummary:
    persona_ids = [id_ for id_ in room.persona_ids if id_ in (seated or ())]
    return RoomSummary(**vars(room) | {"persona_ids": persona_ids})


async def get(source: Transaction | Database, room_id: str) -> tuple[Room, RoomSummary]:
    if not (found := await source.rows(_FIND_WITH_SEATS, {"room": room_id})):
        raise no_such_room(room_id)
    *columns, seated = found[0]
    return (room := Room(*columns)), summarize(room, seated)


async def search(
    database: Database,
    among: list[str] | None,
    persona_id: str | None,
    person_id: str | None,
    after: str,
    limit: int,
) -> list[RoomSummary]:
    query = _WITH_SEATS.where(is_opened_by(among), rooms.c.id > after)
    if persona_id:
        hers = conversations.c.room_id == rooms.c.id, conversations.c.persona_id == persona_id
        query = query.where(exists().where(*hers))
    if person_id:
        theirs = members.c.room_id == rooms.c.id, members.c.person_id == person_id
        query = query.where(exists().where(*theirs, ~members.c.has_left))
    found = await database.rows(query.order_by(rooms.c.id).limit(limit))
    return [summarize(Room(*row[:-1]), row[-1]) for row in found]


async def list_members(
    source: Transaction | Database, room_id: str, after: str = "", limit: int | None = None
) -> list[MemberView]:
    query = _MEMBERS.where(members.c.person_id > after).order_by("person_id").limit(limit)
    return [MemberView(**row) for row in await source.rows(query, {"room": room_id})]


async def memberships_of(
    transaction: Transaction, person_id: str, among: list[str] | None = None
) -> list[Member]:
    """With the rooms that they have left."""
    query = select(members).filter_by(person_id=person_id).join(rooms).where(is_opened_by(among))
    return [Member(*row) for row in await transaction.rows(query.order_by("room_id"))]


async def turns_answering(database: Database, room_id: str, message_id: str) -> list[Turn]:
    found = await database.rows(_ANSWERING, {"room": room_id, "message": message_id})
    return [*map(Turn.from_columns, found)]


async def get_turn(database: Database, room_id: str, turn_id: str) -> Turn:
    query = select(turns).filter_by(id=turn_id, conversation_id=seat_id(room_id))
    if not (found := await database.rows(query)):
        raise NotFoundError("turn_not_found", f"This room has no turn {turn_id!r}.")
    return Turn.from_columns(found[0])


async def list_turns(
    database: Database, room: RoomSummary, before: tuple[object, str] | None, limit: int
) -> list[Turn]:
    """Newest first."""
    query = select(turns).filter_by(conversation_id=seat_id(room.id))
    query = query.where(turns.c.persona_id.in_(room.persona_ids))
    if before:
        query = query.where(tuple_(turns.c.created_at, turns.c.id) < before)
    query = query.order_by(turns.c.created_at.desc(), turns.c.id.desc()).limit(limit)
    return [*map(Turn.from_columns, await database.rows(query))]
