from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from app.conversations import intake, messages, service, tracing
from app.conversations.care.notices import notices_for, screen
from app.conversations.locking import change_conversation, lock_conversation
from app.conversations.models import Turn
from app.conversations.schemas import (
    ConversationSummary,
    ConversationView,
    MessageCreate,
    MessagePage,
    MessageResult,
    TokenCreate,
    Trace,
    TurnCreate,
    TurnResult,
    TurnView,
)
from app.events import log as event_log
from app.events.hub import Hub
from app.events.schemas import Audience
from app.events.waiting import HubDep, wait_until
from app.kit.errors import WorkFailedError
from app.kit.fields import Id, Instant
from app.memory.models import Fact
from app.registry.settings import SettingsChange
from app.registry.spaces import open_space
from app.runtime import Runtime
from app.web.dependencies import RuntimeDep, Wait
from app.web.paging import ID_CURSOR, Cursor, Limit, Page, Serial, cut_page, read_cursor
from app.web.tokens import Grant, IssuedToken, grant_of, issue

router = APIRouter(prefix="/v1/personas/{persona_id}/conversations", tags=["conversations"])

_MESSAGE_CURSOR: TypeAdapter[Any] = TypeAdapter(tuple[Instant, Serial])
_TURN_CURSOR: TypeAdapter[Any] = TypeAdapter(tuple[Instant, Id])


@router.get("")
async def list_conversations(
    runtime: RuntimeDep, persona_id: Id, limit: Limit = 100, cursor: Cursor = None
) -> Page[ConversationSummary]:
    async with open_space(runtime, persona_id, "read") as space:
        found = await service.list_after(space, read_cursor(cursor, ID_CURSOR), limit + 1)
    page, next_cursor = cut_page(found, limit, lambda row: row.id)
    return Page(items=[ConversationSummary(**vars(row)) for row in page], next_cursor=next_cursor)


@router.get("/{conversation_id}")
async def get_conversation(
    runtime: RuntimeDep, request: Request, persona_id: Id, conversation_id: Id
) -> ConversationView:
    async with open_space(runtime, persona_id, "read") as space:
        view = await service.describe(space, conversation_id)
    return view.model_copy(update={"settings": None}) if grant_of(request) else view


@router.put("/{conversation_id}")
async def change_settings(
    runtime: RuntimeDep, request: Request, persona_id: Id, conversation_id: Id, body: SettingsChange
) -> ConversationView:
    async with lock_conversation(runtime, persona_id, conversation_id, create=True) as conversation:
        await service.change_settings(conversation, body)
    return await get_conversation(runtime, request, persona_id, conversation_id)


@router.post("/{conversation_id}/tokens", status_code=201)
async def create_token(
    runtime: RuntimeDep, persona_id: Id, conversation_id: Id, body: TokenCreate | None = None
) -> IssuedToken:
    """A token for a browser: it opens this conversation's messages, events and stream, no more."""
    async with lock_conversation(runtime, persona_id, conversation_id, create=True) as conversation:
        began_at = conversation.row.created_at
    grant = Grant(persona_id=persona_id, conversation_id=conversation_id, began_at=began_at)
    return issue(runtime, grant, (body or TokenCreate()).ttl_seconds)


@router.post(
    "/{conversation_id}/messages",
    status_code=202,
    responses={200: {"model": MessageResult, "description": "The turn ended within `wait`."}},
)
async def send_message(
    runtime: RuntimeDep,
    hub: HubDep,
    response: Response,
    persona_id: Id,
    conversation_id: Id,
    body: MessageCreate,
    wait: Wait = 0,
) -> MessageResult:
    """Hand the persona a message. Its reply comes on the stream, or in `replies` under `wait`."""
    crisis = await screen(runtime, body.text)
    if not crisis:
        runtime.database.turnstile.refuse_if_overloaded()
    receive = partial(intake.receive, request=body, crisis=crisis)
    message, turn = await change_conversation(
        runtime, persona_id, conversation_id, receive, create=True, urgent=bool(crisis)
    )
    replies: list[Fact] = []
    # A crisis notice must not sit behind a reply delay, or be lost with a turn that fails.
    if turn and wait and not crisis:
        turn, replies = await _wait_for_turn(runtime, hub, response, turn, wait, [message])
    # A burst has one set of replies, which goes to its last message so that none is relayed twice.
    if turn is None or turn.message_ids[-1:] != [message.id]:
        replies = []
    return MessageResult(
        message=messages.to_view(message),
        turn=TurnView.of(turn) if turn else None,
        replies=[messages.to_view(reply) for reply in replies],
        notices=notices_for(runtime, turn, [message, *replies]),
    )


