"""Commits that do not queue for the event counter, and that span Citus's nodes as one."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE offhours.event_backlog (
            id bigserial PRIMARY KEY, batch jsonb NOT NULL, name text NOT NULL
        )
    """)
    _number_now_or_later()
    _wait_for_the_backlog()
    # Citus allows no subquery in an upsert.
    op.execute("""
        CREATE FUNCTION offhours.sorted_union(a text[], b text[]) RETURNS text[] LANGUAGE sql
        IMMUTABLE AS $$ SELECT ARRAY(SELECT DISTINCT unnest(a || b) ORDER BY 1) $$
    """)
    # Citus commits in two phases only once it has seen a write to a table of its own here.
    op.execute("CREATE TABLE offhours.two_phases (id integer PRIMARY KEY)")
    op.execute("""
        CREATE FUNCTION offhours.ask_for_two_phases() RETURNS void LANGUAGE plpgsql AS $$
        BEGIN
            IF pg_current_xact_id_if_assigned() IS NOT NULL THEN
                DELETE FROM offhours.two_phases;
            END IF;
        END $$
    """)


def _number_now_or_later() -> None:
    op.execute("""
        CREATE FUNCTION offhours.log_batch(batch jsonb, name text) RETURNS void
        LANGUAGE plpgsql AS $$
        DECLARE
            size bigint := jsonb_array_length(batch);
            newest bigint;
        BEGIN
            UPDATE offhours.event_counter SET last_id = last_id + size
                RETURNING last_id INTO newest;
            INSERT INTO offhours.events (id, type, persona_id, conversation_id, at, data)
                SELECT newest - size + place, event->>'type', event->>'persona_id',
                       event->>'conversation_id', (event->>'at')::timestamptz, event->'data'
                FROM jsonb_array_elements(batch) WITH ORDINALITY AS given (event, place);
            PERFORM pg_notify('offhours_events', (newest - size + 1) || ' ' || name);
        END $$
    """)
    # The table is nearly always empty, but a scan would read all that has yet to be vacuumed.
    op.execute("""
        CREATE FUNCTION offhours.log_backlog() RETURNS void
        LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
        DECLARE
            waiting record;
        BEGIN
            FOR waiting IN SELECT * FROM offhours.event_backlog ORDER BY id LOOP
                -- Its writer keeps this lock until Citus's workers have committed too.
                PERFORM pg_advisory_xact_lock_shared(
                    hashtext('offhours.batch'), hashtext(waiting.name));
                DELETE FROM offhours.event_backlog WHERE id = waiting.id;
                PERFORM offhours.log_batch(waiting.batch, waiting.name);
            END LOOP;
        END $$
    """)
    op.execute("""
        CREATE OR REPLACE FUNCTION offhours.number_events() RETURNS trigger
        LANGUAGE plpgsql SET search_path = pg_catalog AS $$
        BEGIN
            DELETE FROM offhours.event_outbox WHERE id = NEW.id;
            IF current_setting('citus.version', true) IS NULL
                AND pg_try_advisory_xact_lock(hashtext('offhours.events')) THEN
                PERFORM offhours.log_backlog();
                PERFORM offhours.log_batch(NEW.batch, NEW.name);
            ELSE
                PERFORM pg_advisory_xact_lock(hashtext('offhours.batch'), hashtext(NEW.name));
                INSERT INTO offhours.event_backlog (batch, name) VALUES (NEW.batch, NEW.name);
                RAISE INFO 'offhours: not finished';
            END IF;
            RETURN NULL;
        END $$
    """)
    # Most callers find that the one ahead has done it for them, and so have nothing to flush.
    op.execute("""
        CREATE FUNCTION offhours.number_backlog(own text) RETURNS void LANGUAGE plpgsql
        SET search_path = pg_catalog SET enable_seqscan = off SET enable_bitmapscan = off AS $$
        BEGIN
            PERFORM pg_advisory_xact_lock(hashtext('offhours.events'));
            PERFORM FROM offhours.event_backlog WHERE name = own OR own IS NULL ORDER BY id LIMIT 1;
            IF FOUND THEN
                PERFORM offhours.log_backlog();
            END IF;
        END $$
    """)


def _wait_for_the_backlog() -> None:
    op.execute("""
        CREATE FUNCTION offhours.wait_for_backlog() RETURNS void LANGUAGE plpgsql AS $$
        DECLARE
            newest bigint := (SELECT max(id) FROM offhours.event_backlog);
        BEGIN
            WHILE (SELECT min(id) FROM offhours.event_backlog) <= newest LOOP
                PERFORM pg_sleep(0.005);
            END LOOP;
        END $$
    """)
