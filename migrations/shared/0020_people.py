"""People, and whose each conversation is."""

from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE offhours.people (
            id text PRIMARY KEY,
            created_at timestamptz NOT NULL,
            name text,
            timezone text,
            language text,
            minor boolean NOT NULL,
            budget jsonb,
            made_for text[],
            erasing text[]
        )
    """)
    op.execute("""
        CREATE TABLE offhours.link_codes (
            digest bytea PRIMARY KEY,
            person_id text NOT NULL REFERENCES offhours.people ON DELETE CASCADE,
            persona_ids text[],
            expires_at timestamptz NOT NULL
        )
    """)
    op.execute("ALTER TABLE offhours.conversations ADD person_id text REFERENCES offhours.people")
    op.execute("""
        CREATE INDEX conversations_by_person ON offhours.conversations (person_id, persona_id)
        WHERE person_id IS NOT NULL
    """)
