"""What lets one statement read a persona's space, and check what its transaction assumed."""

from alembic import op

revision = "0025"
down_revision = "0023"


def upgrade() -> None:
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
