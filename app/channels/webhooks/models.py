from sqlalchemy import BigInteger, Boolean, Column, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

from app.channels.courier.leases import Ledger
from app.db.tables import Timestamp, shared_metadata

PRIVATE_HOSTS = "OFFHOURS_WEBHOOK_PRIVATE_HOSTS"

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

WEBHOOKS = Ledger(webhooks, "deliveries", "webhook_id")
