from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter
from sse_starlette import EventSourceResponse

from app.archives.writing import json_response
from app.conversations.changes.regenerating import regenerate
from app.conversations.schemas import Regeneration, Trace
from app.conversations.service import refuse_if_overloaded
from app.conversations.store import traces
from app.conversations.turns import intake
from app.events.router import AS_A_STREAM, PollCursor, StreamCursor, poll
from app.events.schemas import EventPage
from app.events.stream import open_stream
from app.events.waiting import HubDep
from app.kit.errors import NotFoundError
from app.kit.fields import Id, StoredInstant
from app.registry.rooms import seat_id
from app.registry.spaces import open_space
from app.rooms import configuring, erasure, export, membership, schemas, service
from app.rooms.holding import SeatRef, hold
from app.rooms.routes.callers import RoomDep, RoomListenerDep, acting_person, find_room
from app.rooms.store import queries
from app.web.access.keys import key_of, personas_of
from app.web.access.tokens import Grant, IssuedToken, grant_of, issue
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep, Wait
from app.web.paging import ID_CURSOR, Cursor, Limit, Page, cut_page, read_cursor

router = APIRouter(prefix="/v1/rooms", tags=["rooms"], route_class=JsonRoute)

_MAY_END: dict[int | str, dict[str, Any]] = {
    200: {"model": schemas.RoomTurnResult, "description": "The turn ended within `wait`."}
}
_TURN_CURSOR: TypeAdapter[Any] = TypeAdapter(tuple[StoredInstant, Id])


