from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from app.conversations import message_schemas as schemas
from app.conversations import service
from app.conversations.changes import editing
from app.conversations.media.uploads import MEDIA_TYPES
from app.conversations.routes.callers import RefDep
from app.conversations.schemas import MessageResult
from app.conversations.store import attachments, messages
from app.conversations.store.message import Message, notices_of
from app.conversations.turns import pacing
from app.events import log as event_log
from app.events.waiting import HubDep
from app.kit.errors import ForbiddenError
from app.kit.fields import Id, StoredInstant
from app.web.access.tokens import grant_of
from app.web.bodies import NEVER_A_PAGE, JsonRoute, raw_body
from app.web.dependencies import Wait
from app.web.paging import Cursor, Limit, Serial, cut_page, read_cursor

router = APIRouter(
    prefix="/v1/personas/{persona_id}/conversations/{conversation_id}",
    tags=["messages"],
    route_class=JsonRoute,
)

_MESSAGE_CURSOR: TypeAdapter[Any] = TypeAdapter(tuple[StoredInstant, Serial])
A_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {one: {} for one in MEDIA_TYPES}}}


@router.post(
    "/messages",
    status_code=202,
    responses={200: {"model": MessageResult, "description": "The turn ended within `wait`."}},
)
async def send_message(
    ref: RefDep, hub: HubDep, response: Response, body: schemas.MessageCreate, wait: Wait = 0
) -> MessageResult:
    """Hand the persona a message. Its reply comes on the stream, or in `replies` under `wait`."""
    result, has_ended = await service.send_message(ref, hub, body, wait)
    response.status_code = 200 if has_ended else 202
    return result


@router.get("/messages")
async def list_messages(
    ref: RefDep, order: Literal["asc", "desc"] = "asc", limit: Limit = 100, cursor: Cursor = None
) -> schemas.MessagePage:
    after = read_cursor(cursor, _MESSAGE_CURSOR)
    async with ref.space() as space:
        # Read first: a message that lands in between is then seen twice, rather than never.
        bounds = await event_log.read_bounds(space.transaction)
        found = await messages.page(space, ref.id, after, limit + 1, descending=order == "desc")
    page, next_cursor = cut_page(found, limit, lambda fact: (fact.occurred_at, fact.seq))
    return schemas.MessagePage(
        items=[message.view() for message in page],
        next_cursor=next_cursor,
        notices=notices_of(page),
        last_event_id=bounds.last_id,
    )


@router.get("/messages/{message_id}")
async def get_message(ref: RefDep, message_id: Id) -> schemas.MessageView:
    async with ref.space() as space:
        return (await messages.get(space, ref.id, message_id)).view()


@router.patch("/messages/{message_id}")
async def edit_message(
    ref: RefDep, request: Request, message_id: Id, body: schemas.MessageEdit
) -> schemas.MessageView:
    """What was learned from the old words goes, and a reply that has not begun is planned again."""
    flags = await ref.runtime.screen(body.text)
    async with ref.lock(with_others=True) as conversation:
        old = await messages.get(conversation.space, ref.id, message_id)
        _check_may_change(request, old)
        new = await editing.edit(conversation, old, body.text, flags)
    return new.view()


@router.delete("/messages/{message_id}", status_code=204)
async def delete_message(ref: RefDep, request: Request, message_id: Id) -> None:
    """Erase it, with its files and what was learned from it."""
    async with ref.lock(with_others=True) as conversation:
        message = await messages.get(conversation.space, ref.id, message_id)
        if not ((grant := grant_of(request)) and "erase" in grant.scopes):
            _check_may_change(request, message)
        await editing.delete(conversation, message)


@router.put("/messages/{message_id}/reaction")
async def set_reaction(
    ref: RefDep, message_id: Id, body: schemas.ReactionChange
) -> schemas.MessageView:
    """The user's reaction, in place of any before. It starts no turn."""
    async with ref.lock() as conversation:
        return (await service.react(conversation, message_id, body.emoji)).view()


@router.delete("/messages/{message_id}/reaction", status_code=204)
async def remove_reaction(ref: RefDep, message_id: Id) -> None:
    async with ref.lock() as conversation:
        await service.react(conversation, message_id, None)


@router.post("/typing", status_code=204)
async def note_typing(ref: RefDep) -> None:
    """The user is typing, so a reply that has not begun waits. Repeat it every few seconds."""
    await ref.change(pacing.hold_for_typing, create=True)


@router.post("/read")
async def mark_read(ref: RefDep, body: schemas.ReadMark) -> schemas.Unread:
    async with ref.lock() as conversation:
        return schemas.Unread(unread=await service.mark_read(conversation, body.up_to))


@router.post("/attachments", status_code=201, openapi_extra=raw_body("application/octet-stream"))
async def upload_attachment(ref: RefDep, request: Request) -> schemas.UploadedFile:
    """The body is a photo or a recording. Name its `id` in a message within a day."""
    return await service.upload(ref, await request.body())


@router.get("/attachments/{attachment_id}", response_class=Response, responses=A_FILE)
async def get_attachment(ref: RefDep, attachment_id: Id) -> Response:
    async with ref.space() as space:
        file = await attachments.read(space, ref.id, attachment_id)
    return Response(file.content, media_type=file.media_type, headers=NEVER_A_PAGE)


def _check_may_change(request: Request, message: Message) -> None:
    if message.role != "user" and grant_of(request):
        raise ForbiddenError("forbidden", "A token may change only the user's own messages.")
