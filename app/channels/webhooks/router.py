from datetime import timedelta
from typing import Any

from fastapi import APIRouter, Request
from pydantic import TypeAdapter
from sqlalchemy import Executable, func, select

from app.channels.courier.addresses import check_url
from app.channels.courier.leases import DeliveryStatus
from app.channels.webhooks.models import PRIVATE_HOSTS, WEBHOOKS, webhooks
from app.channels.webhooks.schemas import (
    DeliveryView,
    Replay,
    Rotation,
    WebhookChange,
    WebhookCreate,
    WebhookView,
    WebhookWithSecret,
)
from app.channels.webhooks.sending import new_secret
from app.db.connections import Row
from app.db.database import Database
from app.db.transaction import Transaction
from app.events import log as event_log
from app.events.filters import types_named
from app.events.models import events
from app.events.schemas import owners_of
from app.kit.errors import ConflictError, NotFoundError
from app.kit.fields import Id
from app.kit.ids import new_id
from app.runtime import Runtime
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep
from app.web.paging import (
    Cursor,
    Limit,
    Page,
    Serial,
    cut_page,
    read_cursor,
    read_page_by_id,
)

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"], route_class=JsonRoute)

deliveries = WEBHOOKS.deliveries

_MOST = 100
_EVENT_CURSOR: TypeAdapter[int] = TypeAdapter(Serial)


@router.post("", status_code=201)
async def create_webhook(
    runtime: RuntimeDep, request: Request, body: WebhookCreate
) -> WebhookWithSecret:
    """Every later event that it wants is posted to its URL."""
    await _check(runtime, request, body)
    row = body.model_dump() | {"id": new_id("webhook"), "secret": new_secret(), "reason": None}
    row |= {"enabled": True, "created_at": runtime.clocks.wall.now()}
    async with runtime.database.transaction() as transaction:
        if await transaction.scalar(select(func.count()).select_from(webhooks)) >= _MOST:
            raise ConflictError("too_many_webhooks", f"A server has {_MOST} webhooks at most.")
        cursor = (await event_log.read_bounds(transaction)).last_id
        await transaction.execute(webhooks.insert(), row | {"cursor": cursor})
    return WebhookWithSecret(**row)


@router.get("")
async def list_webhooks(
    runtime: RuntimeDep, limit: Limit = 100, cursor: Cursor = None
) -> Page[WebhookView]:
    page, next_cursor = await read_page_by_id(runtime.database, select(webhooks), cursor, limit)
    return Page(items=[WebhookView(**row) for row in page], next_cursor=next_cursor)


@router.get("/{webhook_id}")
async def get_webhook(runtime: RuntimeDep, webhook_id: Id) -> WebhookView:
    return WebhookView(**await _one(runtime.database, select(webhooks).filter_by(id=webhook_id)))


@router.patch("/{webhook_id}")
async def change_webhook(
    runtime: RuntimeDep, request: Request, webhook_id: Id, body: WebhookChange
) -> WebhookView:
    """Whatever is pending is tried again at once."""
    await _check(runtime, request, body)
    changes = body.model_dump(exclude_unset=True) | ({"reason": None} if body.enabled else {})
    async with runtime.database.transaction() as transaction:
        return WebhookView(**await _start_afresh(transaction, webhook_id, **changes))


@router.delete("/{webhook_id}", status_code=204)
async def delete_webhook(runtime: RuntimeDep, webhook_id: Id) -> None:
    await _one(runtime.database, webhooks.delete().filter_by(id=webhook_id).returning(webhooks))


@router.post("/{webhook_id}/rotate")
async def rotate_secret(
    runtime: RuntimeDep, webhook_id: Id, body: Rotation | None = None
) -> WebhookWithSecret:
    until = runtime.clocks.wall.now() + timedelta(seconds=(body or Rotation()).grace_seconds)
    ours = webhooks.update().filter_by(id=webhook_id).returning(webhooks)
    rotated = ours.values(secret=new_secret(), old_secret=webhooks.c.secret, old_secret_until=until)
    return WebhookWithSecret(**await _one(runtime.database, rotated))


@router.get("/{webhook_id}/deliveries")
async def list_deliveries(
    runtime: RuntimeDep,
    webhook_id: Id,
    status: DeliveryStatus | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[DeliveryView]:
    """Newest first. One leaves the log with its event."""
    await get_webhook(runtime, webhook_id)
    query = (
        select(deliveries, events.c.type, events.c.persona_id, events.c.conversation_id)
        .join(events, events.c.id == deliveries.c.event_id)
        .where(deliveries.c.webhook_id == webhook_id)
        .order_by(deliveries.c.event_id.desc())
    )
    if status:
        query = query.where(deliveries.c.status == status)
    if before := read_cursor(cursor, _EVENT_CURSOR):
        query = query.where(deliveries.c.event_id < before)
    found = await runtime.database.rows(query.limit(limit + 1))
    page, next_cursor = cut_page(found, limit, lambda row: row.event_id)
    return Page(
        items=[DeliveryView(**{**row, **owners_of(row)}) for row in page], next_cursor=next_cursor
    )


@router.post("/{webhook_id}/replay", status_code=204)
async def replay_events(runtime: RuntimeDep, webhook_id: Id, body: Replay) -> None:
    """Send again every retained event after this one, even from before the webhook was made."""
    async with runtime.database.transaction() as transaction:
        await _start_afresh(
            transaction, webhook_id, cursor=func.least(webhooks.c.cursor, body.after)
        )
        later = deliveries.delete().where(deliveries.c.event_id > body.after)
        await transaction.execute(later.filter_by(webhook_id=webhook_id))


@router.post("/{webhook_id}/deliveries/{event_id}/replay", status_code=204)
async def replay_delivery(runtime: RuntimeDep, webhook_id: Id, event_id: Serial) -> None:
    async with runtime.database.transaction() as transaction:
        await _start_afresh(transaction, webhook_id)
        ours = deliveries.update().filter_by(webhook_id=webhook_id, event_id=event_id)
        again = ours.values(status="pending", queued_at=runtime.clocks.wall.now())
        if not await transaction.execute(again):
            raise NotFoundError("delivery_not_found", f"Event {event_id} has no delivery.")


async def _check(runtime: Runtime, request: Request, body: WebhookCreate | WebhookChange) -> None:
    types_named(request, body.types or ())
    if body.url:
        await check_url(body.url, runtime.config.webhook_private_hosts, "url", PRIVATE_HOSTS)


async def _start_afresh(transaction: Transaction, webhook_id: str, **changes: Any) -> Row:
    if (changed := await WEBHOOKS.start_afresh(transaction, webhook_id, **changes)) is None:
        raise _no_such_webhook()
    return changed


def _no_such_webhook() -> NotFoundError:
    return NotFoundError("webhook_not_found", "There is no such webhook.")


async def _one(source: Database | Transaction, statement: Executable) -> Row:
    if not (rows := await source.rows(statement)):
        raise _no_such_webhook()
    return rows[0]
