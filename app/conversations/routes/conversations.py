from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import TypeAdapter

from app.conversations import configuring, schemas, service
from app.conversations.changes.regenerating import regenerate
from app.conversations.models import TurnKind
from app.conversations.routes import callers
from app.conversations.routes.callers import RefDep
from app.conversations.store import listing, queries, traces
from app.conversations.turns import intake, promises
from app.events.waiting import HubDep
from app.kit.fields import Id, PartOfName, StoredInstant
from app.registry.settings import ConversationChange
from app.registry.spaces import open_space
from app.web.access.keys import personas_of
from app.web.access.tokens import IssuedToken
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep, Wait
from app.web.paging import Cursor, Limit, Page, cut_page, read_cursor

router = APIRouter(
    prefix="/v1/personas/{persona_id}/conversations", tags=["conversations"], route_class=JsonRoute
)

_MAY_END: dict[int | str, dict[str, Any]] = {
    200: {"model": schemas.TurnResult, "description": "The turn ended within `wait`."}
}
_TURN_CURSOR: TypeAdapter[Any] = TypeAdapter(tuple[StoredInstant, Id])


@router.get("")
async def list_conversations(
    runtime: RuntimeDep,
    persona_id: Id,
    q: Annotated[PartOfName, Query(description="Part of its id, or its user's id or name.")] = "",
    order: Annotated[listing.Order, Query(description="`recent` is by the last message.")] = "id",
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[schemas.ConversationSummary]:
    async with open_space(runtime, persona_id, "read") as space:
        return await listing.of_persona(space, q, order, cursor, limit)


@router.get("/{conversation_id}")
async def get_conversation(ref: RefDep, request: Request) -> schemas.ConversationView:
    async with ref.space() as space:
        view = await service.describe(space, ref.id)
    return callers.as_seen(request, view)


@router.put("/{conversation_id}")
async def change_settings(
    ref: RefDep, request: Request, body: ConversationChange
) -> schemas.ConversationView:
    callers.check_change(request, body)
    async with ref.lock(create=True, with_others=True) as conversation:
        await configuring.change_settings(conversation, body, personas_of(request))
    return await get_conversation(ref, request)


@router.get("/{conversation_id}/relationship")
async def get_relationship(ref: RefDep) -> schemas.Relationship:
    """When they met, the story so far, and what is still open."""
    async with ref.space() as space:
        return await service.describe_relationship(space, ref.id)


@router.delete("/{conversation_id}/pause", status_code=204)
async def lift_pause(ref: RefDep) -> None:
    """Let the persona write first again."""
    async with ref.lock(create=True) as conversation:
        promises.set_pause(conversation, None, is_paused=False)


@router.post("/{conversation_id}/tokens", status_code=201)
async def create_token(
    ref: RefDep, request: Request, body: schemas.TokenCreate | None = None
) -> IssuedToken:
    """A token for a browser: it opens this conversation's chat, and whatever its scopes add."""
    return await callers.make_token(ref, request, body or schemas.TokenCreate())


@router.post("/{conversation_id}/turns", status_code=202, responses=_MAY_END)
async def start_turn(
    ref: RefDep,
    hub: HubDep,
    response: Response,
    body: schemas.TurnCreate | None = None,
    wait: Wait = 0,
) -> schemas.TurnResult:
    """Have the persona speak first, now or at a later time."""
    service.refuse_if_overloaded(ref.runtime)
    async with ref.lock(create=True) as conversation:
        turn = await intake.start_turn(conversation, body or schemas.TurnCreate())
    result = await service.result_of(ref, hub, turn, wait)
    response.status_code = 200 if wait and result.ended_at else 202
    return result


@router.post("/{conversation_id}/turns/{turn_id}/regenerate", status_code=202, responses=_MAY_END)
async def regenerate_reply(
    ref: RefDep,
    hub: HubDep,
    response: Response,
    turn_id: Id,
    body: schemas.Regeneration | None = None,
    wait: Wait = 0,
) -> schemas.TurnResult:
    """Delete the latest reply, and have a new turn write another."""
    service.refuse_if_overloaded(ref.runtime)
    async with ref.lock() as conversation:
        turn = await regenerate(conversation, turn_id, body.hint if body else None)
    result = await service.result_of(ref, hub, turn, wait)
    response.status_code = 200 if wait and result.ended_at else 202
    return result


@router.get("/{conversation_id}/turns")
async def list_turns(
    ref: RefDep, limit: Limit = 100, cursor: Cursor = None, kind: TurnKind | None = None
) -> Page[schemas.ListedTurn]:
    """Newest first."""
    before = read_cursor(cursor, _TURN_CURSOR)
    async with ref.space() as space:
        found = await queries.list_turns(space, ref.id, before, limit + 1, kind)
    page, next_cursor = cut_page(found, limit, lambda turn: (turn.created_at, turn.id))
    items = [
        schemas.ListedTurn.of(turn, is_asked_for=turn.progress.is_asked_for, repeat=turn.repeat)
        for turn in page
    ]
    return Page(items=items, next_cursor=next_cursor)


@router.get("/{conversation_id}/turns/{turn_id}")
async def get_trace(ref: RefDep, turn_id: Id) -> schemas.Trace:
    async with ref.space() as space:
        return await traces.load(space, await queries.get_turn(space, ref.id, turn_id))


@router.delete("/{conversation_id}/turns/{turn_id}")
async def cancel_turn(ref: RefDep, turn_id: Id) -> schemas.TurnView:
    """Withdraw whatever the turn has not yet sent."""
    async with ref.lock() as conversation:
        return schemas.TurnView.of(await intake.cancel_turn(conversation, turn_id))
