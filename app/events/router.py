from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request
from sse_starlette import EventSourceResponse

from app.db.transaction import Transaction
from app.events import log
from app.events.filters import Filter, FilterDep
from app.events.hub import Hub
from app.events.passes import Pass
from app.events.schemas import Audience, EventPage
from app.events.stream import open_stream
from app.events.waiting import HubDep, wait_until
from app.kit.errors import GoneError, UnauthorizedError
from app.kit.fields import Id
from app.registry.spaces import open_space
from app.runtime import Runtime
from app.web.dependencies import RuntimeDep, Wait
from app.web.paging import Limit, Serial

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
    runtime: RuntimeDep, hub: HubDep, request: Request, wanted: FilterDep, after: StreamCursor
) -> EventSourceResponse:
    """Every conversation's events on one connection."""
    return await open_stream(runtime, hub, Audience(), wanted, after, Pass.of(runtime, request))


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
    wanted: FilterDep,
    after: StreamCursor,
) -> EventSourceResponse:
    """A conversation token may also be given as `?token=`, for EventSource."""
    async with open_space(runtime, persona_id, "read"):
        audience = Audience(persona_id, conversation_id)
    return await open_stream(runtime, hub, audience, wanted, after, Pass.of(runtime, request))


@router.get("/events")
async def list_all_events(
    runtime: RuntimeDep,
    hub: HubDep,
    request: Request,
    wanted: FilterDep,
    after: PollCursor,
    limit: Limit = 100,
    wait: Wait = 0,
) -> EventPage:
    """With `wait`, an empty page is held back until there is an event."""
    return await _poll(runtime, hub, request, Audience(), wanted, after, limit, wait)


@router.get(f"{_CONVERSATION}/events")
async def list_conversation_events(
    runtime: RuntimeDep,
    hub: HubDep,
    request: Request,
    persona_id: Id,
    conversation_id: Id,
    wanted: FilterDep,
    after: PollCursor,
    limit: Limit = 100,
    wait: Wait = 0,
) -> EventPage:
    async with open_space(runtime, persona_id, "read"):
        audience = Audience(persona_id, conversation_id)
    return await _poll(runtime, hub, request, audience, wanted, after, limit, wait)


async def _poll(
    runtime: Runtime,
    hub: Hub,
    request: Request,
    audience: Audience,
    wanted: Filter,
    after: int,
    limit: int,
    wait: float,
) -> EventPage:
    async def look() -> EventPage:
        nonlocal after
        async with runtime.database.transaction() as transaction:
            page = await _read_page(transaction, audience, wanted, after, limit)
        after = page.last_event_id
        return page

    page = await wait_until(hub, audience, wait, look, lambda found: bool(found.items), wanted)
    pass_ = Pass.of(runtime, request) if wait else None
    if pass_ and (parting := await pass_.parting_events(page.items)) is not None:
        if not parting:
            raise UnauthorizedError("unauthorized", "The key or token ended during the wait.")
        return EventPage(items=parting, last_event_id=parting[-1].id)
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
    found = await log.read_filtered(transaction, audience, wanted, after, limit + 1)
    items = found[:limit]
    if len(found) > limit:
        return EventPage(items=items, next_cursor=str(items[-1].id), last_event_id=items[-1].id)
    return EventPage(items=items, last_event_id=max(bounds.last_id, items[-1].id if items else 0))
