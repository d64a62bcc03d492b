from typing import Literal

from cryptography.fernet import Fernet
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from app.channels.courier.leases import Ledger
from app.config import reveal
from app.db.tables import Timestamp, shared_metadata
from app.registry.models import personas
from app.runtime import Runtime

ChannelKind = Literal["telegram", "discord", "matrix"]
ChannelStatus = Literal["connecting", "connected", "limited", "failed", "disabled"]

PRIVATE_HOSTS = "OFFHOURS_CHANNEL_PRIVATE_HOSTS"

channels = Table(
    "channels",
    shared_metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), nullable=False),
    Column("token", LargeBinary, nullable=False),
    Column("token_digest", Text, nullable=False, unique=True),
    Column("base_url", Text),
    Column("open_to", ARRAY(Text)),  # Null is anyone.
    Column("created_at", Timestamp, nullable=False),
    Column("cursor", BigInteger, nullable=False),
    Column("enabled", Boolean, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("account_ids", ARRAY(Text), nullable=False),
    Column("state", JSONB, nullable=False),
    Column("keys", LargeBinary),
    Column("lease", Text),
    Column("lease_until", Timestamp),
    UniqueConstraint("persona_id", "kind"),
)

CHANNELS = Ledger(channels, "channel_deliveries", "channel_id")


def cipher_of(runtime: Runtime) -> Fernet:
    """It encrypts each channel's `token` and `keys`."""
    return runtime.signer.cipher(reveal(runtime.config.channel_secret) or "")
