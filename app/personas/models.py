from sqlalchemy import BigInteger, Column, ForeignKey, Identity, LargeBinary, Table, Text

from app.db.tables import Timestamp, shared_metadata
from app.registry.models import personas

images = Table(
    "images",
    shared_metadata,
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), primary_key=True),
    Column("token", Text, nullable=False, unique=True),
    Column("media_type", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

album = Table(
    "album",
    shared_metadata,
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("seq", BigInteger, Identity(), nullable=False),
    Column("description", Text, nullable=False),
    Column("media_type", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    implicit_returning=False,
)

cards = Table(
    "cards",
    shared_metadata,
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), primary_key=True),
    # JSON as text, which keeps the order of its keys for export.
    Column("document", Text, nullable=False),
)
