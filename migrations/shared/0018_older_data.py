"""Brings what the first release stored up to date, so that no code has to tell it apart."""

from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    # These traces do not say which messages their prompt showed, so it may have been any.
    op.execute("""
        UPDATE offhours.traces
        SET data = data || '{"shown": {"from": "-infinity", "through_seq": 1e18}}'
        WHERE NOT data ? 'shown'
    """)
    # The first release left a corrected fact standing in the persona's other texts.
    op.execute("""
        INSERT INTO offhours.pgqueuer (priority, status, entrypoint, payload)
        SELECT 0, 'queued', 'persona.replay_corrections',
            convert_to(jsonb_build_object('persona_id', id)::text, 'UTF8')
        FROM offhours.personas WHERE NOT is_reconciled
    """)
    op.execute("ALTER TABLE offhours.personas DROP is_reconciled")
