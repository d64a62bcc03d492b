"""Message limits, disclosure times and token use."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE offhours.conversations
            ADD minute_began_at timestamptz,
            ADD sent_this_minute integer NOT NULL DEFAULT 0,
            ADD disclosed_at timestamptz
    """)
    op.execute("""
        CREATE TABLE offhours.usage (
            persona_id text NOT NULL REFERENCES offhours.personas ON DELETE CASCADE,
            conversation_id text NOT NULL,
            prompt_tokens bigint NOT NULL,
            completion_tokens bigint NOT NULL,
            PRIMARY KEY (persona_id, conversation_id)
        )
    """)
