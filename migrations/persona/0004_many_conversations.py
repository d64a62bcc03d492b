"""Indexes for a persona that has a great many conversations."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute("CREATE INDEX topics_by_conversation ON topics (conversation_id)")
    op.execute("""
        CREATE INDEX facts_about_her ON facts (conversation_id)
        WHERE metadata @> '{"about": "persona"}' OR kind = 'persona.relationship.summary'
    """)
