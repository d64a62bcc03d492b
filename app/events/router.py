from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request
from sse_starlette import EventSourceResponse

from app.db.transaction import Transaction
from app.events import log
from app.events.schemas import Audience, EventPage
from app.events.stream import open_stream
from app.events.waiting import HubDep
from app.kit.errors import GoneError
from app.kit.fields import Id
from app.registry.spaces import open_space
from app.web.dependencies import RuntimeDep
from app.web.paging import Limit, Serial
from app.web.tokens import grant_of

router = APIRouter(prefix="/v1", tags=["events"])

_STREAM: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The `data` of each server-sent event is one of these, as JSON.",
        "content": {"text/event-stream": {"schema": {"$ref": "#/components/schemas/Event"}}},
    }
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


@router.get("/stream", response_class=EventSourceResponse, status_code=200, responses=_STREAM)
async def stream_everything(
    runtime: RuntimeDep, hub: HubDep, after: StreamCursor
) -> EventSourceResponse:
    """Every conversation's events on one connection."""
    return await open_stream(runtime, hub, Audience(), after)


@router.get(
    f"{_CONVERSATION}/stream",
    response_class=EventSourceResponse,
    status_code=200,
    responses=_STREAM,
)
async def stream_conversation(
    runtime: RuntimeDep,
    hub: HubDep,
    request: Request,
    persona_id: Id,
    conversation_id: Id,
    after: StreamCursor,
) -> EventSourceResponse:
    """A conversation token may also be given as `?token=`, for EventSource."""
    async with open_space(runtime, persona_id, "read"):
        audience = Audience(persona_id, conversation_id)
    return await open_stream(runtime, hub, audience, after, grant_of(request))


@router.get("/events")
async def list_all_events(runtime: RuntimeDep, after: PollCursor, limit: Limit = 100) -> EventPage:
    async with runtime.database.transaction() as transaction:
        return await _read_page(transaction, Audience(), after, limit)


@router.get(f"{_CONVERSATION}/events")
async def list_conversation_events(
    runtime: RuntimeDep, persona_id: Id, conversation_id: Id, after: PollCursor, limit: Limit = 100
) -> EventPage:
    async with open_space(runtime, persona_id, "read") as space:
        audience = Audience(persona_id, conversation_id)
        return await _read_page(space.transaction, audience, after, limit)


async def _read_page(
    transaction: Transaction, audience: Audience, after: int, limit: int
) -> EventPage:
    bounds = await log.read_bounds(transaction)
    if not bounds.can_resume(after):
        raise GoneError(
            "cursor_expired",
            f"The log no longer reaches event {after}. Reload, then go on from `last_event_id`.",
            {"last_event_id": bounds.last_id},
        )
    found = await log.read(transaction, audience, after, limit + 1)
    items = found[:limit]
    if len(found) > limit:
        return EventPage(items=items, next_cursor=str(items[-1].id), last_event_id=items[-1].id)
    return EventPage(items=items, last_event_id=max(bounds.last_id, items[-1].id if items else 0))
