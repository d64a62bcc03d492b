"""A persona's voice, rules and greeting; where a prompt's dialogue starts; cached tokens."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE offhours.personas
            ADD voice jsonb,
            ADD rules text,
            ADD greeting text,
            ADD invented text[] NOT NULL DEFAULT '{}',
            ADD is_regrowing boolean NOT NULL DEFAULT false,
            ADD instructions_hold boolean NOT NULL DEFAULT false,
            ADD is_reconciled boolean NOT NULL DEFAULT false
    """)
    op.execute("UPDATE offhours.personas SET invented = '{biography}' WHERE seed IS NOT NULL")
    op.execute("""
        UPDATE offhours.personas SET instructions_hold = true
        WHERE id IN (SELECT persona_id FROM offhours.cards)
    """)
    op.execute("""
        ALTER TABLE offhours.conversations ADD dialogue_at timestamptz, ADD dialogue_seq bigint
    """)
    op.execute("ALTER TABLE offhours.usage ADD cached_tokens bigint NOT NULL DEFAULT 0")
