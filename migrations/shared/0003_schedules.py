"""Schedule generation, proactive messages and profile images."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE offhours.personas
            ADD auto_schedule boolean NOT NULL DEFAULT true,
            ADD used_on date,
            ADD plan_due_at timestamptz,
            ADD image_token text,
            ADD image_status text,
            ADD image_reason text
    """)
    op.execute("CREATE INDEX personas_plan_due ON offhours.personas (plan_due_at)")
    op.execute("""
        ALTER TABLE offhours.conversations
            ADD check_in_at timestamptz,
            ADD unanswered_openers integer NOT NULL DEFAULT 0,
            ADD opener_times timestamptz[] NOT NULL DEFAULT '{}'
    """)
    op.execute("""
        CREATE INDEX conversations_check_in ON offhours.conversations (check_in_at)
        WHERE check_in_at IS NOT NULL
    """)
    op.execute("""
        CREATE TABLE offhours.generations (
            id text PRIMARY KEY,
            persona_id text NOT NULL REFERENCES offhours.personas ON DELETE CASCADE,
            first_day date NOT NULL,
            days integer NOT NULL,
            timezone text NOT NULL,
            special_dates jsonb NOT NULL,
            automatic boolean NOT NULL,
            outline jsonb NOT NULL,
            days_done integer NOT NULL,
            attempts integer NOT NULL,
            status text NOT NULL,
            reason text,
            created_at timestamptz NOT NULL
        )
    """)
    op.execute("CREATE INDEX generations_by_persona ON offhours.generations (persona_id, status)")
    op.execute("""
        CREATE TABLE offhours.images (
            persona_id text PRIMARY KEY REFERENCES offhours.personas ON DELETE CASCADE,
            token text NOT NULL UNIQUE,
            media_type text NOT NULL,
            content bytea NOT NULL
        )
    """)
