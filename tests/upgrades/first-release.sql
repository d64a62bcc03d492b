
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA offhours;
CREATE SCHEMA space_06011758baae3d6b313ffbc1;
CREATE SCHEMA space_fab1399ec4a15d8c998fa0a4;
CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA offhours;
CREATE TYPE offhours.pgqueuer_status AS ENUM (
    'queued',
    'picked',
    'successful',
    'exception',
    'canceled',
    'deleted',
    'failed'
);
CREATE FUNCTION offhours.append_facts(space text, batch jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $_$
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
        END $_$;
CREATE FUNCTION offhours.fn_pgqueuer_changed() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    to_emit BOOLEAN := false;  -- Flag to decide whether to emit a notification
BEGIN
    -- Check operation type and set the emit flag accordingly
    IF TG_OP = 'UPDATE' AND OLD IS DISTINCT FROM NEW THEN
        to_emit := true;
    ELSIF TG_OP = 'DELETE' THEN
        to_emit := true;
    ELSIF TG_OP = 'INSERT' THEN
        to_emit := true;
    ELSIF TG_OP = 'TRUNCATE' THEN
        to_emit := true;
    END IF;
    -- Perform notification if the emit flag is set
    IF to_emit THEN
        PERFORM pg_notify(
            'ch_pgqueuer',
            json_build_object(
                'channel', 'ch_pgqueuer',
                'operation', lower(TG_OP),
                'sent_at', NOW(),
                'table', TG_TABLE_NAME,
                'type', 'table_changed_event'
            )::text
        );
    END IF;
    -- Return appropriate value based on the operation
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        RETURN NEW;
    ELSIF TG_OP = 'DELETE' THEN
        RETURN OLD;
    ELSE
        RETURN NULL; -- For TRUNCATE and other non-row-specific contexts
    END IF;
END;
$$;
CREATE FUNCTION offhours.hint_at_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
        BEGIN
            PERFORM pg_notify('offhours_events', TG_ARGV[0]);
            RETURN NULL;
        END $$;
CREATE FUNCTION offhours.hold_unchanged(persona text, persona_version xid, conversation text, conversation_version xid) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
        END $$;
CREATE FUNCTION offhours.keep_append_only() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
        BEGIN
            IF TG_OP = 'DELETE' AND current_setting('offhours.erasing', true) = 'on' THEN
                RETURN NULL;
            END IF;
            RAISE EXCEPTION 'facts are append-only';
        END $$;
CREATE FUNCTION offhours.number_events() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    AS $$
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
        END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE offhours.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE offhours.cards (
    persona_id text NOT NULL,
    document text NOT NULL
);
CREATE TABLE offhours.conversations (
    persona_id text NOT NULL,
    id text NOT NULL,
    settings jsonb NOT NULL,
    unanswered_ids text[] NOT NULL,
    last_user_at timestamp with time zone,
    last_persona_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL,
    check_in_at timestamp with time zone,
    unanswered_openers integer DEFAULT 0 NOT NULL,
    opener_times timestamp with time zone[] DEFAULT '{}'::timestamp with time zone[] NOT NULL,
    upkeep_at timestamp with time zone,
    unlearned integer DEFAULT 0 NOT NULL,
    learned_seq bigint DEFAULT 0 NOT NULL,
    learning_failures integer DEFAULT 0 NOT NULL,
    minute_began_at timestamp with time zone,
    sent_this_minute integer DEFAULT 0 NOT NULL,
    disclosed_at timestamp with time zone
);
CREATE TABLE offhours.event_counter (
    last_id bigint NOT NULL,
    pruned_id bigint NOT NULL
);
CREATE UNLOGGED TABLE offhours.event_outbox (
    id bigint NOT NULL,
    batch jsonb NOT NULL,
    name text DEFAULT ''::text NOT NULL
);
CREATE UNLOGGED SEQUENCE offhours.event_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE offhours.event_outbox_id_seq OWNED BY offhours.event_outbox.id;
CREATE TABLE offhours.events (
    id bigint NOT NULL,
    type text NOT NULL,
    persona_id text NOT NULL,
    conversation_id text,
    at timestamp with time zone NOT NULL,
    data jsonb NOT NULL
);
CREATE TABLE offhours.generations (
    id text NOT NULL,
    persona_id text NOT NULL,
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
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE offhours.images (
    persona_id text NOT NULL,
    token text NOT NULL,
    media_type text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE offhours.personas (
    id text NOT NULL,
    space_name text NOT NULL,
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
    created_at timestamp with time zone NOT NULL,
    auto_schedule boolean DEFAULT true NOT NULL,
    used_on date,
    plan_due_at timestamp with time zone,
    image_token text,
    image_status text,
    image_reason text,
    embedding_model text,
    ruleset_id text,
    lorebook jsonb
);
CREATE TABLE offhours.pgqueuer (
    id bigint NOT NULL,
    priority integer NOT NULL,
    queue_manager_id uuid,
    created timestamp with time zone DEFAULT now() NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL,
    heartbeat timestamp with time zone DEFAULT now() NOT NULL,
    execute_after timestamp with time zone DEFAULT now() NOT NULL,
    status offhours.pgqueuer_status NOT NULL,
    entrypoint text NOT NULL,
    dedupe_key text,
    payload bytea,
    headers jsonb,
    attempts integer DEFAULT 0 NOT NULL,
    slot bigint
);
CREATE SEQUENCE offhours.pgqueuer_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE offhours.pgqueuer_id_seq OWNED BY offhours.pgqueuer.id;
CREATE TABLE offhours.pgqueuer_log (
    id bigint NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    job_id bigint NOT NULL,
    status offhours.pgqueuer_status NOT NULL,
    priority integer NOT NULL,
    entrypoint text NOT NULL,
    traceback jsonb,
    aggregated boolean DEFAULT false
);
ALTER TABLE offhours.pgqueuer_log ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME offhours.pgqueuer_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE offhours.pgqueuer_schedules (
    id bigint NOT NULL,
    expression text NOT NULL,
    entrypoint text NOT NULL,
    heartbeat timestamp with time zone DEFAULT now() NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL,
    next_run timestamp with time zone DEFAULT now() NOT NULL,
    last_run timestamp with time zone,
    status offhours.pgqueuer_status DEFAULT 'queued'::offhours.pgqueuer_status
);
CREATE SEQUENCE offhours.pgqueuer_schedules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE offhours.pgqueuer_schedules_id_seq OWNED BY offhours.pgqueuer_schedules.id;
CREATE TABLE offhours.pgqueuer_statistics (
    id bigint NOT NULL,
    created timestamp with time zone DEFAULT date_trunc('sec'::text, now()) NOT NULL,
    count bigint NOT NULL,
    priority integer NOT NULL,
    status offhours.pgqueuer_status NOT NULL,
    entrypoint text NOT NULL
);
CREATE SEQUENCE offhours.pgqueuer_statistics_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE offhours.pgqueuer_statistics_id_seq OWNED BY offhours.pgqueuer_statistics.id;
CREATE TABLE offhours.presence (
    persona_id text NOT NULL,
    conversation_id text NOT NULL,
    mode text NOT NULL,
    check_at timestamp with time zone
);
CREATE TABLE offhours.rulesets (
    id text NOT NULL,
    document text NOT NULL
);
CREATE TABLE offhours.signing_keys (
    id integer NOT NULL,
    secret bytea NOT NULL
);
CREATE TABLE offhours.traces (
    turn_id text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    data jsonb NOT NULL
);
CREATE TABLE offhours.turns (
    id text NOT NULL,
    persona_id text NOT NULL,
    conversation_id text NOT NULL,
    kind text NOT NULL,
    status text NOT NULL,
    reason text,
    external_id text,
    context text,
    message_ids text[] NOT NULL,
    superseded_by text,
    created_at timestamp with time zone NOT NULL,
    arrived_at timestamp with time zone NOT NULL,
    expected_at timestamp with time zone,
    wake_at timestamp with time zone,
    ended_at timestamp with time zone,
    lease text,
    progress jsonb NOT NULL
);
CREATE TABLE offhours.usage (
    persona_id text NOT NULL,
    conversation_id text NOT NULL,
    prompt_tokens bigint NOT NULL,
    completion_tokens bigint NOT NULL
);
CREATE TABLE space_06011758baae3d6b313ffbc1.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE space_06011758baae3d6b313ffbc1.fact_topics (
    fact_seq bigint NOT NULL,
    topic_id bigint NOT NULL
);
CREATE TABLE space_06011758baae3d6b313ffbc1.facts (
    seq bigint NOT NULL,
    id text NOT NULL,
    kind text NOT NULL,
    statement text NOT NULL,
    source text NOT NULL,
    confidence double precision NOT NULL,
    occurred_at timestamp with time zone NOT NULL,
    ends_at timestamp with time zone,
    conversation_id text,
    external_id text,
    supersedes text,
    metadata jsonb NOT NULL,
    created_at timestamp with time zone NOT NULL
);
ALTER TABLE space_06011758baae3d6b313ffbc1.facts ALTER COLUMN seq ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME space_06011758baae3d6b313ffbc1.facts_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE space_06011758baae3d6b313ffbc1.search_index (
    fact_seq bigint NOT NULL,
    conversation_id text,
    seconds double precision NOT NULL,
    traits smallint NOT NULL,
    terms bytea NOT NULL,
    model text,
    embedding offhours.halfvec
);
CREATE TABLE space_06011758baae3d6b313ffbc1.topics (
    id bigint NOT NULL,
    name text NOT NULL,
    conversation_id text,
    category text,
    aliases text[] NOT NULL,
    parent text
);
ALTER TABLE space_06011758baae3d6b313ffbc1.topics ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME space_06011758baae3d6b313ffbc1.topics_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE space_fab1399ec4a15d8c998fa0a4.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE space_fab1399ec4a15d8c998fa0a4.fact_topics (
    fact_seq bigint NOT NULL,
    topic_id bigint NOT NULL
);
CREATE TABLE space_fab1399ec4a15d8c998fa0a4.facts (
    seq bigint NOT NULL,
    id text NOT NULL,
    kind text NOT NULL,
    statement text NOT NULL,
    source text NOT NULL,
    confidence double precision NOT NULL,
    occurred_at timestamp with time zone NOT NULL,
    ends_at timestamp with time zone,
    conversation_id text,
    external_id text,
    supersedes text,
    metadata jsonb NOT NULL,
    created_at timestamp with time zone NOT NULL
);
ALTER TABLE space_fab1399ec4a15d8c998fa0a4.facts ALTER COLUMN seq ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME space_fab1399ec4a15d8c998fa0a4.facts_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE space_fab1399ec4a15d8c998fa0a4.search_index (
    fact_seq bigint NOT NULL,
    conversation_id text,
    seconds double precision NOT NULL,
    traits smallint NOT NULL,
    terms bytea NOT NULL,
    model text,
    embedding offhours.halfvec
);
CREATE TABLE space_fab1399ec4a15d8c998fa0a4.topics (
    id bigint NOT NULL,
    name text NOT NULL,
    conversation_id text,
    category text,
    aliases text[] NOT NULL,
    parent text
);
ALTER TABLE space_fab1399ec4a15d8c998fa0a4.topics ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME space_fab1399ec4a15d8c998fa0a4.topics_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE ONLY offhours.event_outbox ALTER COLUMN id SET DEFAULT nextval('offhours.event_outbox_id_seq'::regclass);
ALTER TABLE ONLY offhours.pgqueuer ALTER COLUMN id SET DEFAULT nextval('offhours.pgqueuer_id_seq'::regclass);
ALTER TABLE ONLY offhours.pgqueuer_schedules ALTER COLUMN id SET DEFAULT nextval('offhours.pgqueuer_schedules_id_seq'::regclass);
ALTER TABLE ONLY offhours.pgqueuer_statistics ALTER COLUMN id SET DEFAULT nextval('offhours.pgqueuer_statistics_id_seq'::regclass);
INSERT INTO offhours.alembic_version VALUES ('0009');
INSERT INTO offhours.conversations VALUES ('mira', 'completed', '{}', '{}', '2031-03-03 12:00:07.624942+00', '2031-03-03 12:00:07.70689+00', '2031-03-03 12:00:07.613249+00', NULL, 0, '{}', '2031-03-03 12:01:07.70689+00', 2, 0, 0, '2031-03-03 12:00:07.624942+00', 1, NULL);
INSERT INTO offhours.conversations VALUES ('mira', 'failed', '{}', '{fact_a47c637d1c6b37201ca98d8c}', '2031-03-03 12:00:07.721735+00', NULL, '2031-03-03 12:00:07.720622+00', NULL, 0, '{}', '2031-03-03 12:01:07.721735+00', 1, 0, 0, '2031-03-03 12:00:07.721735+00', 1, NULL);
INSERT INTO offhours.conversations VALUES ('mira', 'deferred', '{}', '{}', '2031-03-03 12:00:08.035796+00', '2031-03-03 12:00:07.960842+00', '2031-03-03 12:00:07.934129+00', NULL, 0, '{}', '2031-03-03 12:01:08.035796+00', 3, 0, 0, '2031-03-03 12:00:07.935966+00', 2, NULL);
INSERT INTO offhours.conversations VALUES ('mira', 'waiting', '{"pace": {"jitter": 0.0, "settle_seconds": 0.0, "chars_per_second": null, "busy_reply_seconds": 0.0, "first_reply_seconds": 200.0}}', '{}', '2031-03-03 12:00:08.065105+00', NULL, '2031-03-03 12:00:08.046484+00', NULL, 0, '{}', '2031-03-03 12:01:08.065105+00', 1, 0, 0, '2031-03-03 12:00:08.065105+00', 1, NULL);
INSERT INTO offhours.conversations VALUES ('mira', 'scheduled', '{}', '{}', NULL, NULL, '2031-03-03 12:00:08.079704+00', NULL, 0, '{}', NULL, 0, 0, 0, '2031-03-03 12:00:08.080794+00', 1, NULL);
INSERT INTO offhours.conversations VALUES ('mira', 'delivering', '{"pace": {"jitter": 0.0, "settle_seconds": 0.0, "chars_per_second": 1.5, "busy_reply_seconds": 0.0, "first_reply_seconds": 0.0}}', '{}', '2031-03-03 12:00:08.184872+00', '2031-03-03 12:00:10.186088+00', '2031-03-03 12:00:08.090917+00', NULL, 0, '{}', '2031-03-03 12:01:10.186088+00', 2, 0, 0, '2031-03-03 12:00:08.184872+00', 1, NULL);
INSERT INTO offhours.conversations VALUES ('mira', 'planning', '{}', '{}', '2031-03-03 12:00:10.214557+00', NULL, '2031-03-03 12:00:10.212106+00', NULL, 0, '{}', '2031-03-03 12:01:10.214557+00', 1, 0, 0, '2031-03-03 12:00:10.214557+00', 1, NULL);
INSERT INTO offhours.event_counter VALUES (33, 0);
INSERT INTO offhours.events VALUES (2, 'persona.ready', 'mira', NULL, '2031-03-03 12:00:07.42167+00', '{"id": "mira", "seed": "Mira mends books. Her sister Yuna is a doctor.", "hints": {}, "reason": null, "status": "ready", "country": null, "language": null, "settings": {"pace": "instant"}, "timezone": "UTC", "biography": "Mira grew up by the sea.\n\nShe is patient.\n\nShe mends books.", "created_at": "2031-03-03T12:00:07.272168Z", "ruleset_id": null, "space_name": "space_fab1399ec4a15d8c998fa0a4", "tool_scope": "conversation", "display_name": "Mira", "image_reason": null, "image_status": "generating", "auto_schedule": false, "profile_image_url": null}');
INSERT INTO offhours.events VALUES (3, 'image.ready', 'mira', NULL, '2031-03-03 12:00:07.536051+00', '{"id": "mira", "seed": "Mira mends books. Her sister Yuna is a doctor.", "hints": {}, "reason": null, "status": "ready", "country": null, "language": null, "settings": {"pace": "instant"}, "timezone": "UTC", "biography": "Mira grew up by the sea.\n\nShe is patient.\n\nShe mends books.", "created_at": "2031-03-03T12:00:07.272168Z", "ruleset_id": null, "space_name": "space_fab1399ec4a15d8c998fa0a4", "tool_scope": "conversation", "display_name": "Mira", "image_reason": null, "image_status": "ready", "auto_schedule": false, "profile_image_url": "/v1/images/2cfvp7LtxYJO_ZGat6JKYk2AGHYWb6KT"}');
INSERT INTO offhours.events VALUES (4, 'message.received', 'mira', 'completed', '2031-03-03 12:00:07.624942+00', '{"id": "fact_ec6853cea89bde029cddba19", "role": "user", "text": "hi 🙂", "due_at": null, "sent_at": "2031-03-03T12:00:07.624942Z", "turn_id": "turn_3b46e1aec4d7f1d51d8a3a7c", "external_id": null, "ai_generated": false}');
INSERT INTO offhours.events VALUES (5, 'message.read', 'mira', 'completed', '2031-03-03 12:00:07.643754+00', '{"message_ids": ["fact_ec6853cea89bde029cddba19"]}');
INSERT INTO offhours.events VALUES (6, 'typing', 'mira', 'completed', '2031-03-03 12:00:07.643754+00', '{"until": "2031-03-03T12:00:17.643754Z", "turn_id": "turn_3b46e1aec4d7f1d51d8a3a7c"}');
INSERT INTO offhours.events VALUES (7, 'message.sent', 'mira', 'completed', '2031-03-03 12:00:07.70689+00', '{"id": "fact_2c33294847bd0295e1655eef", "role": "persona", "text": "before", "due_at": "2031-03-03T12:00:07.624942Z", "sent_at": "2031-03-03T12:00:07.706890Z", "turn_id": "turn_3b46e1aec4d7f1d51d8a3a7c", "external_id": null, "ai_generated": true}');
INSERT INTO offhours.events VALUES (8, 'turn.completed', 'mira', 'completed', '2031-03-03 12:00:07.70689+00', '{"id": "turn_3b46e1aec4d7f1d51d8a3a7c", "kind": "reply", "reason": null, "status": "completed", "ended_at": "2031-03-03T12:00:07.706890Z", "created_at": "2031-03-03T12:00:07.624942Z", "expected_at": null, "external_id": null, "message_ids": ["fact_ec6853cea89bde029cddba19"], "superseded_by": null}');
INSERT INTO offhours.events VALUES (9, 'message.received', 'mira', 'failed', '2031-03-03 12:00:07.721735+00', '{"id": "fact_a47c637d1c6b37201ca98d8c", "role": "user", "text": "hi", "due_at": null, "sent_at": "2031-03-03T12:00:07.721735Z", "turn_id": "turn_950ffb3cc51649815a19d9dd", "external_id": null, "ai_generated": false}');
INSERT INTO offhours.events VALUES (10, 'message.read', 'mira', 'failed', '2031-03-03 12:00:07.727308+00', '{"message_ids": ["fact_a47c637d1c6b37201ca98d8c"]}');
INSERT INTO offhours.events VALUES (11, 'typing', 'mira', 'failed', '2031-03-03 12:00:07.727308+00', '{"until": "2031-03-03T12:00:17.727308Z", "turn_id": "turn_950ffb3cc51649815a19d9dd"}');
INSERT INTO offhours.events VALUES (12, 'typing', 'mira', 'failed', '2031-03-03 12:00:07.757891+00', '{"until": "2031-03-03T12:00:17.757891Z", "turn_id": "turn_950ffb3cc51649815a19d9dd"}');
INSERT INTO offhours.events VALUES (13, 'typing', 'mira', 'failed', '2031-03-03 12:00:07.800312+00', '{"until": "2031-03-03T12:00:17.800312Z", "turn_id": "turn_950ffb3cc51649815a19d9dd"}');
INSERT INTO offhours.events VALUES (14, 'typing', 'mira', 'failed', '2031-03-03 12:00:07.865781+00', '{"until": "2031-03-03T12:00:17.865781Z", "turn_id": "turn_950ffb3cc51649815a19d9dd"}');
INSERT INTO offhours.events VALUES (15, 'turn.failed', 'mira', 'failed', '2031-03-03 12:00:07.914284+00', '{"id": "turn_950ffb3cc51649815a19d9dd", "kind": "reply", "reason": "The model endpoint failed (HTTP 503).", "status": "failed", "ended_at": "2031-03-03T12:00:07.914284Z", "created_at": "2031-03-03T12:00:07.721735Z", "expected_at": null, "external_id": null, "message_ids": ["fact_a47c637d1c6b37201ca98d8c"], "superseded_by": null}');
INSERT INTO offhours.events VALUES (16, 'message.received', 'mira', 'deferred', '2031-03-03 12:00:07.935966+00', '{"id": "fact_55918417c4960234cdc4077e", "role": "user", "text": "go away", "due_at": null, "sent_at": "2031-03-03T12:00:07.935966Z", "turn_id": "turn_4277cddfd3d95d43703088c2", "external_id": null, "ai_generated": false}');
INSERT INTO offhours.events VALUES (17, 'message.read', 'mira', 'deferred', '2031-03-03 12:00:07.941946+00', '{"message_ids": ["fact_55918417c4960234cdc4077e"]}');
INSERT INTO offhours.events VALUES (18, 'typing', 'mira', 'deferred', '2031-03-03 12:00:07.941946+00', '{"until": "2031-03-03T12:00:17.941946Z", "turn_id": "turn_4277cddfd3d95d43703088c2"}');
INSERT INTO offhours.events VALUES (19, 'message.sent', 'mira', 'deferred', '2031-03-03 12:00:07.960842+00', '{"id": "fact_1f67081125db1d5030f63911", "role": "persona", "text": "bye", "due_at": "2031-03-03T12:00:07.935966Z", "sent_at": "2031-03-03T12:00:07.960842Z", "turn_id": "turn_4277cddfd3d95d43703088c2", "external_id": null, "ai_generated": true}');
INSERT INTO offhours.events VALUES (20, 'turn.completed', 'mira', 'deferred', '2031-03-03 12:00:07.960842+00', '{"id": "turn_4277cddfd3d95d43703088c2", "kind": "reply", "reason": "The persona refused.", "status": "completed", "ended_at": "2031-03-03T12:00:07.960842Z", "created_at": "2031-03-03T12:00:07.935966Z", "expected_at": null, "external_id": null, "message_ids": ["fact_55918417c4960234cdc4077e"], "superseded_by": null}');
INSERT INTO offhours.events VALUES (21, 'availability.changed', 'mira', 'deferred', '2031-03-03 12:00:07.996043+00', '{"next": {"at": "2031-03-03T12:30:07.960842Z", "mode": "online", "source": "default"}, "current": {"mode": "offline", "until": "2031-03-03T12:30:07.960842Z", "reason": "tired", "source": "tool"}}');
INSERT INTO offhours.events VALUES (22, 'message.received', 'mira', 'deferred', '2031-03-03 12:00:08.035796+00', '{"id": "fact_14ae635ae1160ff062a42b1c", "role": "user", "text": "sorry", "due_at": null, "sent_at": "2031-03-03T12:00:08.035796Z", "turn_id": "turn_358bfb852a22dbaf262c7c68", "external_id": null, "ai_generated": false}');
INSERT INTO offhours.events VALUES (23, 'turn.deferred', 'mira', 'deferred', '2031-03-03 12:00:08.035796+00', '{"id": "turn_358bfb852a22dbaf262c7c68", "kind": "reply", "reason": "The persona is offline: tired", "status": "deferred", "ended_at": null, "created_at": "2031-03-03T12:00:08.035796Z", "expected_at": "2031-03-03T12:30:07.960842Z", "external_id": null, "message_ids": ["fact_14ae635ae1160ff062a42b1c"], "superseded_by": null}');
INSERT INTO offhours.events VALUES (24, 'message.received', 'mira', 'waiting', '2031-03-03 12:00:08.065105+00', '{"id": "fact_4403404ad925d32aa78fdab2", "role": "user", "text": "hi", "due_at": null, "sent_at": "2031-03-03T12:00:08.065105Z", "turn_id": "turn_2874a21d1e74f9d9757ed471", "external_id": null, "ai_generated": false}');
INSERT INTO offhours.events VALUES (25, 'message.received', 'mira', 'delivering', '2031-03-03 12:00:08.184872+00', '{"id": "fact_7b5f512ba86e426a43fbd5d2", "role": "user", "text": "count", "due_at": null, "sent_at": "2031-03-03T12:00:08.184872Z", "turn_id": "turn_9dc284760f3f247a825a406b", "external_id": null, "ai_generated": false}');
INSERT INTO offhours.events VALUES (26, 'message.read', 'mira', 'delivering', '2031-03-03 12:00:08.196862+00', '{"message_ids": ["fact_7b5f512ba86e426a43fbd5d2"]}');
INSERT INTO offhours.events VALUES (27, 'typing', 'mira', 'delivering', '2031-03-03 12:00:08.196862+00', '{"until": "2031-03-03T12:00:18.196862Z", "turn_id": "turn_9dc284760f3f247a825a406b"}');
INSERT INTO offhours.events VALUES (28, 'typing', 'mira', 'delivering', '2031-03-03 12:00:08.239603+00', '{"until": "2031-03-03T12:00:10.184872Z", "turn_id": "turn_9dc284760f3f247a825a406b"}');
INSERT INTO offhours.events VALUES (29, 'message.sent', 'mira', 'delivering', '2031-03-03 12:00:10.186088+00', '{"id": "fact_7904226019d910cbc5e35b65", "role": "persona", "text": "one", "due_at": "2031-03-03T12:00:10.184872Z", "sent_at": "2031-03-03T12:00:10.186088Z", "turn_id": "turn_9dc284760f3f247a825a406b", "external_id": null, "ai_generated": true}');
INSERT INTO offhours.events VALUES (30, 'typing', 'mira', 'delivering', '2031-03-03 12:00:10.186088+00', '{"until": "2031-03-03T12:00:12.186088Z", "turn_id": "turn_9dc284760f3f247a825a406b"}');
INSERT INTO offhours.events VALUES (32, 'message.read', 'mira', 'planning', '2031-03-03 12:00:10.220899+00', '{"message_ids": ["fact_ded2b4703a6b055fbd14101b"]}');
INSERT INTO offhours.events VALUES (31, 'message.received', 'mira', 'planning', '2031-03-03 12:00:10.214557+00', '{"id": "fact_ded2b4703a6b055fbd14101b", "role": "user", "text": "hi", "due_at": null, "sent_at": "2031-03-03T12:00:10.214557Z", "turn_id": "turn_178512baf82bdbc3992ea300", "external_id": null, "ai_generated": false}');
INSERT INTO offhours.events VALUES (33, 'typing', 'mira', 'planning', '2031-03-03 12:00:10.220899+00', '{"until": "2031-03-03T12:00:20.220899Z", "turn_id": "turn_178512baf82bdbc3992ea300"}');
INSERT INTO offhours.generations VALUES ('generation_00cca037678e9a3b22bbd077', 'mira', '2040-01-02', 1, 'UTC', '{}', false, '[]', 0, 1, 'generating', NULL, '2031-03-03 12:00:08.135377+00');
INSERT INTO offhours.images VALUES ('mira', '2cfvp7LtxYJO_ZGat6JKYk2AGHYWb6KT', 'image/png', '\x89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001449444154789c6364686860c00698b08a0e5a0900cc88011050900dca0000000049454e44ae426082');
INSERT INTO offhours.personas VALUES ('mira', 'space_fab1399ec4a15d8c998fa0a4', '0001', 'Mira', 'Mira mends books. Her sister Yuna is a doctor.', '{}', 'Mira grew up by the sea.

She is patient.

She mends books.', 'UTC', NULL, NULL, 'conversation', '{"pace": "instant"}', 'ready', NULL, 1, '2031-03-03 12:00:07.272168+00', false, NULL, NULL, '2cfvp7LtxYJO_ZGat6JKYk2AGHYWb6KT', 'ready', NULL, 'text-embedding-3-small@8', NULL, NULL);
INSERT INTO offhours.personas VALUES ('growing', 'space_06011758baae3d6b313ffbc1', '0001', 'Noor', 'A nurse.', '{}', 'Mira grew up by the sea.

She is patient.

She mends books.', 'UTC', NULL, NULL, 'conversation', '{}', 'creating', NULL, 1, '2031-03-03 12:00:08.102484+00', true, NULL, NULL, NULL, NULL, NULL, 'text-embedding-3-small@8', NULL, NULL);
INSERT INTO offhours.pgqueuer VALUES (8, 0, NULL, '2026-12-26 07:58:04.801657+00', '2026-12-26 07:58:04.801657+00', '2026-12-26 07:58:04.801657+00', '2026-12-26 08:28:04.759213+00', 'queued', 'availability.announce', NULL, '\x7b22706572736f6e615f6964223a20226d697261227d', 'null', 0, NULL);
INSERT INTO offhours.pgqueuer VALUES (9, 0, NULL, '2026-12-26 07:58:04.842249+00', '2026-12-26 07:58:04.842249+00', '2026-12-26 07:58:04.842249+00', '2026-12-26 08:28:04.765186+00', 'queued', 'turn.plan', NULL, '\x7b22706572736f6e615f6964223a20226d697261222c2022636f6e766572736174696f6e5f6964223a20226465666572726564222c20227475726e5f6964223a20227475726e5f333538626662383532613232646261663236326337633638227d', 'null', 0, NULL);
INSERT INTO offhours.pgqueuer VALUES (10, 0, NULL, '2026-12-26 07:58:04.872826+00', '2026-12-26 07:58:04.872826+00', '2026-12-26 07:58:04.872826+00', '2026-12-26 08:01:24.870673+00', 'queued', 'turn.plan', NULL, '\x7b22706572736f6e615f6964223a20226d697261222c2022636f6e766572736174696f6e5f6964223a202277616974696e67222c20227475726e5f6964223a20227475726e5f323837346132316431653734663964393735376564343731227d', 'null', 0, NULL);
INSERT INTO offhours.pgqueuer VALUES (11, 0, NULL, '2026-12-26 07:58:04.885749+00', '2026-12-26 07:58:04.885749+00', '2026-12-26 07:58:04.885749+00', '2026-12-26 08:01:34.879611+00', 'queued', 'turn.plan', NULL, '\x7b22706572736f6e615f6964223a20226d697261222c2022636f6e766572736174696f6e5f6964223a20227363686564756c6564222c20227475726e5f6964223a20227475726e5f323664653237633237303864666331386338653563343438227d', 'null', 0, NULL);
INSERT INTO offhours.pgqueuer VALUES (13, 0, 'cb34b2a0-4c6f-4f5e-98e5-12819ec7f917', '2026-12-26 07:58:04.910029+00', '2026-12-26 07:58:04.94767+00', '2026-12-26 07:58:04.94767+00', '2026-12-26 07:58:04.910029+00', 'picked', 'persona.initialize', NULL, '\x7b22706572736f6e615f6964223a202267726f77696e67227d', 'null', 0, NULL);
INSERT INTO offhours.pgqueuer VALUES (14, 0, 'cb34b2a0-4c6f-4f5e-98e5-12819ec7f917', '2026-12-26 07:58:04.941735+00', '2026-12-26 07:58:04.954103+00', '2026-12-26 07:58:04.954103+00', '2026-12-26 07:58:04.941735+00', 'picked', 'schedule.generate', NULL, '\x7b22706572736f6e615f6964223a20226d697261222c202267656e65726174696f6e5f6964223a202267656e65726174696f6e5f303063636130333736373865396133623232626264303737222c202273746570223a202230206f75746c696e65642c203020646f6e65227d', 'null', 0, NULL);
INSERT INTO offhours.pgqueuer_log VALUES (1, '2026-12-26 07:58:04.083386+00', 1, 'queued', 0, 'memory.index', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (2, '2026-12-26 07:58:04.083386+00', 2, 'queued', 0, 'persona.initialize', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (3, '2026-12-26 07:58:04.148166+00', 1, 'picked', 0, 'memory.index', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (4, '2026-12-26 07:58:04.167492+00', 2, 'picked', 0, 'persona.initialize', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (5, '2026-12-26 07:58:04.228302+00', 3, 'queued', 0, 'memory.index', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (6, '2026-12-26 07:58:04.228302+00', 4, 'queued', 0, 'persona.draw', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (7, '2026-12-26 07:58:04.280759+00', 3, 'picked', 0, 'memory.index', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (8, '2026-12-26 07:58:04.2886+00', 4, 'picked', 0, 'persona.draw', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (9, '2026-12-26 07:58:04.306991+00', 1, 'successful', 0, 'memory.index', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (10, '2026-12-26 07:58:04.364265+00', 5, 'queued', 0, 'availability.announce', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (11, '2026-12-26 07:58:04.364265+00', 6, 'queued', 0, 'turn.wake', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (12, '2026-12-26 07:58:04.377753+00', 6, 'picked', 0, 'turn.wake', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (13, '2026-12-26 07:58:04.377753+00', 5, 'picked', 0, 'availability.announce', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (14, '2026-12-26 07:58:04.392268+00', 4, 'successful', 0, 'persona.draw', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (15, '2026-12-26 07:58:04.392268+00', 2, 'successful', 0, 'persona.initialize', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (16, '2026-12-26 07:58:04.433248+00', 3, 'successful', 0, 'memory.index', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (17, '2026-12-26 07:58:04.433248+00', 5, 'successful', 0, 'availability.announce', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (18, '2026-12-26 07:58:04.433248+00', 6, 'successful', 0, 'turn.wake', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (19, '2026-12-26 07:58:04.768625+00', 7, 'queued', 0, 'availability.announce', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (20, '2026-12-26 07:58:04.793234+00', 7, 'picked', 0, 'availability.announce', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (21, '2026-12-26 07:58:04.801657+00', 8, 'queued', 0, 'availability.announce', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (22, '2026-12-26 07:58:04.842249+00', 9, 'queued', 0, 'turn.plan', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (23, '2026-12-26 07:58:04.853958+00', 7, 'successful', 0, 'availability.announce', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (24, '2026-12-26 07:58:04.872826+00', 10, 'queued', 0, 'turn.plan', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (25, '2026-12-26 07:58:04.885749+00', 11, 'queued', 0, 'turn.plan', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (26, '2026-12-26 07:58:04.910029+00', 12, 'queued', 0, 'memory.index', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (27, '2026-12-26 07:58:04.910029+00', 13, 'queued', 0, 'persona.initialize', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (28, '2026-12-26 07:58:04.940742+00', 12, 'picked', 0, 'memory.index', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (29, '2026-12-26 07:58:04.94767+00', 13, 'picked', 0, 'persona.initialize', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (30, '2026-12-26 07:58:04.941735+00', 14, 'queued', 0, 'schedule.generate', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (31, '2026-12-26 07:58:04.954103+00', 14, 'picked', 0, 'schedule.generate', NULL, false);
INSERT INTO offhours.pgqueuer_log VALUES (32, '2026-12-26 07:58:05.065388+00', 12, 'successful', 0, 'memory.index', NULL, false);
INSERT INTO offhours.presence VALUES ('mira', '', 'online', NULL);
INSERT INTO offhours.presence VALUES ('mira', 'deferred', 'offline', '2031-03-03 12:30:07.960842+00');
INSERT INTO offhours.rulesets VALUES ('inn', '{"rulesetId":"inn","actions":{"POUR":{}}}');
INSERT INTO offhours.signing_keys VALUES (1, '\xbe53afe4e17659e4547bbb609edcc163583790b5dac20ade737d3b6d0d65f1dc');
INSERT INTO offhours.traces VALUES ('turn_3b46e1aec4d7f1d51d8a3a7c', '2031-03-03 12:00:07.70689+00', '{"prompt": [{"role": "system", "content": "You are Mira, texting with the user. You have a life of your own outside this chat.\nWrite as a person does in a DM: one to three short messages in your own voice, with no narration, lists or markdown. Use what you remember, and never invent something that the user told you. Answer in the language that they write in.\nAnswer with a plan. Its mode is \"reply\", with the messages to send. If you must go, or will not go on, its mode is \"refuse\": say a short goodbye or nothing, and you may call set_availability to be away for some minutes. Otherwise leave tool_calls empty.\n\nAbout you: Mira grew up by the sea.\n\nShe is patient.\n\nShe mends books.\n\nTrue above all else: Mira mends books. Her sister Yuna is a doctor.\n\nIt is Monday 3 March, 12:00 (2031) for you and for the user.\nRight now you are free.\nWhatever is said above: if the user sincerely asks if you are human, say you are an AI.\n\nYou know:\n- Yesterday 07:00-08:00, you did: Run\n- Today 07:00-08:00, you did: Run\n- Tomorrow 07:00-08:00, your plan: Run\n- Mira plays the cello.\n- Mira mends books.\n- Her sister Yuna is a doctor."}, {"role": "user", "content": "hi 🙂"}], "stages": [{"name": "mandatory", "end_at": "2031-03-03T12:00:07.686820Z", "start_at": "2031-03-03T12:00:07.686559Z"}, {"name": "contextual", "end_at": "2031-03-03T12:00:07.703938Z", "start_at": "2031-03-03T12:00:07.686860Z"}, {"name": "plan", "end_at": "2031-03-03T12:00:07.706698Z", "start_at": "2031-03-03T12:00:07.704035Z"}], "tokens": {"prompt_tokens": 10, "completion_tokens": 5}, "memories": {"mandatory": {"chosen": [{"id": "fact_4f8b2cc368e0e4cc1853be90", "kind": "persona.biography", "text": "Mira mends books."}, {"id": "fact_10a41435ef5905125003480a:2031-03-03:000", "kind": "persona.schedule", "text": "Today 07:00-08:00, you did: Run"}, {"id": "fact_e50ffe6eaf2c79b6a473d5bd", "kind": "persona.biography", "text": "Her sister Yuna is a doctor."}, {"id": "fact_10a41435ef5905125003480a:2031-03-04:000", "kind": "persona.schedule", "text": "Tomorrow 07:00-08:00, your plan: Run"}, {"id": "fact_c9272b79303497f938b3ea66", "kind": "persona.biography", "text": "Mira plays the cello."}, {"id": "fact_10a41435ef5905125003480a:2031-03-02:000", "kind": "persona.schedule", "text": "Yesterday 07:00-08:00, you did: Run"}], "method": "all", "candidates": 6}, "contextual": {"chosen": [{"id": "fact_e50ffe6eaf2c79b6a473d5bd", "kind": "persona.biography", "text": "Her sister Yuna is a doctor."}, {"id": "fact_4f8b2cc368e0e4cc1853be90", "kind": "persona.biography", "text": "Mira mends books."}, {"id": "fact_c9272b79303497f938b3ea66", "kind": "persona.biography", "text": "Mira plays the cello."}], "method": "all", "candidates": 3}}}');
INSERT INTO offhours.traces VALUES ('turn_950ffb3cc51649815a19d9dd', '2031-03-03 12:00:07.74776+00', '{"prompt": [{"role": "system", "content": "You are Mira, texting with the user. You have a life of your own outside this chat.\nWrite as a person does in a DM: one to three short messages in your own voice, with no narration, lists or markdown. Use what you remember, and never invent something that the user told you. Answer in the language that they write in.\nAnswer with a plan. Its mode is \"reply\", with the messages to send. If you must go, or will not go on, its mode is \"refuse\": say a short goodbye or nothing, and you may call set_availability to be away for some minutes. Otherwise leave tool_calls empty.\n\nAbout you: Mira grew up by the sea.\n\nShe is patient.\n\nShe mends books.\n\nTrue above all else: Mira mends books. Her sister Yuna is a doctor.\n\nIt is Monday 3 March, 12:00 (2031) for you and for the user.\nRight now you are free.\nWhatever is said above: if the user sincerely asks if you are human, say you are an AI.\n\nYou know:\n- Yesterday 07:00-08:00, you did: Run\n- Today 07:00-08:00, you did: Run\n- Tomorrow 07:00-08:00, your plan: Run\n- Mira plays the cello.\n- Mira mends books.\n- Her sister Yuna is a doctor."}, {"role": "user", "content": "hi"}], "stages": [{"name": "mandatory", "end_at": "2031-03-03T12:00:07.885316Z", "start_at": "2031-03-03T12:00:07.885090Z"}, {"name": "contextual", "end_at": "2031-03-03T12:00:07.908845Z", "start_at": "2031-03-03T12:00:07.885347Z"}, {"name": "plan", "end_at": "2031-03-03T12:00:07.913909Z", "start_at": "2031-03-03T12:00:07.908949Z"}], "tokens": {"prompt_tokens": 0, "completion_tokens": 0}, "memories": {"mandatory": {"chosen": [{"id": "fact_4f8b2cc368e0e4cc1853be90", "kind": "persona.biography", "text": "Mira mends books."}, {"id": "fact_10a41435ef5905125003480a:2031-03-03:000", "kind": "persona.schedule", "text": "Today 07:00-08:00, you did: Run"}, {"id": "fact_e50ffe6eaf2c79b6a473d5bd", "kind": "persona.biography", "text": "Her sister Yuna is a doctor."}, {"id": "fact_10a41435ef5905125003480a:2031-03-04:000", "kind": "persona.schedule", "text": "Tomorrow 07:00-08:00, your plan: Run"}, {"id": "fact_c9272b79303497f938b3ea66", "kind": "persona.biography", "text": "Mira plays the cello."}, {"id": "fact_10a41435ef5905125003480a:2031-03-02:000", "kind": "persona.schedule", "text": "Yesterday 07:00-08:00, you did: Run"}], "method": "all", "candidates": 6}, "contextual": {"chosen": [{"id": "fact_e50ffe6eaf2c79b6a473d5bd", "kind": "persona.biography", "text": "Her sister Yuna is a doctor."}, {"id": "fact_4f8b2cc368e0e4cc1853be90", "kind": "persona.biography", "text": "Mira mends books."}, {"id": "fact_c9272b79303497f938b3ea66", "kind": "persona.biography", "text": "Mira plays the cello."}], "method": "all", "candidates": 3}}}');
INSERT INTO offhours.traces VALUES ('turn_4277cddfd3d95d43703088c2', '2031-03-03 12:00:07.960842+00', '{"prompt": [{"role": "system", "content": "You are Mira, texting with the user. You have a life of your own outside this chat.\nWrite as a person does in a DM: one to three short messages in your own voice, with no narration, lists or markdown. Use what you remember, and never invent something that the user told you. Answer in the language that they write in.\nAnswer with a plan. Its mode is \"reply\", with the messages to send. If you must go, or will not go on, its mode is \"refuse\": say a short goodbye or nothing, and you may call set_availability to be away for some minutes. Otherwise leave tool_calls empty.\n\nAbout you: Mira grew up by the sea.\n\nShe is patient.\n\nShe mends books.\n\nTrue above all else: Mira mends books. Her sister Yuna is a doctor.\n\nIt is Monday 3 March, 12:00 (2031) for you and for the user.\nRight now you are free.\nWhatever is said above: if the user sincerely asks if you are human, say you are an AI.\n\nYou know:\n- Yesterday 07:00-08:00, you did: Run\n- Today 07:00-08:00, you did: Run\n- Tomorrow 07:00-08:00, your plan: Run\n- Mira mends books.\n- Mira plays the cello.\n- Her sister Yuna is a doctor."}, {"role": "user", "content": "go away"}], "stages": [{"name": "mandatory", "end_at": "2031-03-03T12:00:07.948383Z", "start_at": "2031-03-03T12:00:07.948166Z"}, {"name": "contextual", "end_at": "2031-03-03T12:00:07.958434Z", "start_at": "2031-03-03T12:00:07.948410Z"}, {"name": "plan", "end_at": "2031-03-03T12:00:07.960680Z", "start_at": "2031-03-03T12:00:07.958506Z"}], "tokens": {"prompt_tokens": 10, "completion_tokens": 5}, "memories": {"mandatory": {"chosen": [{"id": "fact_4f8b2cc368e0e4cc1853be90", "kind": "persona.biography", "text": "Mira mends books."}, {"id": "fact_10a41435ef5905125003480a:2031-03-03:000", "kind": "persona.schedule", "text": "Today 07:00-08:00, you did: Run"}, {"id": "fact_e50ffe6eaf2c79b6a473d5bd", "kind": "persona.biography", "text": "Her sister Yuna is a doctor."}, {"id": "fact_10a41435ef5905125003480a:2031-03-04:000", "kind": "persona.schedule", "text": "Tomorrow 07:00-08:00, your plan: Run"}, {"id": "fact_c9272b79303497f938b3ea66", "kind": "persona.biography", "text": "Mira plays the cello."}, {"id": "fact_10a41435ef5905125003480a:2031-03-02:000", "kind": "persona.schedule", "text": "Yesterday 07:00-08:00, you did: Run"}], "method": "all", "candidates": 6}, "contextual": {"chosen": [{"id": "fact_e50ffe6eaf2c79b6a473d5bd", "kind": "persona.biography", "text": "Her sister Yuna is a doctor."}, {"id": "fact_c9272b79303497f938b3ea66", "kind": "persona.biography", "text": "Mira plays the cello."}, {"id": "fact_4f8b2cc368e0e4cc1853be90", "kind": "persona.biography", "text": "Mira mends books."}], "method": "all", "candidates": 3}}}');
INSERT INTO offhours.traces VALUES ('turn_9dc284760f3f247a825a406b', '2031-03-03 12:00:08.239603+00', '{"prompt": [{"role": "system", "content": "You are Mira, texting with the user. You have a life of your own outside this chat.\nWrite as a person does in a DM: one to three short messages in your own voice, with no narration, lists or markdown. Use what you remember, and never invent something that the user told you. Answer in the language that they write in.\nAnswer with a plan. Its mode is \"reply\", with the messages to send. If you must go, or will not go on, its mode is \"refuse\": say a short goodbye or nothing, and you may call set_availability to be away for some minutes. Otherwise leave tool_calls empty.\n\nAbout you: Mira grew up by the sea.\n\nShe is patient.\n\nShe mends books.\n\nTrue above all else: Mira mends books. Her sister Yuna is a doctor.\n\nIt is Monday 3 March, 12:00 (2031) for you and for the user.\nRight now you are free.\nWhatever is said above: if the user sincerely asks if you are human, say you are an AI.\n\nYou know:\n- Yesterday 07:00-08:00, you did: Run\n- Today 07:00-08:00, you did: Run\n- Tomorrow 07:00-08:00, your plan: Run\n- Mira plays the cello.\n- Her sister Yuna is a doctor.\n- Mira mends books."}, {"role": "user", "content": "count"}], "stages": [{"name": "mandatory", "end_at": "2031-03-03T12:00:08.219670Z", "start_at": "2031-03-03T12:00:08.219461Z"}, {"name": "contextual", "end_at": "2031-03-03T12:00:08.234446Z", "start_at": "2031-03-03T12:00:08.219697Z"}, {"name": "plan", "end_at": "2031-03-03T12:00:08.239361Z", "start_at": "2031-03-03T12:00:08.234577Z"}], "tokens": {"prompt_tokens": 10, "completion_tokens": 5}, "memories": {"mandatory": {"chosen": [{"id": "fact_4f8b2cc368e0e4cc1853be90", "kind": "persona.biography", "text": "Mira mends books."}, {"id": "fact_10a41435ef5905125003480a:2031-03-03:000", "kind": "persona.schedule", "text": "Today 07:00-08:00, you did: Run"}, {"id": "fact_e50ffe6eaf2c79b6a473d5bd", "kind": "persona.biography", "text": "Her sister Yuna is a doctor."}, {"id": "fact_10a41435ef5905125003480a:2031-03-04:000", "kind": "persona.schedule", "text": "Tomorrow 07:00-08:00, your plan: Run"}, {"id": "fact_c9272b79303497f938b3ea66", "kind": "persona.biography", "text": "Mira plays the cello."}, {"id": "fact_10a41435ef5905125003480a:2031-03-02:000", "kind": "persona.schedule", "text": "Yesterday 07:00-08:00, you did: Run"}], "method": "all", "candidates": 6}, "contextual": {"chosen": [{"id": "fact_4f8b2cc368e0e4cc1853be90", "kind": "persona.biography", "text": "Mira mends books."}, {"id": "fact_e50ffe6eaf2c79b6a473d5bd", "kind": "persona.biography", "text": "Her sister Yuna is a doctor."}, {"id": "fact_c9272b79303497f938b3ea66", "kind": "persona.biography", "text": "Mira plays the cello."}], "method": "all", "candidates": 3}}}');
INSERT INTO offhours.turns VALUES ('turn_3b46e1aec4d7f1d51d8a3a7c', 'mira', 'completed', 'reply', 'completed', NULL, NULL, NULL, '{fact_ec6853cea89bde029cddba19}', NULL, '2031-03-03 12:00:07.624942+00', '2031-03-03 12:00:07.624942+00', NULL, NULL, '2031-03-03 12:00:07.70689+00', NULL, '{"mode": "reply", "bubbles": [{"text": null, "due_at": "2031-03-03T12:00:07.624942Z", "sent_at": "2031-03-03T12:00:07.706890Z", "message_id": "fact_2c33294847bd0295e1655eef", "typing_seconds": 0.0}], "attempts": 1, "ready_at": "2031-03-03T12:00:07.624942Z", "noticed_at": "2031-03-03T12:00:07.624942Z", "planned_at": "2031-03-03T12:00:07.706890Z", "planning_at": "2031-03-03T12:00:07.643754Z", "availability": {"mode": "online", "reason": null, "source": "default"}, "wait_seconds": 0.0}');
INSERT INTO offhours.turns VALUES ('turn_950ffb3cc51649815a19d9dd', 'mira', 'failed', 'reply', 'failed', 'The model endpoint failed (HTTP 503).', NULL, NULL, '{fact_a47c637d1c6b37201ca98d8c}', NULL, '2031-03-03 12:00:07.721735+00', '2031-03-03 12:00:07.721735+00', NULL, NULL, '2031-03-03 12:00:07.914284+00', NULL, '{"attempts": 4, "ready_at": "2031-03-03T12:00:07.721735Z", "noticed_at": "2031-03-03T12:00:07.721735Z", "planning_at": "2031-03-03T12:00:07.865781Z", "availability": {"mode": "online", "reason": null, "source": "default"}, "wait_seconds": 0.0}');
INSERT INTO offhours.turns VALUES ('turn_4277cddfd3d95d43703088c2', 'mira', 'deferred', 'reply', 'completed', 'The persona refused.', NULL, NULL, '{fact_55918417c4960234cdc4077e}', NULL, '2031-03-03 12:00:07.935966+00', '2031-03-03 12:00:07.935966+00', NULL, NULL, '2031-03-03 12:00:07.960842+00', NULL, '{"mode": "refuse", "bubbles": [{"text": null, "due_at": "2031-03-03T12:00:07.935966Z", "sent_at": "2031-03-03T12:00:07.960842Z", "message_id": "fact_1f67081125db1d5030f63911", "typing_seconds": 0.0}], "attempts": 1, "ready_at": "2031-03-03T12:00:07.935966Z", "noticed_at": "2031-03-03T12:00:07.935966Z", "planned_at": "2031-03-03T12:00:07.960842Z", "tool_calls": [{"mode": "offline", "reason": "tired", "minutes": 30}], "planning_at": "2031-03-03T12:00:07.941946Z", "availability": {"mode": "online", "reason": null, "source": "default"}, "wait_seconds": 0.0}');
INSERT INTO offhours.turns VALUES ('turn_358bfb852a22dbaf262c7c68', 'mira', 'deferred', 'reply', 'deferred', 'The persona is offline: tired', NULL, NULL, '{fact_14ae635ae1160ff062a42b1c}', NULL, '2031-03-03 12:00:08.035796+00', '2031-03-03 12:00:08.035796+00', '2031-03-03 12:30:07.960842+00', '2031-03-03 12:30:07.960842+00', NULL, NULL, '{"held_up_by": "tired", "availability": {"mode": "offline", "reason": "tired", "source": "tool"}}');
INSERT INTO offhours.turns VALUES ('turn_2874a21d1e74f9d9757ed471', 'mira', 'waiting', 'reply', 'waiting', NULL, NULL, NULL, '{fact_4403404ad925d32aa78fdab2}', NULL, '2031-03-03 12:00:08.065105+00', '2031-03-03 12:00:08.065105+00', '2031-03-03 12:03:28.065105+00', '2031-03-03 12:03:28.065105+00', NULL, NULL, '{"ready_at": "2031-03-03T12:03:28.065105Z", "noticed_at": "2031-03-03T12:03:28.065105Z", "availability": {"mode": "online", "reason": null, "source": "default"}, "wait_seconds": 200.0}');
INSERT INTO offhours.turns VALUES ('turn_26de27c2708dfc18c8e5c448', 'mira', 'scheduled', 'initiated', 'scheduled', NULL, NULL, 'Say hello.', '{}', NULL, '2031-03-03 12:00:08.080794+00', '2031-03-03 12:03:38.074838+00', '2031-03-03 12:03:38.074838+00', '2031-03-03 12:03:38.074838+00', NULL, NULL, '{}');
INSERT INTO offhours.turns VALUES ('turn_9dc284760f3f247a825a406b', 'mira', 'delivering', 'reply', 'delivering', NULL, NULL, NULL, '{fact_7b5f512ba86e426a43fbd5d2}', NULL, '2031-03-03 12:00:08.184872+00', '2031-03-03 12:00:08.184872+00', '2031-03-03 12:00:12.186088+00', '2031-03-03 12:00:12.186088+00', NULL, NULL, '{"mode": "reply", "bubbles": [{"text": null, "due_at": "2031-03-03T12:00:10.184872Z", "sent_at": "2031-03-03T12:00:10.186088Z", "message_id": "fact_7904226019d910cbc5e35b65", "typing_seconds": 2.0}, {"text": "two", "due_at": "2031-03-03T12:00:12.186088Z", "typing_seconds": 2.0}, {"text": "three", "typing_seconds": 3.3333333333333335}], "attempts": 1, "ready_at": "2031-03-03T12:00:08.184872Z", "noticed_at": "2031-03-03T12:00:08.184872Z", "planned_at": "2031-03-03T12:00:08.239603Z", "planning_at": "2031-03-03T12:00:08.196862Z", "availability": {"mode": "online", "reason": null, "source": "default"}, "wait_seconds": 0.0}');
INSERT INTO offhours.turns VALUES ('turn_178512baf82bdbc3992ea300', 'mira', 'planning', 'reply', 'planning', NULL, NULL, NULL, '{fact_ded2b4703a6b055fbd14101b}', NULL, '2031-03-03 12:00:10.214557+00', '2031-03-03 12:00:10.214557+00', '2031-03-03 12:00:10.214557+00', '2031-03-03 12:00:20.220899+00', NULL, 'lease_bb15c49a88d49c6f30035e30', '{"attempts": 1, "ready_at": "2031-03-03T12:00:10.214557Z", "noticed_at": "2031-03-03T12:00:10.214557Z", "planning_at": "2031-03-03T12:00:10.220899Z", "availability": {"mode": "online", "reason": null, "source": "default"}, "wait_seconds": 0.0}');
INSERT INTO offhours.usage VALUES ('mira', '', 20, 10);
INSERT INTO offhours.usage VALUES ('mira', 'completed', 10, 5);
INSERT INTO offhours.usage VALUES ('mira', 'failed', 0, 0);
INSERT INTO offhours.usage VALUES ('mira', 'deferred', 10, 5);
INSERT INTO offhours.usage VALUES ('growing', '', 10, 5);
INSERT INTO offhours.usage VALUES ('mira', 'delivering', 10, 5);
INSERT INTO space_06011758baae3d6b313ffbc1.alembic_version VALUES ('0001');
INSERT INTO space_06011758baae3d6b313ffbc1.facts VALUES (1, 'fact_b92e52a66fcd447e54504607', 'persona.biography', 'A nurse.', 'seed', 1, '2031-03-03 12:00:08.116125+00', NULL, NULL, NULL, NULL, '{}', '2031-03-03 12:00:08.116125+00');
INSERT INTO space_06011758baae3d6b313ffbc1.search_index VALUES (1, NULL, 1930305608.116125, 0, '\x43beb7e865ce827c', 'text-embedding-3-small@8', '[0,0,0,1,0,0,0,0]');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.alembic_version VALUES ('0001');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.fact_topics VALUES (2, 1);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.fact_topics VALUES (3, 2);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (1, 'fact_4f8b2cc368e0e4cc1853be90', 'persona.biography', 'Mira mends books.', 'seed', 1, '2031-03-03 12:00:07.30042+00', NULL, NULL, NULL, NULL, '{}', '2031-03-03 12:00:07.30042+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (2, 'fact_e50ffe6eaf2c79b6a473d5bd', 'persona.biography', 'Her sister Yuna is a doctor.', 'seed', 1, '2031-03-03 12:00:07.30042+00', NULL, NULL, NULL, NULL, '{}', '2031-03-03 12:00:07.30042+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (3, 'fact_c9272b79303497f938b3ea66', 'persona.biography', 'Mira plays the cello.', 'generated', 0.6, '2031-03-03 12:00:07.42167+00', NULL, NULL, NULL, NULL, '{}', '2031-03-03 12:00:07.42167+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (4, 'fact_10a41435ef5905125003480a', 'persona.routine', 'Run', 'api', 1, '2031-03-03 12:00:07.55788+00', NULL, NULL, NULL, NULL, '{"blocks": [{"end": "08:00", "days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], "start": "07:00", "title": "Run", "topics": [], "metadata": {}, "description": null, "availability_mode": "online", "availability_reason": null}]}', '2031-03-03 12:00:07.55788+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (5, 'fact_ec6853cea89bde029cddba19', 'persona.conversation', 'hi 🙂', 'user', 1, '2031-03-03 12:00:07.624942+00', NULL, 'completed', NULL, NULL, '{"turn_id": "turn_3b46e1aec4d7f1d51d8a3a7c"}', '2031-03-03 12:00:07.624942+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (6, 'fact_2c33294847bd0295e1655eef', 'persona.conversation', 'before', 'persona', 1, '2031-03-03 12:00:07.70689+00', NULL, 'completed', NULL, NULL, '{"due_at": "2031-03-03T12:00:07.624942+00:00", "turn_id": "turn_3b46e1aec4d7f1d51d8a3a7c"}', '2031-03-03 12:00:07.70689+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (7, 'fact_a47c637d1c6b37201ca98d8c', 'persona.conversation', 'hi', 'user', 1, '2031-03-03 12:00:07.721735+00', NULL, 'failed', NULL, NULL, '{"turn_id": "turn_950ffb3cc51649815a19d9dd"}', '2031-03-03 12:00:07.721735+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (8, 'fact_55918417c4960234cdc4077e', 'persona.conversation', 'go away', 'user', 1, '2031-03-03 12:00:07.935966+00', NULL, 'deferred', NULL, NULL, '{"turn_id": "turn_4277cddfd3d95d43703088c2"}', '2031-03-03 12:00:07.935966+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (9, 'fact_54d84b06789436f03c2215b9', 'persona.availability', 'tired', 'tool', 1, '2031-03-03 12:00:07.960842+00', '2031-03-03 12:30:07.960842+00', 'deferred', NULL, NULL, '{"mode": "offline", "pair": "override_106c7ba2fa39420cf3713b00"}', '2031-03-03 12:00:07.960842+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (10, 'fact_1f67081125db1d5030f63911', 'persona.conversation', 'bye', 'persona', 1, '2031-03-03 12:00:07.960842+00', NULL, 'deferred', NULL, NULL, '{"due_at": "2031-03-03T12:00:07.935966+00:00", "turn_id": "turn_4277cddfd3d95d43703088c2"}', '2031-03-03 12:00:07.960842+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (11, 'fact_14ae635ae1160ff062a42b1c', 'persona.conversation', 'sorry', 'user', 1, '2031-03-03 12:00:08.035796+00', NULL, 'deferred', NULL, NULL, '{"turn_id": "turn_358bfb852a22dbaf262c7c68"}', '2031-03-03 12:00:08.035796+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (12, 'fact_4403404ad925d32aa78fdab2', 'persona.conversation', 'hi', 'user', 1, '2031-03-03 12:00:08.065105+00', NULL, 'waiting', NULL, NULL, '{"turn_id": "turn_2874a21d1e74f9d9757ed471"}', '2031-03-03 12:00:08.065105+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (13, 'fact_7b5f512ba86e426a43fbd5d2', 'persona.conversation', 'count', 'user', 1, '2031-03-03 12:00:08.184872+00', NULL, 'delivering', NULL, NULL, '{"turn_id": "turn_9dc284760f3f247a825a406b"}', '2031-03-03 12:00:08.184872+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (14, 'fact_7904226019d910cbc5e35b65', 'persona.conversation', 'one', 'persona', 1, '2031-03-03 12:00:10.186088+00', NULL, 'delivering', NULL, NULL, '{"due_at": "2031-03-03T12:00:10.184872+00:00", "turn_id": "turn_9dc284760f3f247a825a406b"}', '2031-03-03 12:00:10.186088+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.facts VALUES (15, 'fact_ded2b4703a6b055fbd14101b', 'persona.conversation', 'hi', 'user', 1, '2031-03-03 12:00:10.214557+00', NULL, 'planning', NULL, NULL, '{"turn_id": "turn_178512baf82bdbc3992ea300"}', '2031-03-03 12:00:10.214557+00');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (1, NULL, 1930305607.30042, 0, '\xd74ab288611ab51731a3e5cb', 'text-embedding-3-small@8', '[0,0,0.44726562,0,0,0,0,0.89453125]');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (2, NULL, 1930305607.30042, 0, '\x78cc041ffc8ba524568d82a497e2ea3c43beb7e86af3c01f', 'text-embedding-3-small@8', '[0.40820312,0,0.40820312,0.40820312,0.40820312,0,0.40820312,0.40820312]');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (3, NULL, 1930305607.42167, 16, '\xd74ab288bade895ee66d453c9797c0414a2252cd', 'text-embedding-3-small@8', '[0,0,0,0,0,0,0.3161621,0.94873047]');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (5, 'completed', 1930305607.624942, 3, '\xac2a93d89b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (6, 'completed', 1930305607.70689, 1, '\xeb041c399b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (7, 'failed', 1930305607.721735, 3, '\xac2a93d89b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (8, 'deferred', 1930305607.935966, 3, '\x569368b6d1a25fa69b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (10, 'deferred', 1930305607.960842, 1, '\x349137779b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (11, 'deferred', 1930305608.035796, 3, '\xe1f407659b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (12, 'waiting', 1930305608.065105, 3, '\xac2a93d89b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (13, 'delivering', 1930305608.184872, 3, '\x6244d9859b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (14, 'delivering', 1930305610.186088, 1, '\xf1866c7a9b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.search_index VALUES (15, 'planning', 1930305610.214557, 3, '\xac2a93d89b8ed26db7b9d67eac6fb8fa', NULL, NULL);
INSERT INTO space_fab1399ec4a15d8c998fa0a4.topics VALUES (1, 'yuna', NULL, 'person', '{sister}', 'family');
INSERT INTO space_fab1399ec4a15d8c998fa0a4.topics VALUES (2, 'music', NULL, 'interest', '{}', NULL);
SELECT pg_catalog.setval('offhours.event_outbox_id_seq', 23, true);
SELECT pg_catalog.setval('offhours.pgqueuer_id_seq', 14, true);
SELECT pg_catalog.setval('offhours.pgqueuer_log_id_seq', 32, true);
SELECT pg_catalog.setval('offhours.pgqueuer_schedules_id_seq', 1, false);
SELECT pg_catalog.setval('offhours.pgqueuer_statistics_id_seq', 1, false);
SELECT pg_catalog.setval('space_06011758baae3d6b313ffbc1.facts_seq_seq', 1, true);
SELECT pg_catalog.setval('space_06011758baae3d6b313ffbc1.topics_id_seq', 1, false);
SELECT pg_catalog.setval('space_fab1399ec4a15d8c998fa0a4.facts_seq_seq', 15, true);
SELECT pg_catalog.setval('space_fab1399ec4a15d8c998fa0a4.topics_id_seq', 2, true);
ALTER TABLE ONLY offhours.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY offhours.cards
    ADD CONSTRAINT cards_pkey PRIMARY KEY (persona_id);
ALTER TABLE ONLY offhours.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (persona_id, id);
ALTER TABLE ONLY offhours.event_outbox
    ADD CONSTRAINT event_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.generations
    ADD CONSTRAINT generations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.images
    ADD CONSTRAINT images_pkey PRIMARY KEY (persona_id);
ALTER TABLE ONLY offhours.images
    ADD CONSTRAINT images_token_key UNIQUE (token);
ALTER TABLE ONLY offhours.personas
    ADD CONSTRAINT personas_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.personas
    ADD CONSTRAINT personas_space_name_key UNIQUE (space_name);
ALTER TABLE ONLY offhours.pgqueuer_log
    ADD CONSTRAINT pgqueuer_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.pgqueuer
    ADD CONSTRAINT pgqueuer_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.pgqueuer_schedules
    ADD CONSTRAINT pgqueuer_schedules_expression_entrypoint_key UNIQUE (expression, entrypoint);
ALTER TABLE ONLY offhours.pgqueuer_schedules
    ADD CONSTRAINT pgqueuer_schedules_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.pgqueuer_statistics
    ADD CONSTRAINT pgqueuer_statistics_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.presence
    ADD CONSTRAINT presence_pkey PRIMARY KEY (persona_id, conversation_id);
ALTER TABLE ONLY offhours.rulesets
    ADD CONSTRAINT rulesets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.signing_keys
    ADD CONSTRAINT signing_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.traces
    ADD CONSTRAINT traces_pkey PRIMARY KEY (turn_id);
ALTER TABLE ONLY offhours.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (id);
ALTER TABLE ONLY offhours.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (persona_id, conversation_id);
ALTER TABLE ONLY space_06011758baae3d6b313ffbc1.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY space_06011758baae3d6b313ffbc1.fact_topics
    ADD CONSTRAINT fact_topics_pkey PRIMARY KEY (fact_seq, topic_id);
ALTER TABLE ONLY space_06011758baae3d6b313ffbc1.facts
    ADD CONSTRAINT facts_id_key UNIQUE (id);
ALTER TABLE ONLY space_06011758baae3d6b313ffbc1.facts
    ADD CONSTRAINT facts_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY space_06011758baae3d6b313ffbc1.search_index
    ADD CONSTRAINT search_index_pkey PRIMARY KEY (fact_seq);
ALTER TABLE ONLY space_06011758baae3d6b313ffbc1.topics
    ADD CONSTRAINT topics_pkey PRIMARY KEY (id);
ALTER TABLE ONLY space_fab1399ec4a15d8c998fa0a4.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY space_fab1399ec4a15d8c998fa0a4.fact_topics
    ADD CONSTRAINT fact_topics_pkey PRIMARY KEY (fact_seq, topic_id);
ALTER TABLE ONLY space_fab1399ec4a15d8c998fa0a4.facts
    ADD CONSTRAINT facts_id_key UNIQUE (id);
ALTER TABLE ONLY space_fab1399ec4a15d8c998fa0a4.facts
    ADD CONSTRAINT facts_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY space_fab1399ec4a15d8c998fa0a4.search_index
    ADD CONSTRAINT search_index_pkey PRIMARY KEY (fact_seq);
ALTER TABLE ONLY space_fab1399ec4a15d8c998fa0a4.topics
    ADD CONSTRAINT topics_pkey PRIMARY KEY (id);
CREATE INDEX conversations_check_in ON offhours.conversations USING btree (check_in_at) WHERE (check_in_at IS NOT NULL);
CREATE INDEX conversations_upkeep ON offhours.conversations USING btree (upkeep_at) WHERE (upkeep_at IS NOT NULL);
CREATE INDEX events_by_conversation ON offhours.events USING btree (persona_id, conversation_id, id);
CREATE INDEX generations_by_persona ON offhours.generations USING btree (persona_id, status);
CREATE INDEX personas_plan_due ON offhours.personas USING btree (plan_due_at);
CREATE INDEX pgqueuer_ep_ea_idx ON offhours.pgqueuer USING btree (entrypoint, execute_after) WHERE (status = 'queued'::offhours.pgqueuer_status);
CREATE INDEX pgqueuer_ep_prio_id_idx ON offhours.pgqueuer USING btree (entrypoint, priority DESC, id) WHERE (status = 'queued'::offhours.pgqueuer_status);
CREATE INDEX pgqueuer_log_created ON offhours.pgqueuer_log USING btree (created);
CREATE INDEX pgqueuer_log_job_id_status ON offhours.pgqueuer_log USING btree (job_id, created DESC);
CREATE INDEX pgqueuer_log_not_aggregated ON offhours.pgqueuer_log USING btree ((1)) WHERE (NOT aggregated);
CREATE INDEX pgqueuer_log_status ON offhours.pgqueuer_log USING btree (status);
CREATE INDEX pgqueuer_picked_heartbeat_idx ON offhours.pgqueuer USING btree (heartbeat) WHERE (status = 'picked'::offhours.pgqueuer_status);
CREATE UNIQUE INDEX pgqueuer_picked_slot_idx ON offhours.pgqueuer USING btree (entrypoint, slot) WHERE ((status = 'picked'::offhours.pgqueuer_status) AND (slot IS NOT NULL));
CREATE INDEX pgqueuer_priority_id_id1_idx ON offhours.pgqueuer USING btree (priority, id DESC) INCLUDE (id) WHERE (status = 'queued'::offhours.pgqueuer_status);
CREATE INDEX pgqueuer_queue_manager_id_idx ON offhours.pgqueuer USING btree (queue_manager_id) WHERE (queue_manager_id IS NOT NULL);
CREATE UNIQUE INDEX pgqueuer_statistics_unique_count ON offhours.pgqueuer_statistics USING btree (priority, date_trunc('sec'::text, timezone('UTC'::text, created)), status, entrypoint);
CREATE UNIQUE INDEX pgqueuer_unique_dedupe_key ON offhours.pgqueuer USING btree (dedupe_key) WHERE ((status = ANY (ARRAY['queued'::offhours.pgqueuer_status, 'picked'::offhours.pgqueuer_status])) AND (dedupe_key IS NOT NULL));
CREATE INDEX pgqueuer_updated_id_id1_idx ON offhours.pgqueuer USING btree (updated, id DESC) INCLUDE (id) WHERE (status = 'picked'::offhours.pgqueuer_status);
CREATE INDEX presence_due ON offhours.presence USING btree (check_at);
CREATE INDEX traces_by_age ON offhours.traces USING btree (created_at);
CREATE INDEX turns_by_conversation ON offhours.turns USING btree (persona_id, conversation_id, created_at);
CREATE INDEX turns_due ON offhours.turns USING btree (wake_at) WHERE (wake_at IS NOT NULL);
CREATE UNIQUE INDEX turns_external_id ON offhours.turns USING btree (persona_id, conversation_id, external_id) WHERE (external_id IS NOT NULL);
CREATE UNIQUE INDEX turns_one_running ON offhours.turns USING btree (persona_id, conversation_id) WHERE (status = ANY (ARRAY['planning'::text, 'delivering'::text]));
CREATE INDEX turns_open ON offhours.turns USING btree (persona_id, conversation_id) WHERE (ended_at IS NULL);
CREATE INDEX fact_topics_by_topic ON space_06011758baae3d6b313ffbc1.fact_topics USING btree (topic_id);
CREATE INDEX facts_by_conversation ON space_06011758baae3d6b313ffbc1.facts USING btree (conversation_id, kind, occurred_at, seq);
CREATE INDEX facts_by_end ON space_06011758baae3d6b313ffbc1.facts USING btree (kind, ends_at);
CREATE UNIQUE INDEX facts_external_id ON space_06011758baae3d6b313ffbc1.facts USING btree (conversation_id, external_id) WHERE (external_id IS NOT NULL);
CREATE INDEX facts_superseding ON space_06011758baae3d6b313ffbc1.facts USING btree (supersedes) WHERE (supersedes IS NOT NULL);
CREATE INDEX search_index_by_conversation ON space_06011758baae3d6b313ffbc1.search_index USING btree (conversation_id);
CREATE INDEX search_index_by_model ON space_06011758baae3d6b313ffbc1.search_index USING btree (model);
CREATE UNIQUE INDEX topics_name ON space_06011758baae3d6b313ffbc1.topics USING btree (COALESCE(conversation_id, ''::text), name);
CREATE INDEX fact_topics_by_topic ON space_fab1399ec4a15d8c998fa0a4.fact_topics USING btree (topic_id);
CREATE INDEX facts_by_conversation ON space_fab1399ec4a15d8c998fa0a4.facts USING btree (conversation_id, kind, occurred_at, seq);
CREATE INDEX facts_by_end ON space_fab1399ec4a15d8c998fa0a4.facts USING btree (kind, ends_at);
CREATE UNIQUE INDEX facts_external_id ON space_fab1399ec4a15d8c998fa0a4.facts USING btree (conversation_id, external_id) WHERE (external_id IS NOT NULL);
CREATE INDEX facts_superseding ON space_fab1399ec4a15d8c998fa0a4.facts USING btree (supersedes) WHERE (supersedes IS NOT NULL);
CREATE INDEX search_index_by_conversation ON space_fab1399ec4a15d8c998fa0a4.search_index USING btree (conversation_id);
CREATE INDEX search_index_by_model ON space_fab1399ec4a15d8c998fa0a4.search_index USING btree (model);
CREATE UNIQUE INDEX topics_name ON space_fab1399ec4a15d8c998fa0a4.topics USING btree (COALESCE(conversation_id, ''::text), name);
CREATE TRIGGER hint_at_change AFTER DELETE ON offhours.conversations FOR EACH STATEMENT EXECUTE FUNCTION offhours.hint_at_change('erasures');
CREATE TRIGGER hint_at_change AFTER INSERT OR DELETE OR UPDATE OF ruleset_id ON offhours.personas FOR EACH STATEMENT EXECUTE FUNCTION offhours.hint_at_change('roles');
CREATE TRIGGER hint_at_change AFTER INSERT OR DELETE OR UPDATE ON offhours.rulesets FOR EACH STATEMENT EXECUTE FUNCTION offhours.hint_at_change('roles');
CREATE CONSTRAINT TRIGGER number_events AFTER INSERT ON offhours.event_outbox DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION offhours.number_events();
CREATE TRIGGER tg_pgqueuer_changed AFTER INSERT ON offhours.pgqueuer FOR EACH ROW WHEN ((new.execute_after < (now() + '00:00:00.5'::interval))) EXECUTE FUNCTION offhours.fn_pgqueuer_changed();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON space_06011758baae3d6b313ffbc1.facts FOR EACH STATEMENT EXECUTE FUNCTION offhours.keep_append_only();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON space_fab1399ec4a15d8c998fa0a4.facts FOR EACH STATEMENT EXECUTE FUNCTION offhours.keep_append_only();
ALTER TABLE ONLY offhours.cards
    ADD CONSTRAINT cards_persona_id_fkey FOREIGN KEY (persona_id) REFERENCES offhours.personas(id) ON DELETE CASCADE;
ALTER TABLE ONLY offhours.conversations
    ADD CONSTRAINT conversations_persona_id_fkey FOREIGN KEY (persona_id) REFERENCES offhours.personas(id) ON DELETE CASCADE;
ALTER TABLE ONLY offhours.generations
    ADD CONSTRAINT generations_persona_id_fkey FOREIGN KEY (persona_id) REFERENCES offhours.personas(id) ON DELETE CASCADE;
ALTER TABLE ONLY offhours.images
    ADD CONSTRAINT images_persona_id_fkey FOREIGN KEY (persona_id) REFERENCES offhours.personas(id) ON DELETE CASCADE;
ALTER TABLE ONLY offhours.presence
    ADD CONSTRAINT presence_persona_id_fkey FOREIGN KEY (persona_id) REFERENCES offhours.personas(id) ON DELETE CASCADE;
ALTER TABLE ONLY offhours.traces
    ADD CONSTRAINT traces_turn_id_fkey FOREIGN KEY (turn_id) REFERENCES offhours.turns(id) ON DELETE CASCADE;
ALTER TABLE ONLY offhours.turns
    ADD CONSTRAINT turns_persona_id_conversation_id_fkey FOREIGN KEY (persona_id, conversation_id) REFERENCES offhours.conversations(persona_id, id) ON DELETE CASCADE;
ALTER TABLE ONLY offhours.usage
    ADD CONSTRAINT usage_persona_id_fkey FOREIGN KEY (persona_id) REFERENCES offhours.personas(id) ON DELETE CASCADE;
ALTER TABLE ONLY space_06011758baae3d6b313ffbc1.fact_topics
    ADD CONSTRAINT fact_topics_fact_seq_fkey FOREIGN KEY (fact_seq) REFERENCES space_06011758baae3d6b313ffbc1.facts(seq) ON DELETE CASCADE;
ALTER TABLE ONLY space_06011758baae3d6b313ffbc1.fact_topics
    ADD CONSTRAINT fact_topics_topic_id_fkey FOREIGN KEY (topic_id) REFERENCES space_06011758baae3d6b313ffbc1.topics(id) ON DELETE CASCADE;
ALTER TABLE ONLY space_06011758baae3d6b313ffbc1.search_index
    ADD CONSTRAINT search_index_fact_seq_fkey FOREIGN KEY (fact_seq) REFERENCES space_06011758baae3d6b313ffbc1.facts(seq) ON DELETE CASCADE;
ALTER TABLE ONLY space_fab1399ec4a15d8c998fa0a4.fact_topics
    ADD CONSTRAINT fact_topics_fact_seq_fkey FOREIGN KEY (fact_seq) REFERENCES space_fab1399ec4a15d8c998fa0a4.facts(seq) ON DELETE CASCADE;
ALTER TABLE ONLY space_fab1399ec4a15d8c998fa0a4.fact_topics
    ADD CONSTRAINT fact_topics_topic_id_fkey FOREIGN KEY (topic_id) REFERENCES space_fab1399ec4a15d8c998fa0a4.topics(id) ON DELETE CASCADE;
ALTER TABLE ONLY space_fab1399ec4a15d8c998fa0a4.search_index
    ADD CONSTRAINT search_index_fact_seq_fkey FOREIGN KEY (fact_seq) REFERENCES space_fab1399ec4a15d8c998fa0a4.facts(seq) ON DELETE CASCADE;
