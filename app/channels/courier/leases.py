"""What a courier reads and writes. Every write checks that it still holds the lease."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Index,
    Table,
    Text,
    bindparam,
    or_,
    select,
    text,
)

from app.db.connections import Row
from app.db.tables import Timestamp, columns_of, delete_unheld, shared_metadata
from app.db.transaction import Transaction
from app.events.models import events
from app.events.schemas import Audience
from app.jobs.attempts import OvertakenError
from app.kit.ids import new_id
from app.runtime import Runtime

DeliveryStatus = Literal["pending", "delivered", "failed"]

_TERM = timedelta(seconds=10)
_PAGE = 2000


@dataclass
class Delivery:
    """It holds nothing of an event but its id, so erasing the event leaves nothing to send."""

    event_id: int
    queued_at: datetime
    status: DeliveryStatus = "pending"
    attempts: int = 0
    attempted_at: datetime | None = None
    retry_at: datetime | None = None
    response_status: int | None = None
    error: str | None = None


_FIELDS = list(Delivery.__dataclass_fields__)


class Ledger:
    """A table of destinations, such as webhooks, and one of their deliveries.

    Each destination has `enabled`, `reason`, `lease`, `lease_until`, and a `cursor` up to which
    every event that it wants has a delivery.
    """

    def __init__(self, table: Table, deliveries_name: str, owner: str) -> None:
        self.table = table
        self.deliveries = Table(
            deliveries_name,
            shared_metadata,
            Column(owner, ForeignKey(table.c.id, ondelete="CASCADE"), primary_key=True),
            *columns_of(Delivery, Column("event_id", BigInteger, primary_key=True)),
            Index(
                f"{deliveries_name}_pending",
                *(owner, "event_id"),
                postgresql_where=text("status = 'pending'"),
            ),
        )
        self.owner, key = self.deliveries.c[owner], table.c.id == bindparam("key")
        is_free = or_(
            table.c.lease.is_(None), table.c.lease_until < bindparam("now", type_=Timestamp)
        )
        self.free = select(table.c.id).where(table.c.enabled, is_free)
        self.take = table.update().where(key, table.c.enabled, is_free).returning(table)
        is_held = table.c.lease == bindparam("held", type_=Text)
        self.reread = select(table).where(key, is_held)
        self.change = table.update().where(key, is_held).returning(table.c.id)
        self.record = text(f"""
            WITH ours AS (
                UPDATE {table} SET cursor = :cursor, lease = :lease, lease_until = :until
                WHERE id = :key AND lease = :held RETURNING id
            ), written AS (
                INSERT INTO {self.deliveries} ({owner}, {", ".join(_FIELDS)})
                SELECT ours.id, {", ".join(f"given.{name}" for name in _FIELDS)}
                FROM ours, jsonb_populate_recordset(NULL::{self.deliveries}, :batch) AS given
                ON CONFLICT ({owner}, event_id) DO UPDATE
                SET {", ".join(f"{name} = excluded.{name}" for name in _FIELDS[1:])}
            )
            SELECT id FROM ours
        """)

    async def start_afresh(self, transaction: Transaction, id_: str, **changes: Any) -> Row | None:
        """Change a destination and end its lease. Writing `enabled` notifies every process."""
        values = {"enabled": self.table.c.enabled, **changes, "lease": None}
        ours = self.table.update().filter_by(id=id_).values(values)
        changed = await transaction.first(ours.returning(self.table))
        waiting = self.deliveries.update().where(self.owner == id_).filter_by(status="pending")
        await transaction.execute(waiting.values(retry_at=None))
        return changed

    async def prune(self, runtime: Runtime) -> None:
        """Delete the deliveries whose events have been pruned."""
        first_kept = select(events.c.id).order_by(events.c.id).limit(1).scalar_subquery()
        is_old = self.deliveries.c.event_id < first_kept
        await runtime.database.rows(delete_unheld(self.deliveries, is_old))


class Lease:
    """One process's right to deliver to one destination, which is in `row`."""

    def __init__(self, runtime: Runtime, ledger: Ledger, row: Row) -> None:
        self.row = row
        self._runtime, self._ledger = runtime, ledger
        self._ours = {"key": row.id, "held": row.lease}

    @classmethod
    async def take(cls, runtime: Runtime, ledger: Ledger, id_: str) -> "Lease | None":
        now = runtime.clocks.wall.now()
        new = {"key": id_, "now": now, "lease": new_id("lease"), "lease_until": now + _TERM}
        rows = await runtime.database.rows(ledger.take, new)
        return cls(runtime, ledger, rows[0]) if rows else None

    async def reread(self) -> None:
        self.row = _unless_lost(await self._runtime.database.rows(self._ledger.reread, self._ours))

    async def change(self, **columns: Any) -> None:
        _unless_lost(await self._runtime.database.rows(self._ledger.change, self._ours | columns))

    async def record(self, cursor: int, batch: Sequence[Delivery], *, keep: bool) -> None:
        given = {"cursor": cursor, "batch": [*map(vars, batch)]}
        until = self._runtime.clocks.wall.now() + _TERM
        renewal = {"lease": self._ours["held"] if keep else None, "until": until}
        database = self._runtime.database
        _unless_lost(await database.rows(self._ledger.record, self._ours | given | renewal))

    async def pending(self) -> AsyncIterator[tuple[Audience, Delivery]]:
        """The deliveries still owed, oldest first, including those whose event has been erased."""
        deliveries = self._ledger.deliveries
        query = (
            select(events.c.persona_id, events.c.conversation_id, *deliveries.c[tuple(_FIELDS)])
            .select_from(deliveries.outerjoin(events, events.c.id == deliveries.c.event_id))
            .where(self._ledger.owner == self.row.id, deliveries.c.status == "pending")
            .where(deliveries.c.event_id > bindparam("after"))
            .order_by(deliveries.c.event_id)
            .limit(_PAGE)
        )
        after = 0
        while rows := await self._runtime.database.rows(query, {"after": after}):
            for persona_id, conversation_id, *fields in rows:
                yield Audience.of(persona_id, conversation_id), Delivery(*fields)
            after = rows[-1].event_id


def _unless_lost(rows: Sequence[Row]) -> Row:
    if not rows:
        raise OvertakenError
    return rows[0]