@router.get("")
async def list_rooms(
    runtime: RuntimeDep,
    request: Request,
    persona_id: Id | None = None,
    person_id: Id | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[schemas.RoomSummary]:
    among, after = personas_of(request), read_cursor(cursor, ID_CURSOR) or ""
    found = await queries.search(runtime.database, among, persona_id, person_id, after, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda room: room.id)
    return Page(items=[*page], next_cursor=next_cursor)


@router.put("/{room_id}")
async def put_room(
    runtime: RuntimeDep, request: Request, room_id: Id, body: schemas.RoomChange
) -> schemas.RoomView:
    """Make a group chat, or change the fields given. A persona who is taken out forgets it."""
    await configuring.put(runtime, room_id, body, key_of(request))
    return await service.describe(runtime, room_id)


@router.get("/{room_id}")
async def get_room(runtime: RuntimeDep, request: Request, room: RoomDep) -> schemas.RoomView:
    view = await service.describe(runtime, room.id)
    return view.model_copy(update={"settings": None}) if grant_of(request) else view


@router.delete("/{room_id}", status_code=204)
async def erase_room(runtime: RuntimeDep, request: Request, room_id: Id) -> None:
    """Erase it, with all that its personas learned there. It cannot be undone."""
    with suppress(NotFoundError):
        await erasure.erase_room(runtime, (await find_room(request, room_id)).id)


@router.get("/{room_id}/export", responses={200: {"model": export.RoomExport}})
async def export_room(runtime: RuntimeDep, room: RoomDep) -> Response:
    async with runtime.archiving:
        return await json_response(await export.export_room(runtime, room.id))


@router.get("/{room_id}/members")
async def list_members(
    runtime: RuntimeDep, room: RoomDep, limit: Limit = 100, cursor: Cursor = None
) -> Page[schemas.MemberView]:
    after = read_cursor(cursor, ID_CURSOR) or ""
    found = await queries.list_members(runtime.database, room.id, after, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda member: member.person_id)
    return Page(items=[*page], next_cursor=next_cursor)


@router.delete("/{room_id}/members/{person_id}", status_code=204)
async def leave_room(runtime: RuntimeDep, request: Request, room: RoomDep, person_id: Id) -> None:
    """Their messages stay. Their tokens end, and their DMs no longer know the room."""
    async with hold(runtime, room.id) as held:
        await membership.leave(held, acting_person(request, person_id))


@router.post("/{room_id}/tokens", status_code=201)
async def create_room_token(
    runtime: RuntimeDep, request: Request, room: RoomDep, body: schemas.RoomTokenCreate
) -> IssuedToken:
    """A token for a browser: it reads the room, and writes in it as that person."""
    async with hold(runtime, room.id) as held:
        who = await membership.join(held, body.person_id, body.name, personas_of(request))
    grant = Grant(room_id=room.id, person_id=body.person_id, began_at=who.member.joined_at)
    return issue(request, grant, body.ttl_seconds)


@router.get("/{room_id}/stream", **AS_A_STREAM)
async def stream_room(listener: RoomListenerDep, after: StreamCursor) -> EventSourceResponse:
    """A room token may also be given as `?token=`, for EventSource."""
    return await open_stream(listener, after)


@router.get("/{room_id}/events")
async def list_room_events(
    listener: RoomListenerDep, after: PollCursor, limit: Limit = 100, wait: Wait = 0
) -> EventPage:
    return await poll(listener, after, limit, wait)


@router.post("/{room_id}/turns", status_code=202, responses=_MAY_END)
async def start_room_turn(
    runtime: RuntimeDep,
    hub: HubDep,
    response: Response,
    room: RoomDep,
    body: schemas.RoomTurnCreate,
    wait: Wait = 0,
) -> schemas.RoomTurnResult:
    """Have one of its personas speak first, now or at a later time."""
    refuse_if_overloaded(runtime)
    turn = await SeatRef(runtime, body.persona_id, seat_id(room.id)).change(intake.start_turn, body)
    result = await service.result_of_turn(runtime, hub, room.id, turn, wait)
    response.status_code = 200 if wait and result.turn.ended_at else 202
    return result


@router.post("/{room_id}/turns/{turn_id}/regenerate", status_code=202, responses=_MAY_END)
async def regenerate_room_reply(
    runtime: RuntimeDep,
    hub: HubDep,
    response: Response,
    room: RoomDep,
    turn_id: Id,
    body: Regeneration | None = None,
    wait: Wait = 0,
) -> schemas.RoomTurnResult:
    """Have a new turn write another reply in place of the room's latest."""
    refuse_if_overloaded(runtime)
    old = await queries.get_turn(runtime.database, room.id, turn_id)
    seat = SeatRef(runtime, old.persona_id, old.conversation_id)
    turn = await seat.change(regenerate, turn_id, body.hint if body else None)
    result = await service.result_of_turn(runtime, hub, room.id, turn, wait)
    response.status_code = 200 if wait and result.turn.ended_at else 202
    return result


@router.get("/{room_id}/turns")
async def list_room_turns(
    runtime: RuntimeDep, room: RoomDep, limit: Limit = 100, cursor: Cursor = None
) -> Page[schemas.RoomTurn]:
    """Newest first."""
    before = read_cursor(cursor, _TURN_CURSOR)
    found = await queries.list_turns(runtime.database, room, before, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda turn: (turn.created_at, turn.id))
    return Page(items=[*map(schemas.RoomTurn.of, page)], next_cursor=next_cursor)


@router.get("/{room_id}/turns/{turn_id}")
async def get_room_trace(runtime: RuntimeDep, room: RoomDep, turn_id: Id) -> Trace:
    turn = await queries.get_turn(runtime.database, room.id, turn_id)
    async with open_space(runtime, turn.persona_id, "read") as space:
        return await traces.load(space, turn)


@router.delete("/{room_id}/turns/{turn_id}")
async def cancel_room_turn(runtime: RuntimeDep, room: RoomDep, turn_id: Id) -> schemas.RoomTurn:
    """Withdraw whatever the turn has not yet sent."""
    turn = await queries.get_turn(runtime.database, room.id, turn_id)
    seat = SeatRef(runtime, turn.persona_id, turn.conversation_id)
    return schemas.RoomTurn.of(await seat.change(intake.cancel_turn, turn_id))
