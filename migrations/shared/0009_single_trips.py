"""What lets a step of a turn be one statement, and its events reach streams without a read."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    _hold_unchanged()
    _append_facts()
    _name_batches_in_hints()
    # Compressing a trace the default way costs more than the rest of its transaction.
    op.execute("""
        DO $$ BEGIN
            ALTER TABLE offhours.traces ALTER data SET COMPRESSION lz4;
        EXCEPTION WHEN feature_not_supported THEN NULL;
        END $$
    """)


def _hold_unchanged() -> None:
    op.execute("""
        CREATE FUNCTION offhours.hold_unchanged(
            persona text, persona_version xid, conversation text, conversation_version xid
        ) RETURNS void LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM FROM offhours.personas
                WHERE id = persona AND xmin = persona_version FOR KEY SHARE;
            IF FOUND THEN
                PERFORM FROM offhours.conversations
                    WHERE persona_id = persona AND id = conversation
                    AND xmin = conversation_version FOR UPDATE;
            END IF;
            IF NOT FOUND THEN
                RAISE serialization_failure
                    USING MESSAGE = 'the conversation has changed; Offhours will read it again';
            END IF;
        END $$
    """)


def _append_facts() -> None:
    op.execute("""
        CREATE FUNCTION offhours.append_facts(space text, batch jsonb)
        RETURNS void LANGUAGE plpgsql AS $$
        DECLARE
            f record;
        BEGIN
            FOR f IN SELECT * FROM jsonb_to_recordset(batch) AS given (
                id text, kind text, statement text, source text, confidence float8,
                occurred_at timestamptz, ends_at timestamptz, conversation_id text,
                external_id text, supersedes text, metadata jsonb, created_at timestamptz,
                seconds float8, traits smallint, terms text
            ) LOOP
                EXECUTE format($insert$
                    WITH fact AS (
                        INSERT INTO %1$I.facts (
                            id, kind, statement, source, confidence, occurred_at, ends_at,
                            conversation_id, external_id, supersedes, metadata, created_at
                        ) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) RETURNING seq
                    )
                    INSERT INTO %1$I.search_index
                        (fact_seq, conversation_id, seconds, traits, terms)
                    SELECT seq, $8, $13, $14, $15 FROM fact
                $insert$, space)
                USING f.id, f.kind, f.statement, f.source, f.confidence, f.occurred_at, f.ends_at,
                    f.conversation_id, f.external_id, f.supersedes, f.metadata, f.created_at,
                    f.seconds, f.traits, decode(f.terms, 'hex');
            END LOOP;
        END $$
    """)


def _name_batches_in_hints() -> None:
    op.execute("ALTER TABLE offhours.event_outbox ADD name text NOT NULL DEFAULT ''")
    # With a search path of its own, it keeps its plans whichever space the caller is in.
    op.execute("""
        CREATE OR REPLACE FUNCTION offhours.number_events() RETURNS trigger
        LANGUAGE plpgsql SET search_path = pg_catalog AS $$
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
            PERFORM pg_notify('offhours_events', (newest - size + 1) || ' ' || NEW.name);
            RETURN NULL;
        END $$
    """)
