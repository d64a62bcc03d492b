"""Webhooks, stored keys, the app's own tools, and usage by day."""

from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    _webhooks()
    op.execute("""
        CREATE TABLE offhours.keys (
            id text PRIMARY KEY,
            digest bytea NOT NULL UNIQUE,
            name text NOT NULL,
            scopes text[] NOT NULL,
            persona_ids text[],
            created_at timestamptz NOT NULL
        )
    """)
    op.execute("ALTER TABLE offhours.personas ADD tools jsonb NOT NULL DEFAULT '[]'")
    # What was used before days were counted stands under this one.
    op.execute("ALTER TABLE offhours.usage ADD day date NOT NULL DEFAULT '1970-01-01'")
    op.execute("""
        ALTER TABLE offhours.usage ALTER day DROP DEFAULT, DROP CONSTRAINT usage_pkey,
            ADD PRIMARY KEY (persona_id, conversation_id, day)
    """)


def _webhooks() -> None:
    op.execute("""
        CREATE TABLE offhours.webhooks (
            id text PRIMARY KEY,
            url text NOT NULL,
            types text[],
            persona_id text,
            secret text NOT NULL,
            old_secret text,
            old_secret_until timestamptz,
            enabled boolean NOT NULL,
            reason text,
            created_at timestamptz NOT NULL,
            cursor bigint NOT NULL,
            lease text,
            lease_until timestamptz
        )
    """)
    op.execute("""
        CREATE TRIGGER hint_at_change
        AFTER INSERT OR UPDATE OF url, secret, enabled OR DELETE ON offhours.webhooks
        FOR EACH STATEMENT EXECUTE FUNCTION offhours.hint_at_change('webhooks')
    """)
    op.execute("""
        CREATE TABLE offhours.deliveries (
            webhook_id text NOT NULL REFERENCES offhours.webhooks ON DELETE CASCADE,
            event_id bigint NOT NULL,
            status text NOT NULL,
            attempts integer NOT NULL,
            queued_at timestamptz NOT NULL,
            attempted_at timestamptz,
            retry_at timestamptz,
            response_status integer,
            error text,
            PRIMARY KEY (webhook_id, event_id)
        )
    """)
    op.execute("""
        CREATE INDEX deliveries_pending ON offhours.deliveries (webhook_id, event_id)
        WHERE status = 'pending'
    """)