@router.get("/{conversation_id}/messages")
async def list_messages(
    runtime: RuntimeDep,
    persona_id: Id,
    conversation_id: Id,
    order: Literal["asc", "desc"] = "asc",
    limit: Limit = 100,
    cursor: Cursor = None,
) -> MessagePage:
    after = read_cursor(cursor, _MESSAGE_CURSOR)
    async with open_space(runtime, persona_id, "read") as space:
        # Read first: a message that lands in between is then seen twice, rather than never.
        bounds = await event_log.read_bounds(space.transaction)
        descending = order == "desc"
        found = await messages.page(space, conversation_id, after, limit + 1, descending=descending)
    page, next_cursor = cut_page(found, limit, lambda fact: (fact.occurred_at, fact.seq))
    items = [messages.to_view(fact) for fact in page]
    return MessagePage(
        items=items,
        next_cursor=next_cursor,
        notices=messages.notices_of(page),
        last_event_id=bounds.last_id,
    )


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
    runtime.database.turnstile.refuse_if_overloaded()
    async with lock_conversation(runtime, persona_id, conversation_id, create=True) as conversation:
        turn = await intake.start_turn(conversation, body or TurnCreate())
    replies: list[Fact] = []
    if wait:
        turn, replies = await _wait_for_turn(runtime, hub, response, turn, wait)
    return TurnResult.of_turn(turn, [*map(messages.to_view, replies)], messages.notices_of(replies))


@router.get("/{conversation_id}/turns")
async def list_turns(
    runtime: RuntimeDep,
    persona_id: Id,
    conversation_id: Id,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[TurnView]:
    """Newest first."""
    before = read_cursor(cursor, _TURN_CURSOR)
    async with open_space(runtime, persona_id, "read") as space:
        found = await service.list_turns(space, conversation_id, before, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda turn: (turn.created_at, turn.id))
    return Page(items=[TurnView.of(turn) for turn in page], next_cursor=next_cursor)


@router.get("/{conversation_id}/turns/{turn_id}")
async def get_trace(runtime: RuntimeDep, persona_id: Id, conversation_id: Id, turn_id: Id) -> Trace:
    async with open_space(runtime, persona_id, "read") as space:
        return await tracing.load(space, await service.get_turn(space, conversation_id, turn_id))


@router.delete("/{conversation_id}/turns/{turn_id}")
async def cancel_turn(
    runtime: RuntimeDep, persona_id: Id, conversation_id: Id, turn_id: Id
) -> TurnView:
    """Withdraw whatever the turn has not yet sent."""
    async with lock_conversation(runtime, persona_id, conversation_id) as conversation:
        return TurnView.of(await intake.cancel_turn(conversation, turn_id))


async def _wait_for_turn(
    runtime: Runtime,
    hub: Hub,
    response: Response,
    started: Turn,
    seconds: float,
    answered: Sequence[Fact] = (),
) -> tuple[Turn, list[Fact]]:
    async def look() -> tuple[Turn, list[Fact]]:
        async with open_space(runtime, started.persona_id, "read") as space:
            turn = await service.get_turn(space, started.conversation_id, started.id)
            return turn, await service.replies_of(space, turn)

    turn, replies = await wait_until(
        hub,
        Audience(started.persona_id, started.conversation_id),
        seconds,
        look,
        lambda found: found[0].ended_at is not None or found[0].status == "deferred",
    )
    if turn.status == "failed":
        notices = [notice.model_dump(mode="json") for notice in messages.notices_of(answered)]
        details = {"turn": TurnView.of(turn).model_dump(mode="json"), "notices": notices}
        raise WorkFailedError("turn_failed", f"The turn failed: {turn.reason}", details)
    if turn.ended_at:
        response.status_code = 200
    return turn, replies
