"""Records the sources of the follow-ups, absences and calls that are already stored."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("""
        DO $$
        DECLARE
            persona text := (SELECT id FROM offhours.personas WHERE space_name = current_schema());
        BEGIN
            IF EXISTS (SELECT FROM offhours.conversations WHERE persona_id = persona) THEN
                PERFORM offhours.record_sources(persona);
            END IF;
        END $$
    """)
