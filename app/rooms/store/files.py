"""A room's files, uploaded or a persona's. Each is sent with one message, and goes with it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import (
    Column,
    ForeignKey,
    Index,
    LargeBinary,
    Table,
    Text,
    bindparam,
    or_,
    select,
    text,
)

from app.conversations.media.uploads import Upload
from app.db.tables import Timestamp, delete_unheld, shared_metadata
from app.db.transaction import Transaction
from app.kit.errors import InvalidError, NotFoundError
from app.registry.rooms import rooms
from app.rooms.schemas import RoomMessage
from app.runtime import Runtime

_UNSENT_IS_KEPT = timedelta(days=1)

room_files = Table(
    "room_files",
    shared_metadata,
    Column("room_id", ForeignKey(rooms.c.id, ondelete="CASCADE"), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("person_id", Text),
    Column("message_id", Text),
    Column("kind", Text, nullable=False),
    Column("media_type", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Index("room_files_unsent", "created_at", postgresql_where=text("message_id IS NULL")),
)
_ONE = (room_files.c.room_id == bindparam("room"), room_files.c.id == bindparam("key"))
_KEEP = room_files.insert()
_HAND_OVER, _DROP = room_files.update().where(*_ONE), room_files.delete().where(*_ONE)


def keep_later(
    transaction: Transaction, room_id: str, file_id: str, file: Upload, now: datetime
) -> None:
    """A persona's, until its bubble is sent."""
    row = {"room_id": room_id, "id": file_id, "created_at": now}
    transaction.write_later(_KEEP, row | file._asdict())


def settle_later(
    transaction: Transaction, room_id: str, file_id: str, message_id: str | None
) -> None:
    key = {"room": room_id, "key": file_id}
    if message_id:
        transaction.write_later(_HAND_OVER, key | {"message_id": message_id})
    else:
        transaction.write_later(_DROP, key)


async def read(transaction: Transaction, room_id: str, file_id: str) -> Upload:
    query = select(*room_files.c[Upload._fields]).filter_by(room_id=room_id, id=file_id)
    if (row := await transaction.first(query)) is None:
        raise NotFoundError("attachment_not_found", f"This room has no file {file_id!r}.")
    return Upload(*row)


async def attach(transaction: Transaction, room_id: str, message: RoomMessage) -> None:
    owner, holder = room_files.c.person_id, room_files.c.message_id
    for place, one in enumerate(message.attachments):
        if one.id is None:
            continue
        taking = (
            room_files.update()
            .filter_by(room_id=room_id, id=one.id)
            .where(or_(owner.is_(None), owner == message.person_id))
            .where(or_(holder.is_(None), holder == message.id))
            .values(person_id=message.person_id, message_id=message.id)
        )
        if (kind := await transaction.scalar(taking.returning(room_files.c.kind))) is None:
            fault = f"attachments.{place}: this room has no unsent file {one.id!r}. Upload it."
            raise InvalidError("attachment_not_found", fault)
        if kind != one.kind:
            fault = f"attachments.{place}: the file's `kind` is {kind}."
            raise InvalidError("invalid_request", fault)


async def erase_those_of(
    transaction: Transaction, room_id: str, messages: Sequence[RoomMessage]
) -> None:
    if ids := [one.id for message in messages for one in message.attachments if one.id]:
        theirs = room_files.delete().filter_by(room_id=room_id).where(room_files.c.id.in_(ids))
        await transaction.execute(theirs)


async def prune_unsent(runtime: Runtime) -> None:
    is_old = room_files.c.created_at < runtime.clocks.wall.now() - _UNSENT_IS_KEPT
    await runtime.database.rows(
        delete_unheld(room_files, room_files.c.message_id.is_(None), is_old)
    )
