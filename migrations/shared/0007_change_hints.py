"""Tell every replica when an NPC's rules change, or a conversation is erased."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute("""
        CREATE FUNCTION offhours.hint_at_change() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM pg_notify('offhours_events', TG_ARGV[0]);
            RETURN NULL;
        END $$
    """)
    for table, changes, subject in (
        ("rulesets", "INSERT OR UPDATE OR DELETE", "roles"),
        ("personas", "INSERT OR UPDATE OF ruleset_id OR DELETE", "roles"),
        ("conversations", "DELETE", "erasures"),
    ):
        op.execute(f"""
            CREATE TRIGGER hint_at_change AFTER {changes} ON offhours.{table}
            FOR EACH STATEMENT EXECUTE FUNCTION offhours.hint_at_change('{subject}')
        """)
