"""Keyset pages with opaque cursors."""

import base64
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel, Field, TypeAdapter
from pydantic_core import to_json
from sqlalchemy import Select

from app.db.connections import Row
from app.db.database import Database
from app.kit.errors import InvalidError
from app.kit.fields import Id

Item = TypeVar("Item")
Key = TypeVar("Key")

Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
Serial = Annotated[int, Field(ge=0, lt=2**63)]

ID_CURSOR: TypeAdapter[str] = TypeAdapter(Id)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None


def cut_page(
    found: Sequence[Item], limit: int, key: Callable[[Item], Any]
) -> tuple[Sequence[Item], str | None]:
    """Split the `limit + 1` rows that a query found into a page and the cursor after it."""
    if len(found) <= limit:
        return found, None
    cursor = base64.urlsafe_b64encode(to_json(key(found[limit - 1])))
    return found[:limit], cursor.decode().rstrip("=")


def read_cursor(cursor: str | None, key: TypeAdapter[Key]) -> Key | None:
    if not cursor:
        return None
    try:
        return key.validate_json(base64.urlsafe_b64decode(cursor + "=="))
    except ValueError as error:
        raise InvalidError(
            "invalid_cursor", "The cursor is not one that this list gave."
        ) from error


async def read_page_by_id(
    database: Database, query: Select[Any], cursor: str | None, limit: int
) -> tuple[Sequence[Row], str | None]:
    """A page of a query on the shared tables, in the order of its `id` column."""
    id_ = query.selected_columns.id
    after = query.where(id_ > (read_cursor(cursor, ID_CURSOR) or ""))
    found = await database.rows(after.order_by(id_).limit(limit + 1))
    return cut_page(found, limit, lambda row: row.id)
