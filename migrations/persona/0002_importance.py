"""How much a fact matters."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("ALTER TABLE facts ADD importance double precision NOT NULL DEFAULT 0.5")
