from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, Table, Text, text
from sqlalchemy.dialects.postgresql import ARRAY

from app.db.tables import Timestamp, shared_metadata
from app.events.filters import Filter

DeliveryStatus = Literal["pending", "delivered", "failed"]

webhooks = Table(
    "webhooks",
    shared_metadata,
    Column("id", Text, primary_key=True),
    Column("url", Text, nullable=False),
    Column("types", ARRAY(Text)),
    Column("persona_id", Text),
    Column("secret", Text, nullable=False),
    Column("old_secret", Text),
    Column("old_secret_until", Timestamp),
    Column("enabled", Boolean, nullable=False),
    Column("reason", Text),
    Column("created_at", Timestamp, nullable=False),
    Column("cursor", BigInteger, nullable=False),
    Column("lease", Text),
    Column("lease_until", Timestamp),
)

# It holds nothing of an event but its id, so erasing the event leaves nothing to send or to show.
deliveries = Table(
    "deliveries",
    shared_metadata,
    Column("webhook_id", ForeignKey(webhooks.c.id, ondelete="CASCADE"), primary_key=True),
    Column("event_id", BigInteger, primary_key=True),
    Column("status", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("queued_at", Timestamp, nullable=False),
    Column("attempted_at", Timestamp),
    Column("retry_at", Timestamp),
    Column("response_status", Integer),
    Column("error", Text),
    Index(
        "deliveries_pending", "webhook_id", "event_id", postgresql_where=text("status = 'pending'")
    ),
)


@dataclass(frozen=True)
class Webhook:
    id: str
    url: str
    types: list[str] | None
    persona_id: str | None
    secret: str
    old_secret: str | None
    old_secret_until: datetime | None
    enabled: bool
    reason: str | None
    created_at: datetime
    cursor: int
    """Every event up to here that it wants has a delivery."""
    lease: str | None = None
    lease_until: datetime | None = None

    @property
    def wanted(self) -> Filter:
        types = tuple(self.types) if self.types else None
        return Filter(types, (self.persona_id,) if self.persona_id else None)

    def secrets_at(self, now: datetime) -> list[str]:
        still_signs = self.old_secret_until is not None and now < self.old_secret_until
        return [self.secret, *([self.old_secret] if self.old_secret and still_signs else [])]


@dataclass
class Delivery:
    event_id: int
    queued_at: datetime
    status: DeliveryStatus = "pending"
    attempts: int = 0
    attempted_at: datetime | None = None
    retry_at: datetime | None = None
    response_status: int | None = None
    error: str | None = None
