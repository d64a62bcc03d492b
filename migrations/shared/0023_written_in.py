"""The last language that a conversation's user clearly wrote in."""

from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.execute("ALTER TABLE offhours.conversations ADD written_in text")
