"""Leases in wall time, rules for a turn's states, claims on model work, and two plainer names."""

from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    _turns()
    _claims()
    op.execute("ALTER TABLE offhours.conversations RENAME upkeep_at TO learn_at")
    op.execute("ALTER INDEX offhours.conversations_upkeep RENAME TO conversations_learn")
    op.execute("ALTER TABLE offhours.personas RENAME plan_due_at TO schedule_due_at")
    op.execute("ALTER INDEX offhours.personas_plan_due RENAME TO personas_schedule_due")
    # Each of these only repeats a time that is in its row, where the sweeper finds it.
    op.execute("""
        DELETE FROM offhours.pgqueuer WHERE entrypoint IN ('turn.plan', 'turn.deliver')
            OR (entrypoint = 'availability.announce' AND execute_after > now())
    """)


def _turns() -> None:
    op.execute("ALTER TABLE offhours.turns ADD lease_until timestamptz")
    op.execute("""
        UPDATE offhours.turns SET lease_until = least(wake_at, now()), wake_at = NULL
        WHERE status = 'planning'
    """)
    # An archive that was edited by hand could leave one with no time at which to go on.
    op.execute("""
        UPDATE offhours.turns SET wake_at = now()
        WHERE status IN ('scheduled', 'delivering') AND wake_at IS NULL
    """)
    op.execute("""
        CREATE INDEX turns_leased ON offhours.turns (lease_until) WHERE lease_until IS NOT NULL
    """)
    op.execute("""
        ALTER TABLE offhours.turns
            ADD CONSTRAINT turns_kind CHECK (kind IN ('reply', 'initiated', 'proactive')),
            ADD CONSTRAINT turns_status CHECK (CASE WHEN ended_at IS NULL
                THEN status IN ('scheduled', 'waiting', 'deferred', 'planning', 'delivering')
                ELSE status IN
                    ('completed', 'interrupted', 'blocked', 'cancelled', 'expired', 'failed')
            END),
            ADD CONSTRAINT turns_lease CHECK ((status = 'planning') = (lease_until IS NOT NULL)),
            ADD CONSTRAINT turns_alarm CHECK (CASE
                WHEN status IN ('scheduled', 'delivering') THEN wake_at IS NOT NULL
                ELSE status IN ('waiting', 'deferred') OR wake_at IS NULL
            END),
            ADD CONSTRAINT turns_times CHECK (
                status NOT IN ('waiting', 'planning', 'delivering')
                OR (progress ? 'noticed_at' AND progress ? 'ready_at')
            )
    """)


def _claims() -> None:
    op.execute("""
        CREATE TABLE offhours.claims (
            persona_id text NOT NULL REFERENCES offhours.personas ON DELETE CASCADE,
            job text NOT NULL,
            arguments text NOT NULL,
            token text NOT NULL UNIQUE,
            attempts integer NOT NULL,
            retry_at timestamptz,
            PRIMARY KEY (persona_id, job, arguments)
        )
    """)
    op.execute("ALTER TABLE offhours.personas DROP attempts")
    op.execute("ALTER TABLE offhours.generations DROP attempts")
