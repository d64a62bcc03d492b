"""What lets a turn take fewer round trips."""

from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    _run_in_a_space()
    _check_an_assumption()
    _let_one_commit_wait_for_the_counter()


def _run_in_a_space() -> None:
    op.execute("""
        CREATE FUNCTION offhours.run_in(space text, query text)
        RETURNS SETOF record LANGUAGE plpgsql AS $$
        DECLARE
            usual text := current_setting('search_path');
            path text := set_config('search_path', quote_ident(space) || ',' || usual, true);
        BEGIN
            RETURN QUERY EXECUTE query;
            path := set_config('search_path', usual, true);
        END $$
    """)


def _check_an_assumption() -> None:
    op.execute("""
        CREATE FUNCTION offhours.start_over_if(is_found boolean)
        RETURNS void LANGUAGE plpgsql AS $$
        BEGIN
            IF is_found THEN
                RAISE serialization_failure
                    USING MESSAGE = 'the conversation has changed; Offhours will read it again';
            END IF;
        END $$
    """)


def _let_one_commit_wait_for_the_counter() -> None:
    """Waiting costs it no more time than the backlog would, and saves it a second commit."""
    op.execute("""
        CREATE OR REPLACE FUNCTION offhours.number_events() RETURNS trigger
        LANGUAGE plpgsql SET search_path = pg_catalog AS $$
        BEGIN
            DELETE FROM offhours.event_outbox WHERE id = NEW.id;
            IF current_setting('citus.version', true) IS NULL AND (
                pg_try_advisory_xact_lock(hashtext('offhours.events'))
                OR pg_try_advisory_xact_lock(hashtext('offhours.events.next'))
            ) THEN
                PERFORM pg_advisory_xact_lock(hashtext('offhours.events'));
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
