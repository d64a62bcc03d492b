"""The job queue."""

from pathlib import Path

from alembic import op
from sqlalchemy.util import await_

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    # SQLAlchemy prepares what it runs, which allows only one statement at a time.
    driver = op.get_bind().connection.driver_connection
    await_(driver.execute(Path(__file__).with_suffix(".sql").read_text()))

    # Workers poll every second, so only a job due sooner than that is worth a NOTIFY, which
    # takes a cluster-wide lock and sends every worker to the table.
    op.execute("DROP TRIGGER tg_pgqueuer_changed ON offhours.pgqueuer")
    op.execute("""
        CREATE TRIGGER tg_pgqueuer_changed AFTER INSERT ON offhours.pgqueuer
        FOR EACH ROW WHEN (NEW.execute_after < now() + interval '0.5 seconds')
        EXECUTE FUNCTION offhours.fn_pgqueuer_changed()
    """)
