from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import Column, ForeignKey, ForeignKeyConstraint, Index, Integer, Table, Text

from app.conversations.message_schemas import Role
from app.conversations.models import conversations
from app.db.tables import columns_of, shared_metadata
from app.imports.schemas import DateOrder, Format
from app.kit.ids import new_id

ID_PREFIX = "import:"


class Pending(NamedTuple):
    """A message of an export that has yet to be stored."""

    external_id: str
    role: Role
    text: str
    sent_at: datetime
    number: int
    """Among those with its role and text in its minute, from 1."""
    has_id: bool
    """Its app gave it one."""


@dataclass(kw_only=True)
class Import:
    id: str = field(default_factory=partial(new_id, "import"))
    persona_id: str
    conversation_id: str
    created_at: datetime
    """In wall time."""
    format: Format
    timezone: str
    date_order: DateOrder | None
    learn: bool
    first_sent_at: datetime
    last_sent_at: datetime
    warnings: list[str]
    left_out: int
    total: int
    imported: int = 0
    skipped: int = 0

    @property
    def is_completed(self) -> bool:
        return self.imported + self.skipped == self.total


imports = Table(
    "imports",
    shared_metadata,
    *columns_of(Import, Column("id", Text, primary_key=True)),
    # It is checked at the commit, so the conversation is not locked while the batches are written.
    ForeignKeyConstraint(
        ("persona_id", "conversation_id"),
        list(conversations.primary_key),
        ondelete="CASCADE",
        deferrable=True,
        initially="DEFERRED",
    ),
    Index("imports_by_conversation", "persona_id", "conversation_id"),
)

import_batches = Table(
    "import_batches",
    shared_metadata,
    Column("import_id", ForeignKey(imports.c.id, ondelete="CASCADE"), primary_key=True),
    Column("start", Integer, primary_key=True),
    Column("messages", Text, nullable=False),
)
"""`start` counts the messages before the batch, and `messages` is a JSON list of `Pending`."""
