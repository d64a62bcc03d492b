from sqlalchemy import BigInteger, Column, Index, Table, Text, text
from sqlalchemy.dialects.postgresql import JSONB

from app.db.tables import Timestamp, shared_metadata

events = Table(
    "events",
    shared_metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("type", Text, nullable=False),
    Column("persona_id", Text, nullable=False),
    Column("conversation_id", Text),
    Column("at", Timestamp, nullable=False),
    Column("data", JSONB, nullable=False),
    Index("events_by_conversation", "persona_id", "conversation_id", "id"),
    Index(
        "events_by_room",
        "conversation_id",
        "id",
        postgresql_where=text("conversation_id LIKE '#%'"),
    ),
)

event_counter = Table(
    "event_counter",
    shared_metadata,
    Column("last_id", BigInteger, nullable=False),
    Column("pruned_id", BigInteger, nullable=False),
)

# At commit, a trigger numbers each batch and moves it into `events`.
event_outbox = Table(
    "event_outbox",
    shared_metadata,
    Column("id", BigInteger, primary_key=True),
    Column("batch", JSONB, nullable=False),
    Column("name", Text, nullable=False),
    implicit_returning=False,
)

# A batch waits here if the counter was busy at its commit.
event_backlog = event_outbox.to_metadata(shared_metadata, name="event_backlog")
