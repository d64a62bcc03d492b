"""Attachments, read marks, and messages that can be changed."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE offhours.attachments (
            persona_id text NOT NULL,
            conversation_id text NOT NULL,
            id text NOT NULL,
            kind text NOT NULL,
            media_type text NOT NULL,
            content bytea NOT NULL,
            message_ids text[] NOT NULL,
            created_at timestamptz NOT NULL,
            PRIMARY KEY (persona_id, conversation_id, id),
            FOREIGN KEY (persona_id, conversation_id)
                REFERENCES offhours.conversations ON DELETE CASCADE
        )
    """)
    # Photos and recordings are compressed already.
    op.execute("ALTER TABLE offhours.attachments ALTER content SET STORAGE EXTERNAL")
    op.execute("""
        CREATE INDEX attachments_unsent ON offhours.attachments (created_at)
        WHERE cardinality(message_ids) = 0
    """)
    op.execute("""
        ALTER TABLE offhours.conversations
            ADD read_at timestamptz,
            ADD undescribed_ids text[] NOT NULL DEFAULT '{}',
            ADD relearn_ids text[] NOT NULL DEFAULT '{}'
    """)
    op.execute("UPDATE offhours.conversations SET read_at = last_user_at")
    op.execute("""
        CREATE OR REPLACE FUNCTION offhours.keep_append_only() RETURNS trigger
        LANGUAGE plpgsql AS $$
        BEGIN
            IF (TG_OP = 'DELETE' AND current_setting('offhours.erasing', true) = 'on')
                OR (TG_OP = 'UPDATE' AND current_setting('offhours.rewriting', true) = 'on') THEN
                RETURN NULL;
            END IF;
            RAISE EXCEPTION 'facts are append-only';
        END $$
    """)
    # A stream now learns of an erasure from the event log.
    op.execute("DROP TRIGGER hint_at_change ON offhours.conversations")
