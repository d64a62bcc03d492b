"""What a courier reads and writes. Every write checks that it still holds the lease."""

from collections.abc import AsyncIterator, Sequence
from datetime import timedelta

from sqlalchemy import Text, and_, bindparam, or_, select, text

from app.db.tables import Timestamp, delete_unheld
from app.events.models import events
from app.events.schemas import Audience
from app.jobs.attempts import OvertakenError
from app.kit.ids import new_id
from app.runtime import Runtime
from app.webhooks.models import Delivery, Webhook, deliveries, webhooks

_TERM = timedelta(seconds=10)
_PAGE = 2000
_FIELDS = list(Delivery.__dataclass_fields__)

_IS_FREE = or_(
    webhooks.c.lease.is_(None), webhooks.c.lease_until < bindparam("now", type_=Timestamp)
)
_FREE = select(webhooks.c.id).where(webhooks.c.enabled, _IS_FREE)
_TAKE = webhooks.update().where(webhooks.c.id == bindparam("key"), _IS_FREE).returning(webhooks)
_OURS = and_(webhooks.c.id == bindparam("key"), webhooks.c.lease == bindparam("held", type_=Text))
_REREAD = select(webhooks).where(_OURS)
_RECORD = text(f"""
    WITH ours AS (
        UPDATE offhours.webhooks SET cursor = :cursor, lease = :lease, lease_until = :until
        WHERE id = :key AND lease = :held RETURNING {", ".join(webhooks.c.keys())}
    ), written AS (
        INSERT INTO offhours.deliveries (webhook_id, {", ".join(_FIELDS)})
        SELECT ours.id, {", ".join(f"given.{name}" for name in _FIELDS)}
        FROM ours, jsonb_populate_recordset(NULL::offhours.deliveries, :batch) AS given
        ON CONFLICT (webhook_id, event_id) DO UPDATE
        SET {", ".join(f"{name} = excluded.{name}" for name in _FIELDS[1:])}
    )
    SELECT * FROM ours
""")


async def take_free(runtime: Runtime) -> AsyncIterator[Webhook]:
    now = runtime.clocks.wall.now()
    for (key,) in await runtime.database.rows(_FREE, {"now": now}):
        lease = {"lease": new_id("lease"), "lease_until": now + _TERM}
        for row in await runtime.database.rows(_TAKE, {"key": key, "now": now, **lease}):
            yield Webhook(*row)


async def reread(runtime: Runtime, webhook: Webhook) -> Webhook:
    rows = await runtime.database.rows(_REREAD, {"key": webhook.id, "held": webhook.lease})
    if not rows:
        raise OvertakenError
    return Webhook(*rows[0])


async def record(
    runtime: Runtime, webhook: Webhook, cursor: int, batch: Sequence[Delivery], *, keep_lease: bool
) -> Webhook:
    lease = {"held": webhook.lease, "lease": webhook.lease if keep_lease else None}
    given = {"key": webhook.id, "cursor": cursor, "until": runtime.clocks.wall.now() + _TERM}
    rows = await runtime.database.rows(_RECORD, given | lease | {"batch": [*map(vars, batch)]})
    if not rows:
        raise OvertakenError
    return Webhook(*rows[0])


async def disable(runtime: Runtime, webhook: Webhook, reason: str) -> None:
    ours = webhooks.update().filter_by(id=webhook.id, lease=webhook.lease)
    await runtime.database.rows(ours.values(enabled=False, reason=reason))


async def pending(runtime: Runtime, webhook: Webhook) -> AsyncIterator[tuple[Audience, Delivery]]:
    """Oldest first. One whose event has been erased is among them, so that it can be struck off."""
    query = (
        select(events.c.persona_id, events.c.conversation_id, *deliveries.c[tuple(_FIELDS)])
        .select_from(deliveries.outerjoin(events, events.c.id == deliveries.c.event_id))
        .where(deliveries.c.webhook_id == webhook.id, deliveries.c.status == "pending")
        .where(deliveries.c.event_id > bindparam("after"))
        .order_by(deliveries.c.event_id)
        .limit(_PAGE)
    )
    after = 0
    while rows := await runtime.database.rows(query, {"after": after}):
        for persona_id, conversation_id, *fields in rows:
            yield Audience.of(persona_id, conversation_id), Delivery(*fields)
        after = rows[-1].event_id


async def prune(runtime: Runtime) -> None:
    """Delete the deliveries whose events have been pruned."""
    first_kept = select(events.c.id).order_by(events.c.id).limit(1).scalar_subquery()
    await runtime.database.rows(delete_unheld(deliveries, deliveries.c.event_id < first_kept))
