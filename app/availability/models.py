from sqlalchemy import BigInteger, Column, ForeignKey, Index, Table, Text

from app.db.tables import Timestamp, shared_metadata
from app.registry.models import personas

# What was last announced, and when to look again. The persona's own row has the conversation id
# ""; a conversation has a row only while a tool override sets it apart.
presence = Table(
    "presence",
    shared_metadata,
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), primary_key=True),
    Column("conversation_id", Text, primary_key=True),
    Column("mode", Text, nullable=False),
    Column("check_at", Timestamp),
    # How many changes the persona had announced to everyone when the row was written.
    Column("announcements", BigInteger, nullable=False),
    Index("presence_due", "check_at"),
)
