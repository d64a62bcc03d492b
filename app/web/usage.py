from datetime import UTC, date, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import TypeAdapter

from app.kit.errors import InvalidError
from app.kit.fields import Id, Instant
from app.registry import usage
from app.registry.spaces import open_space
from app.web.access.keys import personas_of
from app.web.dependencies import RuntimeDep
from app.web.paging import Cursor, Limit, Page, Serial, cut_page, read_cursor

router = APIRouter(prefix="/v1", tags=["usage"])

_OFFSET: TypeAdapter[int] = TypeAdapter(Serial)


@router.get("/usage")
async def list_usage(
    runtime: RuntimeDep,
    request: Request,
    first: Annotated[date | Instant | None, Query(alias="from")] = None,
    last: Annotated[date | Instant | None, Query(alias="to")] = None,
    group_by: usage.Grouping = "day",
    persona_id: Id | None = None,
    conversation_id: Id | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[usage.UsageRow]:
    """The chat model's tokens, counted by whole days in UTC. Both ends' days are included."""
    allowed, offset = personas_of(request), read_cursor(cursor, _OFFSET) or 0
    if persona_id:
        allowed = [persona_id] if allowed is None or persona_id in allowed else []
    wanted = usage.Selection(allowed, conversation_id, _day_of(first), _day_of(last))
    if wanted.first and wanted.last and wanted.last < wanted.first:
        raise InvalidError("invalid_request", "`to` must not be before `from`.")
    async with runtime.database.transaction() as transaction:
        found = await usage.report(transaction, wanted, group_by, offset, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda _: offset + limit)
    return Page(items=list(page), next_cursor=next_cursor)


@router.get("/personas/{persona_id}/usage")
async def get_usage(
    runtime: RuntimeDep, persona_id: Id, conversation_id: Id | None = None
) -> usage.TokenUse:
    """The chat model's tokens for a persona so far, or for one of its conversations."""
    async with open_space(runtime, persona_id, "read") as space:
        return usage.TokenUse(**vars(await usage.total(space, conversation_id)))


def _day_of(end: date | None) -> date | None:
    return end.astimezone(UTC).date() if isinstance(end, datetime) else end
