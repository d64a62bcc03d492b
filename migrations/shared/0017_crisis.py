"""When a conversation's user was last seen to be in danger."""

from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.execute("ALTER TABLE offhours.conversations ADD crisis_at timestamptz")
