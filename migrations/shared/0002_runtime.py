"""Personas, conversations, turns and the event log."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _personas()
    _conversations()
    _events()


def _personas() -> None:
    op.execute("""
        CREATE TABLE offhours.personas (
            id text PRIMARY KEY,
            space_name text NOT NULL UNIQUE,
            space_revision text NOT NULL,
            display_name text NOT NULL,
            seed text,
            hints jsonb NOT NULL,
            biography text,
            timezone text NOT NULL,
            country text,
            language text,
            tool_scope text NOT NULL,
            settings jsonb NOT NULL,
            status text NOT NULL,
            reason text,
            attempts integer NOT NULL,
            created_at timestamptz NOT NULL
        )
    """)
    op.execute("""
        CREATE TABLE offhours.presence (
            persona_id text NOT NULL REFERENCES offhours.personas ON DELETE CASCADE,
            conversation_id text NOT NULL,
            mode text NOT NULL,
            check_at timestamptz,
            PRIMARY KEY (persona_id, conversation_id)
        )
    """)
    op.execute("CREATE INDEX presence_due ON offhours.presence (check_at)")
    op.execute("""
        CREATE FUNCTION offhours.keep_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF TG_OP = 'DELETE' AND current_setting('offhours.erasing', true) = 'on' THEN
                RETURN NULL;
            END IF;
            RAISE EXCEPTION 'facts are append-only';
        END $$
    """)


def _conversations() -> None:
    op.execute("""
        CREATE TABLE offhours.conversations (
            persona_id text NOT NULL REFERENCES offhours.personas ON DELETE CASCADE,
            id text NOT NULL,
            settings jsonb NOT NULL,
            unanswered_ids text[] NOT NULL,
            last_user_at timestamptz,
            last_persona_at timestamptz,
            created_at timestamptz NOT NULL,
            PRIMARY KEY (persona_id, id)
        )
    """)
    op.execute("""
        CREATE TABLE offhours.turns (
            id text PRIMARY KEY,
            persona_id text NOT NULL,
            conversation_id text NOT NULL,
            kind text NOT NULL,
            status text NOT NULL,
            reason text,
            external_id text,
            context text,
            message_ids text[] NOT NULL,
            superseded_by text,
            created_at timestamptz NOT NULL,
            arrived_at timestamptz NOT NULL,
            expected_at timestamptz,
            wake_at timestamptz,
            ended_at timestamptz,
            lease text,
            progress jsonb NOT NULL,
            FOREIGN KEY (persona_id, conversation_id)
                REFERENCES offhours.conversations ON DELETE CASCADE
        )
    """)
    for index in (
        "INDEX turns_by_conversation ON offhours.turns (persona_id, conversation_id, created_at)",
        "INDEX turns_open ON offhours.turns (persona_id, conversation_id) WHERE ended_at IS NULL",
        "INDEX turns_due ON offhours.turns (wake_at) WHERE wake_at IS NOT NULL",
        "UNIQUE INDEX turns_one_running ON offhours.turns (persona_id, conversation_id)"
        " WHERE status IN ('planning', 'delivering')",
        "UNIQUE INDEX turns_external_id ON offhours.turns"
        " (persona_id, conversation_id, external_id) WHERE external_id IS NOT NULL",
    ):
        op.execute(f"CREATE {index}")
    op.execute("""
        CREATE TABLE offhours.traces (
            turn_id text PRIMARY KEY REFERENCES offhours.turns ON DELETE CASCADE,
            created_at timestamptz NOT NULL,
            data jsonb NOT NULL
        )
    """)
    op.execute("CREATE INDEX traces_by_age ON offhours.traces (created_at)")


def _events() -> None:
    op.execute("""
        CREATE TABLE offhours.events (
            id bigint PRIMARY KEY,
            type text NOT NULL,
            persona_id text NOT NULL,
            conversation_id text,
            at timestamptz NOT NULL,
            data jsonb NOT NULL
        )
    """)
    op.execute(
        "CREATE INDEX events_by_conversation ON offhours.events (persona_id, conversation_id, id)"
    )
    op.execute(
        "CREATE TABLE offhours.event_counter (last_id bigint NOT NULL, pruned_id bigint NOT NULL)"
    )
    # Ids start at 2, so that the cursor of an empty log is not 0, which means "everything".
    op.execute("INSERT INTO offhours.event_counter VALUES (1, 0)")
    op.execute(
        "CREATE UNLOGGED TABLE offhours.event_outbox"
        " (id bigserial PRIMARY KEY, batch jsonb NOT NULL)"
    )
    # The counter's row lock makes id order equal commit order. A deferred trigger takes it inside
    # COMMIT, so the lock never waits on a client, however slow or frozen.
    op.execute("""
        CREATE FUNCTION offhours.number_events() RETURNS trigger LANGUAGE plpgsql AS $$
        DECLARE
            size bigint := jsonb_array_length(NEW.batch);
            newest bigint;
        BEGIN
            DELETE FROM offhours.event_outbox WHERE id = NEW.id;
            UPDATE offhours.event_counter SET last_id = last_id + size
                RETURNING last_id INTO newest;
            INSERT INTO offhours.events (id, type, persona_id, conversation_id, at, data)
                SELECT newest - size + place, event->>'type', event->>'persona_id',
                       event->>'conversation_id', (event->>'at')::timestamptz, event->'data'
                FROM jsonb_array_elements(NEW.batch) WITH ORDINALITY AS batch (event, place);
            PERFORM pg_notify('offhours_events', '');
            RETURN NULL;
        END $$
    """)
    op.execute("""
        CREATE CONSTRAINT TRIGGER number_events AFTER INSERT ON offhours.event_outbox
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION offhours.number_events()
    """)
