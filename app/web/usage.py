from datetime import UTC, date, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import TypeAdapter

from app.kit.errors import InvalidError
from app.kit.fields import Id, Instant
from app.registry import usage_reports
from app.registry.spaces import open_space
from app.web.access.keys import personas_of
from app.web.dependencies import RuntimeDep
from app.web.paging import Cursor, Limit, Page, Serial, cut_page, read_cursor

router = APIRouter(prefix="/v1", tags=["usage"])

From = Annotated[date | Instant | None, Query(alias="from")]
To = Annotated[date | Instant | None, Query(alias="to")]

_OFFSET: TypeAdapter[int] = TypeAdapter(Serial)


@router.get("/usage")
async def list_usage(
    runtime: RuntimeDep,
    request: Request,
    first: From = None,
    last: To = None,
    group_by: usage_reports.Grouping = "day",
    persona_id: Id | None = None,
    conversation_id: Id | None = None,
    person_id: Id | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[usage_reports.UsageRow]:
    """The chat model's tokens and their cost, by whole days in UTC. Both ends' days count."""
    allowed, offset = personas_asked_for(request, persona_id), read_cursor(cursor, _OFFSET) or 0
    wanted = usage_reports.Selection(allowed, *days_of(first, last), conversation_id, person_id)
    found = await usage_reports.report(runtime, wanted, group_by, offset, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda _: offset + limit)
    return Page(items=list(page), next_cursor=next_cursor)


@router.get("/personas/{persona_id}/usage")
async def get_usage(
    runtime: RuntimeDep, persona_id: Id, conversation_id: Id | None = None
) -> usage_reports.TokenUse:
    """The chat model's tokens for a persona so far, or for one of its conversations."""
    async with open_space(runtime, persona_id, "read") as space:
        return usage_reports.TokenUse(**vars(await usage_reports.total(space, conversation_id)))


def personas_asked_for(request: Request, persona_id: str | None) -> list[str] | None:
    """None is all of them."""
    allowed = personas_of(request)
    if persona_id:
        return [persona_id] if allowed is None or persona_id in allowed else []
    return allowed


def days_of(first: date | None, last: date | None) -> tuple[date | None, date | None]:
    first, last = (
        end.astimezone(UTC).date() if isinstance(end, datetime) else end for end in (first, last)
    )
    if first and last and last < first:
        raise InvalidError("invalid_request", "`to` must not be before `from`.")
    return first, last
