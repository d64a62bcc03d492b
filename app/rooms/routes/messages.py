from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from app.conversations.message_schemas import MessageEdit, UploadedFile
from app.conversations.routes.messages import A_FILE
from app.events import log as event_log
from app.events.waiting import HubDep
from app.kit.fields import Id
from app.rooms import changes, membership, schemas, service
from app.rooms.holding import hold
from app.rooms.routes.callers import RoomDep, acting_person, check_may_change
from app.rooms.store import files, messages
from app.web.access.keys import personas_of
from app.web.access.tokens import grant_of
from app.web.bodies import NEVER_A_PAGE, JsonRoute, raw_body
from app.web.dependencies import RuntimeDep, Wait
from app.web.paging import Cursor, Limit, Serial, cut_page, read_cursor

router = APIRouter(prefix="/v1/rooms/{room_id}", tags=["rooms"], route_class=JsonRoute)

_CURSOR: TypeAdapter[int] = TypeAdapter(Serial)
_HAS_ENDED = {"model": schemas.RoomMessageResult, "description": "Its turns ended within `wait`."}


@router.post("/messages", status_code=202, responses={200: _HAS_ENDED})
async def send_room_message(
    runtime: RuntimeDep,
    hub: HubDep,
    request: Request,
    response: Response,
    room: RoomDep,
    body: schemas.RoomMessageCreate,
    wait: Wait = 0,
) -> schemas.RoomMessageResult:
    """A person joins by writing. Replies come on the stream, or in `replies` under `wait`."""
    person_id = acting_person(request, body.person_id)
    entry = await service.send_message(runtime, room.id, person_id, body, personas_of(request))
    result = await service.result_of_message(runtime, hub, room.id, entry, wait)
    response.status_code = 200 if wait and all(turn.ended_at for turn in result.turns) else 202
    return result


@router.get("/messages")
async def list_room_messages(
    runtime: RuntimeDep,
    room: RoomDep,
    order: Literal["asc", "desc"] = "asc",
    limit: Limit = 100,
    cursor: Cursor = None,
) -> schemas.RoomMessagePage:
    after, descending = read_cursor(cursor, _CURSOR), order == "desc"
    async with runtime.database.transaction() as transaction:
        # Read first: a message that lands in between is then seen twice, rather than never.
        bounds = await event_log.read_bounds(transaction)
        found = await messages.page(transaction, room.id, after, limit + 1, descending=descending)
    page, next_cursor = cut_page(found, limit, lambda one: one[0])
    return schemas.RoomMessagePage(
        items=[entry.message for _, entry in page],
        next_cursor=next_cursor,
        notices=service.notices_of([entry for _, entry in page]),
        last_event_id=bounds.last_id,
    )


@router.get("/messages/{message_id}")
async def get_room_message(
    runtime: RuntimeDep, room: RoomDep, message_id: Id
) -> schemas.RoomMessage:
    async with runtime.database.transaction() as transaction:
        return (await messages.get(transaction, room.id, message_id)).message


@router.patch("/messages/{message_id}")
async def edit_room_message(
    runtime: RuntimeDep, request: Request, room: RoomDep, message_id: Id, body: MessageEdit
) -> schemas.RoomMessage:
    """What any persona learned from the old words goes."""
    flags = await runtime.screen(body.text)
    async with hold(runtime, room.id) as held:
        entry = await messages.get(held.transaction, room.id, message_id)
        check_may_change(request, entry.message)
        await changes.edit(held, entry, body.text, flags)
    return entry.message


@router.delete("/messages/{message_id}", status_code=204)
async def delete_room_message(
    runtime: RuntimeDep, request: Request, room: RoomDep, message_id: Id
) -> None:
    """Erase it, with its files and what any persona learned from it."""
    async with hold(runtime, room.id) as held:
        entry = await messages.get(held.transaction, room.id, message_id)
        check_may_change(request, entry.message)
        await changes.delete(held, entry)


@router.put("/messages/{message_id}/reaction")
async def set_room_reaction(
    runtime: RuntimeDep, request: Request, room: RoomDep, message_id: Id, body: schemas.RoomReaction
) -> schemas.RoomMessage:
    """That person's reaction, in place of any before. It starts no turn."""
    person_id = acting_person(request, body.person_id)
    async with hold(runtime, room.id) as held:
        entry = await messages.get(held.transaction, room.id, message_id)
        who = await membership.join(held, person_id, None, personas_of(request))
        membership.count_toward_limits(held, who, None)
        await changes.react(held, entry, who.author, body.emoji)
    return entry.message


@router.delete("/messages/{message_id}/reaction", status_code=204)
async def remove_room_reaction(
    runtime: RuntimeDep,
    request: Request,
    room: RoomDep,
    message_id: Id,
    person_id: Id | None = None,
) -> None:
    person_id = acting_person(request, person_id)
    async with hold(runtime, room.id) as held:
        entry = await messages.get(held.transaction, room.id, message_id)
        if who := await membership.find(held, person_id):
            await changes.react(held, entry, who.author, None)


@router.post("/attachments", status_code=201, openapi_extra=raw_body("application/octet-stream"))
async def upload_room_attachment(
    runtime: RuntimeDep, request: Request, room: RoomDep
) -> UploadedFile:
    """The body is a photo or a recording. Name its `id` in one message within a day."""
    grant, content = grant_of(request), await request.body()
    return await service.upload(runtime, room.id, grant.person_id if grant else None, content)


@router.get("/attachments/{attachment_id}", response_class=Response, responses=A_FILE)
async def get_room_attachment(runtime: RuntimeDep, room: RoomDep, attachment_id: Id) -> Response:
    async with runtime.database.transaction() as transaction:
        file = await files.read(transaction, room.id, attachment_id)
    return Response(file.content, media_type=file.media_type, headers=NEVER_A_PAGE)
