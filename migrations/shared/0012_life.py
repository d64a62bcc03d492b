"""Follow-ups, paused openers, and how far a diary has been written."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE offhours.turns DROP CONSTRAINT turns_kind, ADD CONSTRAINT turns_kind
            CHECK (kind IN ('reply', 'initiated', 'proactive', 'follow_up'))
    """)
    op.execute("""
        ALTER TABLE offhours.conversations
            ADD is_paused boolean NOT NULL DEFAULT false, ADD paused_until timestamptz
    """)
    op.execute("ALTER TABLE offhours.personas ADD diary_through date")
