"""Rulesets and the signing key."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("ALTER TABLE offhours.personas ADD ruleset_id text")
    op.execute("CREATE TABLE offhours.rulesets (id text PRIMARY KEY, document text NOT NULL)")
    op.execute("CREATE TABLE offhours.signing_keys (id integer PRIMARY KEY, secret bytea NOT NULL)")
