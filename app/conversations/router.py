from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from app.conversations import callers, service
from app.conversations.changes.regenerating import regenerate
from app.conversations.models import TurnKind
from app.conversations.schemas import (
    ConversationSummary,
    ConversationView,
    ListedTurn,
    Regeneration,
    Relationship,
    TokenCreate,
    Trace,
    TurnCreate,
    TurnResult,
    TurnView,
)
from app.conversations.store import messages, queries, traces
from app.conversations.store.holding import lock_conversation
from app.events.waiting import HubDep
from app.kit.fields import Id, StoredInstant
from app.registry.settings import SettingsChange
from app.registry.spaces import open_space
from app.web.access.tokens import IssuedToken
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep, Wait
from app.web.paging import ID_CURSOR, Cursor, Limit, Page, cut_page, read_cursor

router = APIRouter(
    prefix="/v1/personas/{persona_id}/conversations", tags=["conversations"], route_class=JsonRoute
)

_TURN_CURSOR: TypeAdapter[Any] = TypeAdapter(tuple[StoredInstant, Id])


@router.get("")
async def list_conversations(
    runtime: RuntimeDep, persona_id: Id, limit: Limit = 100, cursor: Cursor = None
) -> Page[ConversationSummary]:
    async with open_space(runtime, persona_id, "read") as space:
        found = await queries.list_after(space, read_cursor(cursor, ID_CURSOR), limit + 1)
        page, next_cursor = cut_page(found, limit, lambda row: row.id)
        items = [
            ConversationSummary(**vars(row), unread=await messages.count_unread(space, row))
            for row in page
        ]
    return Page(items=items, next_cursor=next_cursor)


@router.get("/{conversation_id}")
async def get_conversation(
    runtime: RuntimeDep, request: Request, persona_id: Id, conversation_id: Id
) -> ConversationView:
    async with open_space(runtime, persona_id, "read") as space:
        view = await service.describe(space, conversation_id)
    return callers.as_seen(request, view)


@router.put("/{conversation_id}")
async def change_settings(
    runtime: RuntimeDep, request: Request, persona_id: Id, conversation_id: Id, body: SettingsChange
) -> ConversationView:
    callers.check_change(request, body)
    async with lock_conversation(runtime, persona_id, conversation_id, create=True) as conversation:
        await service.change_settings(conversation, body)
    return await get_conversation(runtime, request, persona_id, conversation_id)


@router.get("/{conversation_id}/relationship")
async def get_relationship(
    runtime: RuntimeDep, persona_id: Id, conversation_id: Id
) -> Relationship:
    """When they met, the story so far, and what is still open."""
    async with open_space(runtime, persona_id, "read") as space:
        return await service.describe_relationship(space, conversation_id)


@router.delete("/{conversation_id}/pause", status_code=204)
async def lift_pause(runtime: RuntimeDep, persona_id: Id, conversation_id: Id) -> None:
    """Let the persona write first again."""
    await service.lift_pause(runtime, persona_id, conversation_id)


@router.post("/{conversation_id}/tokens", status_code=201)
async def create_token(
    runtime: RuntimeDep,
    request: Request,
    persona_id: Id,
    conversation_id: Id,
    body: TokenCreate | None = None,
) -> IssuedToken:
    """A token for a browser: it opens this conversation's chat, and whatever its scopes add."""
    wanted = body or TokenCreate()
    return await callers.make_token(runtime, request, persona_id, conversation_id, wanted)


@router.post(
    "/{conversation_id}/turns",
    status_code=202,
    responses={200: {"model": TurnResult, "description": "The turn ended within `wait`."}},
)
async def start_turn(
    runtime: RuntimeDep,
    hub: HubDep,
    response: Response,
    persona_id: Id,
    conversation_id: Id,
    body: TurnCreate | None = None,
    wait: Wait = 0,
) -> TurnResult:
    """Have the persona speak first, now or at a later time."""
    request = body or TurnCreate()
    result = await service.start_turn(runtime, hub, persona_id, conversation_id, request, wait)
    response.status_code = 200 if wait and result.ended_at else 202
    return result


@router.post(
    "/{conversation_id}/turns/{turn_id}/regenerate",
    status_code=202,
    responses={200: {"model": TurnResult, "description": "The turn ended within `wait`."}},
)
async def regenerate_reply(
    runtime: RuntimeDep,
    hub: HubDep,
    response: Response,
    persona_id: Id,
    conversation_id: Id,
    turn_id: Id,
    body: Regeneration | None = None,
    wait: Wait = 0,
) -> TurnResult:
    """Delete the latest reply, and have a new turn write another."""
    service.refuse_if_overloaded(runtime)
    async with lock_conversation(runtime, persona_id, conversation_id) as conversation:
        turn = await regenerate(conversation, turn_id, body.hint if body else None)
    result = await service.result_of(runtime, hub, turn, wait)
    response.status_code = 200 if wait and result.ended_at else 202
    return result


@router.get("/{conversation_id}/turns")
async def list_turns(
    runtime: RuntimeDep,
    persona_id: Id,
    conversation_id: Id,
    limit: Limit = 100,
    cursor: Cursor = None,
    kind: TurnKind | None = None,
) -> Page[ListedTurn]:
    """Newest first."""
    before = read_cursor(cursor, _TURN_CURSOR)
    async with open_space(runtime, persona_id, "read") as space:
        found = await queries.list_turns(space, conversation_id, before, limit + 1, kind)
    page, next_cursor = cut_page(found, limit, lambda turn: (turn.created_at, turn.id))
    items = [
        ListedTurn.of(turn, is_asked_for=turn.progress.is_asked_for, repeat=turn.repeat)
        for turn in page
    ]
    return Page(items=items, next_cursor=next_cursor)


@router.get("/{conversation_id}/turns/{turn_id}")
async def get_trace(runtime: RuntimeDep, persona_id: Id, conversation_id: Id, turn_id: Id) -> Trace:
    async with open_space(runtime, persona_id, "read") as space:
        return await traces.load(space, await queries.get_turn(space, conversation_id, turn_id))


@router.delete("/{conversation_id}/turns/{turn_id}")
async def cancel_turn(
    runtime: RuntimeDep, persona_id: Id, conversation_id: Id, turn_id: Id
) -> TurnView:
    """Withdraw whatever the turn has not yet sent."""
    return await service.cancel_turn(runtime, persona_id, conversation_id, turn_id)
