from collections.abc import Sequence
from typing import Any

from asyncpg import UniqueViolationError
from fastapi import APIRouter
from sqlalchemy import select

from app.channels.courier.addresses import check_url
from app.channels.guests import with_earlier_list
from app.channels.models import CHANNELS, PRIVATE_HOSTS, channels, cipher_of
from app.channels.schemas import ChannelChange, ChannelCreate, ChannelView
from app.db.connections import Row
from app.db.transaction import Transaction
from app.events import log as event_log
from app.kit.errors import ConflictError, NotFoundError
from app.kit.fields import Id
from app.kit.ids import new_id
from app.registry.spaces import require_persona
from app.runtime import Runtime
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep
from app.web.paging import ID_CURSOR, Cursor, Limit, Page, cut_page, read_cursor

router = APIRouter(prefix="/v1/channels", tags=["channels"], route_class=JsonRoute)

_SHOWN = [column for column in channels.c if column.name not in ("token", "keys", "state")]


@router.post("", status_code=201)
async def create_channel(runtime: RuntimeDep, body: ChannelCreate) -> ChannelView:
    """Put a persona on a chat network. Its `status` soon says whether that has worked."""
    if body.base_url:
        trusted = runtime.config.channel_private_hosts
        await check_url(body.base_url, trusted, "base_url", PRIVATE_HOSTS)
    row = body.model_dump() | _with_token(runtime, body.token) | {"open_to": _stored(body.open_to)}
    row |= {
        "id": new_id("channel"),
        "created_at": runtime.clocks.wall.now(),
        "account_ids": [],
        "state": {},
    }
    row |= {
        "enabled": True,
        "status": "connecting",
        "base_url": body.base_url and body.base_url.rstrip("/"),
    }
    try:
        async with runtime.database.transaction() as transaction:
            await require_persona(transaction, body.persona_id)
            row["cursor"] = (await event_log.read_bounds(transaction)).last_id
            return _view(await transaction.first(channels.insert().returning(*_SHOWN), row))
    except UniqueViolationError:
        fault = f"This persona is already on {body.kind}, or another channel has this token."
        raise ConflictError("channel_exists", fault) from None


@router.get("")
async def list_channels(
    runtime: RuntimeDep, persona_id: Id | None = None, limit: Limit = 100, cursor: Cursor = None
) -> Page[ChannelView]:
    query = select(*_SHOWN).where(channels.c.id > (read_cursor(cursor, ID_CURSOR) or ""))
    if persona_id:
        query = query.where(channels.c.persona_id == persona_id)
    found = await runtime.database.rows(query.order_by(channels.c.id).limit(limit + 1))
    page, next_cursor = cut_page(found, limit, lambda row: row.id)
    return Page(items=[*map(_view, page)], next_cursor=next_cursor)


@router.get("/{channel_id}")
async def get_channel(runtime: RuntimeDep, channel_id: Id) -> ChannelView:
    found = await runtime.database.rows(select(*_SHOWN).filter_by(id=channel_id))
    return _view(next(iter(found), None))


@router.patch("/{channel_id}")
async def change_channel(runtime: RuntimeDep, channel_id: Id, body: ChannelChange) -> ChannelView:
    changes: dict[str, Any] = {"enabled": body.enabled, "reason": None}
    changes["status"] = "connecting" if body.enabled else "disabled"
    if body.token:
        changes |= _with_token(runtime, body.token)
    try:
        async with runtime.database.transaction() as transaction:
            if body.open_to is not None:
                changes |= await _with_list(transaction, channel_id, _stored(body.open_to))
            return _view(await CHANNELS.start_afresh(transaction, channel_id, **changes))
    except UniqueViolationError:
        raise ConflictError("channel_exists", "Another channel has this token.") from None


@router.delete("/{channel_id}", status_code=204)
async def delete_channel(runtime: RuntimeDep, channel_id: Id) -> None:
    """Take her off the network. Its conversations and rooms stay."""
    deleting = channels.delete().filter_by(id=channel_id).returning(channels.c.id)
    if not await runtime.database.rows(deleting):
        raise _no_such_channel()


def _with_token(runtime: Runtime, token: str) -> dict[str, Any]:
    digest = runtime.signer.pseudonym(f"channel token {token}")
    return {"token": cipher_of(runtime).encrypt(token.encode()), "token_digest": digest}


async def _with_list(
    transaction: Transaction, channel_id: str, open_to: list[str] | None
) -> dict[str, Any]:
    reading = select(*channels.c["open_to", "state"]).filter_by(id=channel_id)
    old = await transaction.first(reading.with_for_update(key_share=True))
    if old is None or old.open_to == open_to:
        return {}
    return {"open_to": open_to, "state": with_earlier_list(old.state, old.open_to)}


def _stored(open_to: str | Sequence[str | int]) -> list[str] | None:
    return None if isinstance(open_to, str) else [*map(str, open_to)]


def _view(row: Row | None) -> ChannelView:
    if row is None:
        raise _no_such_channel()
    open_to = "anyone" if row.open_to is None else row.open_to
    account = row.account_ids[-1] if row.account_ids else None
    return ChannelView(**{**row, "open_to": open_to}, account=account)


def _no_such_channel() -> NotFoundError:
    return NotFoundError("channel_not_found", "There is no such channel.")
