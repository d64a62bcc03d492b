"""Learning's place in each conversation, and the model that each space was embedded with."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute("ALTER TABLE offhours.personas ADD embedding_model text")
    op.execute("""
        ALTER TABLE offhours.conversations
            ADD upkeep_at timestamptz,
            ADD unlearned integer NOT NULL DEFAULT 0,
            ADD learned_seq bigint NOT NULL DEFAULT 0,
            ADD learning_failures integer NOT NULL DEFAULT 0
    """)
    op.execute("""
        CREATE INDEX conversations_upkeep ON offhours.conversations (upkeep_at)
        WHERE upkeep_at IS NOT NULL
    """)
