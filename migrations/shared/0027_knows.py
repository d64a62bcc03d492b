"""The other personas that a persona knows."""

from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.execute("ALTER TABLE offhours.personas ADD knows jsonb NOT NULL DEFAULT '[]'")
    op.execute("CREATE INDEX personas_knows ON offhours.personas USING gin (knows)")
