"""Tokens that a provider wrote to its prompt cache."""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.execute("ALTER TABLE offhours.usage ADD cache_write_tokens bigint NOT NULL DEFAULT 0")
