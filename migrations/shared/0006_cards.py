"""Imported character cards."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute("ALTER TABLE offhours.personas ADD lorebook jsonb")
    op.execute("""
        CREATE TABLE offhours.cards (
            persona_id text PRIMARY KEY REFERENCES offhours.personas ON DELETE CASCADE,
            document text NOT NULL
        )
    """)
