import secrets
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import select

from app.kit.errors import NotFoundError
from app.kit.fields import Id, Input, Name
from app.kit.ids import new_id
from app.web.access.keys import KEY_PREFIX, KeyScope, digest_of, keys
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep
from app.web.paging import Cursor, Limit, Page, read_page_by_id

router = APIRouter(prefix="/v1/keys", tags=["keys"], route_class=JsonRoute)


class KeyCreate(Input):
    name: Name
    scopes: Annotated[list[KeyScope], Field(min_length=1, max_length=3)]
    persona_ids: Annotated[list[Id], Field(min_length=1, max_length=1000)] | None = Field(
        None, description="Without them, it opens every persona."
    )


class KeyView(BaseModel):
    id: str
    name: str
    scopes: list[KeyScope]
    persona_ids: list[str] | None
    created_at: datetime


class NewKey(KeyView):
    key: str = Field(description="It is shown only this once.")


@router.post("", status_code=201)
async def create_key(runtime: RuntimeDep, body: KeyCreate) -> NewKey:
    secret, now = KEY_PREFIX + secrets.token_urlsafe(32), runtime.clocks.wall.now()
    row = body.model_dump() | {"id": new_id("key"), "created_at": now}
    await runtime.database.rows(keys.insert(), row | {"digest": digest_of(secret)})
    return NewKey(**row, key=secret)


@router.get("")
async def list_keys(
    runtime: RuntimeDep, limit: Limit = 100, cursor: Cursor = None
) -> Page[KeyView]:
    page, next_cursor = await read_page_by_id(runtime.database, select(keys), cursor, limit)
    return Page(items=[KeyView(**row) for row in page], next_cursor=next_cursor)


@router.get("/{key_id}")
async def get_key(runtime: RuntimeDep, key_id: Id) -> KeyView:
    if not (found := await runtime.database.rows(select(keys).filter_by(id=key_id))):
        raise _no_such_key(key_id)
    return KeyView(**found[0])


@router.delete("/{key_id}", status_code=204)
async def revoke_key(runtime: RuntimeDep, key_id: Id) -> None:
    """Its streams close, and the tokens that it made stop working."""
    if not await runtime.database.rows(keys.delete().filter_by(id=key_id).returning(keys.c.id)):
        raise _no_such_key(key_id)


def _no_such_key(key_id: str) -> NotFoundError:
    return NotFoundError("key_not_found", f"There is no key {key_id!r}.")
