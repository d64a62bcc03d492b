"""A room's own record of its messages. Each persona's seat has a copy."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from pydantic import BaseModel
from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Identity,
    Index,
    Table,
    Text,
    any_,
    bindparam,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from app.conversations.message_schemas import Notice
from app.conversations.store.message import Message
from app.db.database import Query
from app.db.tables import shared_metadata
from app.db.transaction import Transaction
from app.kit.errors import GoneError, NotFoundError
from app.registry.rooms import rooms
from app.rooms.schemas import RoomMessage

# A deleted message keeps its row, with no entry, so that a late retry cannot revive it.
room_messages = Table(
    "room_messages",
    shared_metadata,
    Column("room_id", ForeignKey(rooms.c.id, ondelete="CASCADE"), primary_key=True),
    Column("seq", BigInteger, Identity(), primary_key=True),
    Column("id", Text, nullable=False),
    Column("person_id", Text),
    Column("external_id", Text),
    Column("entry", JSONB),
    Index("room_messages_id", "room_id", "id", unique=True),
    Index(
        "room_messages_external_id",
        *("room_id", "external_id"),
        unique=True,
        postgresql_where=text("external_id IS NOT NULL"),
    ),
    Index(
        "room_messages_by_person",
        *("person_id", "room_id", "seq"),
        postgresql_where=text("person_id IS NOT NULL"),
    ),
    implicit_returning=False,
)

OF_ROOM = room_messages.c.room_id == bindparam("room")
STANDING = select(*room_messages.c["seq", "entry"]).where(
    OF_ROOM, room_messages.c.entry.is_not(None)
)
_BY_IDS = STANDING.where(room_messages.c.id == any_(bindparam("ids"))).order_by("seq")
_BY_EXTERNAL_ID = select(room_messages.c.entry).where(
    OF_ROOM, room_messages.c.external_id == bindparam("key")
)
_INSERT = room_messages.insert().inline()
_UPDATE = room_messages.update().where(OF_ROOM, room_messages.c.id == bindparam("key"))


class Entry(BaseModel):
    message: RoomMessage
    speaker: str
    """What a prompt calls its author."""
    notices: list[Notice] = []

    @property
    def id(self) -> str:
        return self.message.id

    @property
    def words(self) -> str:
        """Its text, with what its voice notes say."""
        spoken = (one.description for one in self.message.attachments if one.kind == "audio")
        return "\n".join(filter(None, [self.message.text, *spoken]))

    def copy_for(
        self, seat_id: str, *, notices: Sequence[Notice] = (), skip_learning: bool = False
    ) -> Message:
        """For a persona who did not write it. It has the same id."""
        said = self.message
        copy = Message.new(
            *(seat_id, "user", said.text, said.sent_at),
            notices=notices,
            skip_learning=skip_learning,
            reply_to=said.reply_to,
            attachments=said.attachments,
        )
        author = {"speaker": self.speaker, "person_id": said.person_id}
        return replace(copy, id=said.id, metadata=copy.metadata | author)


def add(transaction: Transaction, room_id: str, entry: Entry) -> None:
    person_id, external_id = entry.message.person_id, entry.message.external_id
    row = {"room_id": room_id, "id": entry.id, "person_id": person_id, "entry": _stored(entry)}
    key = external_id and _digest(str(person_id), external_id)
    transaction.write_later(_INSERT, row | {"external_id": key})


async def rewrite(transaction: Transaction, room_id: str, id_: str, entry: Entry | None) -> None:
    """None deletes it."""
    given = {"room": room_id, "key": id_, "entry": entry and _stored(entry)}
    await transaction.execute(_UPDATE, given)


async def by_ids(transaction: Transaction, room_id: str, ids: Sequence[str]) -> list[Entry]:
    """Oldest first."""
    return await read(transaction, _BY_IDS, room=room_id, ids=ids) if ids else []


async def get(transaction: Transaction, room_id: str, message_id: str) -> Entry:
    if not (found := await by_ids(transaction, room_id, [message_id])):
        raise NotFoundError("message_not_found", f"This room has no message {message_id!r}.")
    return found[0]


async def by_external_id(
    transaction: Transaction, room_id: str, person_id: str, external_id: str
) -> Entry | None:
    key = {"room": room_id, "key": _digest(person_id, external_id)}
    if (row := await transaction.first(_BY_EXTERNAL_ID, key)) and row.entry is None:
        raise GoneError("message_deleted", "This message was sent, and has since been deleted.")
    return Entry.model_validate(row.entry) if row else None


async def page(
    transaction: Transaction, room_id: str, after: int | None, limit: int, *, descending: bool
) -> list[tuple[int, Entry]]:
    seq = room_messages.c.seq
    query = STANDING.order_by(seq.desc() if descending else seq).limit(limit)
    if after is not None:
        query = query.where(seq < after if descending else seq > after)
    rows = await transaction.rows(query, {"room": room_id})
    return [(row.seq, Entry.model_validate(row.entry)) for row in rows]


async def read(transaction: Transaction, query: Query, **parameters: Any) -> list[Entry]:
    return [Entry.model_validate(row.entry) for row in await transaction.rows(query, parameters)]


def _stored(entry: Entry) -> dict[str, Any]:
    return entry.model_dump(mode="json", exclude_defaults=True)


def _digest(person_id: str, external_id: str) -> str:
    """Each person has their own external ids."""
    return blake2b(f"{person_id}/{external_id}".encode(), digest_size=16).hexdigest()
