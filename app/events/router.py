from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query
from sse_starlette import EventSourceResponse

from app.db.transaction import Transaction
from app.events import log
from app.events.filters import Filter
from app.events.listeners import Listener, ListenerDep
from app.events.schemas import Audience, EventPage
from app.events.stream import open_stream
from app.events.waiting import wait_until
from app.kit.errors import GoneError, UnauthorizedError
from app.kit.fields import Id
from app.registry.spaces import open_space
from app.web.dependencies import Wait
from app.web.paging import Limit, Serial

router = APIRouter(prefix="/v1", tags=["events"])

_EVENTS = {
    "description": "The `data` of each server-sent event is one of these, as JSON.",
    "content": {"text/event-stream": {"schema": {"$ref": "#/components/schemas/Event"}}},
}
AS_A_STREAM: dict[str, Any] = {
    "response_class": EventSourceResponse,
    "status_code": 200,
    "responses": {200: _EVENTS},
}
_CONVERSATION = "/personas/{persona_id}/conversations/{conversation_id}"


async def _stream_cursor(
    after: Annotated[Serial | None, Query(description="0 is everything retained.")] = None,
    last_event_id: Annotated[Serial | None, Header()] = None,
) -> int | None:
    # A browser that reconnects repeats its first URL, so the header is the newer of the two.
    return after if last_event_id is None else last_event_id


async def _poll_cursor(after: Serial = 0, cursor: Serial | None = None) -> int:
    return after if cursor is None else cursor


StreamCursor = Annotated[int | None, Depends(_stream_cursor)]
PollCursor = Annotated[int, Depends(_poll_cursor)]


@router.get("/stream", **AS_A_STREAM)
async def stream_everything(listener: ListenerDep, after: StreamCursor) -> EventSourceResponse:
    """Every conversation's events on one connection."""
    return await open_stream(listener, after)


@router.get(f"{_CONVERSATION}/stream", **AS_A_STREAM)
async def stream_conversation(
    persona_id: Id, conversation_id: Id, listener: ListenerDep, after: StreamCursor
) -> EventSourceResponse:
    """A conversation token may also be given as `?token=`, for EventSource."""
    async with open_space(listener.runtime, persona_id, "read"):
        listener.audience = Audience(persona_id, conversation_id)
    return await open_stream(listener, after)


@router.get("/events")
async def list_all_events(
    listener: ListenerDep, after: PollCursor, limit: Limit = 100, wait: Wait = 0
) -> EventPage:
    """With `wait`, an empty page is held back until there is an event."""
    return await poll(listener, after, limit, wait)


@router.get(f"{_CONVERSATION}/events")
async def list_conversation_events(
    persona_id: Id,
    conversation_id: Id,
    listener: ListenerDep,
    after: PollCursor,
    limit: Limit = 100,
    wait: Wait = 0,
) -> EventPage:
    async with open_space(listener.runtime, persona_id, "read"):
        listener.audience = Audience(persona_id, conversation_id)
    return await poll(listener, after, limit, wait)


async def poll(listener: Listener, after: int, limit: int, wait: float) -> EventPage:
    hub, audience, wanted = listener.hub, listener.audience, listener.wanted

    async def look() -> EventPage:
        nonlocal after
        async with hub.database.transaction() as transaction:
            page = await _read_page(transaction, audience, wanted, after, limit)
        after = page.last_event_id
        return page

    page = await wait_until(hub, audience, wait, look, lambda found: bool(found.items), wanted)
    permit = listener.permit if wait else None
    if permit and (final := await permit.final_events(page.items)) is not None:
        if not final:
            raise UnauthorizedError("unauthorized", "The key or token ended during the wait.")
        return EventPage(items=final, last_event_id=final[-1].id)
    return page


async def _read_page(
    transaction: Transaction, audience: Audience, wanted: Filter, after: int, limit: int
) -> EventPage:
    bounds = await log.read_bounds(transaction)
    if not bounds.can_resume(after):
        raise GoneError(
            "cursor_expired",
            f"The log no longer reaches event {after}. Reload, then go on from `last_event_id`.",
            {"last_event_id": bounds.last_id},
        )
    found = await log.read(transaction, audience, after, limit + 1, wanted)
    items = found[:limit]
    if len(found) > limit:
        return EventPage(items=items, next_cursor=str(items[-1].id), last_event_id=items[-1].id)
    return EventPage(items=items, last_event_id=max(bounds.last_id, items[-1].id if items else 0))
