"""Imports of chat exports, and the messages that each has yet to store."""

from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE offhours.imports (
            id text PRIMARY KEY,
            persona_id text NOT NULL,
            conversation_id text NOT NULL,
            created_at timestamptz NOT NULL,
            format text NOT NULL,
            timezone text NOT NULL,
            date_order text,
            learn boolean NOT NULL,
            first_sent_at timestamptz NOT NULL,
            last_sent_at timestamptz NOT NULL,
            warnings jsonb NOT NULL,
            left_out integer NOT NULL,
            total integer NOT NULL,
            imported integer NOT NULL,
            skipped integer NOT NULL,
            FOREIGN KEY (persona_id, conversation_id) REFERENCES offhours.conversations
                ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
        )
    """)
    op.execute(
        "CREATE INDEX imports_by_conversation ON offhours.imports (persona_id, conversation_id)"
    )
    op.execute("""
        CREATE TABLE offhours.import_batches (
            import_id text REFERENCES offhours.imports ON DELETE CASCADE,
            start integer,
            messages text NOT NULL,
            PRIMARY KEY (import_id, start)
        )
    """)
