import datetime as dates
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import TypeAdapter

from app.kit.errors import InvalidError
from app.kit.fields import Id, Instant
from app.life.reading import DiaryEntry, read_diary
from app.registry.spaces import Space, open_space
from app.schedules.schemas import Day
from app.web.dependencies import RuntimeDep
from app.web.paging import Cursor, Limit, Page, cut_page, read_cursor

router = APIRouter(prefix="/v1/personas/{persona_id}", tags=["life"])

_DAY_CURSOR: TypeAdapter[Any] = TypeAdapter(Day)


@router.get("/diary")
async def list_diary(
    runtime: RuntimeDep,
    persona_id: Id,
    from_: Annotated[Day | Instant | None, Query(alias="from")] = None,
    to: Day | Instant | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[DiaryEntry]:
    """Oldest first. `from` and `to` are days in the persona's zone, and both are included."""
    after = read_cursor(cursor, _DAY_CURSOR)
    async with open_space(runtime, persona_id, "read") as space:
        first, last = _day(space, from_ or dates.date.min), _day(space, to or dates.date.max)
        if last < first:
            raise InvalidError("invalid_request", "`to` must not be before `from`.")
        first = max(first, after + dates.timedelta(days=1)) if after else first
        found = await read_diary(space, first, last, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda entry: str(entry.date))
    return Page(items=page, next_cursor=next_cursor)


def _day(space: Space, given: dates.date) -> dates.date:
    return (
        given.astimezone(space.persona.zone).date() if isinstance(given, dates.datetime) else given
    )
