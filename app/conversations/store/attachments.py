"""Files, uploaded or hers. Each is in one conversation, and lasts while a message holds it."""

from collections.abc import Sequence
from datetime import timedelta
from hashlib import blake2b

from sqlalchemy import ColumnElement, and_, bindparam, func, literal_column, select
from sqlalchemy.dialects.postgresql import insert

from app.conversations.media.uploads import Upload
from app.conversations.message_schemas import AttachmentCreate
from app.conversations.models import attachments
from app.db.tables import delete_unheld
from app.kit.errors import InvalidError, NotFoundError
from app.registry.spaces import Space
from app.runtime import Runtime

_UNSENT_IS_KEPT = timedelta(days=1)
_IS_UNSENT = func.cardinality(attachments.c.message_ids) == literal_column("0")
_NEW = insert(attachments)
_KEEP = _NEW.on_conflict_do_update(
    index_elements=attachments.primary_key, set_={"created_at": _NEW.excluded.created_at}
)


_ONE = (
    attachments.c.persona_id == bindparam("persona"),
    attachments.c.conversation_id == bindparam("owner"),
    attachments.c.id == bindparam("key"),
)
_HAND_OVER, _DROP = attachments.update().where(*_ONE), attachments.delete().where(*_ONE)


def name_for(persona_id: str, conversation_id: str, content: bytes) -> str:
    """Blocks. The same file gets the same id, so an upload can be repeated."""
    digest = blake2b(f"{persona_id}/{conversation_id}/".encode(), digest_size=12)
    digest.update(content)
    return f"file_{digest.hexdigest()}"


async def keep(
    space: Space, scope: str, file_id: str, upload: Upload, message_ids: Sequence[str] = ()
) -> None:
    await space.transaction.execute(_KEEP, _row(space, scope, file_id, upload, message_ids))


def keep_later(space: Space, scope: str, file_id: str, file: Upload) -> None:
    """One of hers, until its bubble is sent."""
    space.transaction.write_later(_KEEP, _row(space, scope, file_id, file, []))


def settle_later(space: Space, scope: str, file_id: str, message_id: str | None) -> None:
    key = {"persona": space.persona.id, "owner": scope, "key": file_id}
    if message_id:
        space.transaction.write_later(_HAND_OVER, key | {"message_ids": [message_id]})
    else:
        space.transaction.write_later(_DROP, key)


async def read(space: Space, scope: str, file_id: str) -> Upload:
    query = select(*attachments.c[Upload._fields]).where(_ours(space, scope, [file_id]))
    if (row := await space.transaction.first(query)) is None:
        raise NotFoundError("attachment_not_found", f"This conversation has no file {file_id!r}.")
    return Upload(*row)


async def attach(
    space: Space, scope: str, message_id: str, given: Sequence[AttachmentCreate]
) -> None:
    if not (ids := [one.id for one in given if one.id]):
        return
    holders = func.array_append(attachments.c.message_ids, message_id)
    statement = attachments.update().where(_ours(space, scope, ids)).values(message_ids=holders)
    rows = await space.transaction.rows(statement.returning(attachments.c.id, attachments.c.kind))
    kinds = {row.id: row.kind for row in rows}
    for place, one in enumerate(given):
        if one.id and one.id not in kinds:
            message = f"attachments.{place}: this conversation has no file {one.id!r}. Upload it."
            raise InvalidError("attachment_not_found", message)
        if one.id and kinds[one.id] != one.kind:
            message = f"attachments.{place}: the file's `kind` is {kinds[one.id]}."
            raise InvalidError("invalid_request", message)


async def detach(space: Space, scope: str, message_id: str, ids: Sequence[str]) -> None:
    if not ids:
        return
    holders = func.array_remove(attachments.c.message_ids, message_id)
    ours = _ours(space, scope, ids)
    await space.transaction.execute(attachments.update().where(ours).values(message_ids=holders))
    await space.transaction.execute(attachments.delete().where(ours, _IS_UNSENT))


async def prune_unsent(runtime: Runtime) -> None:
    is_old = attachments.c.created_at < runtime.clocks.wall.now() - _UNSENT_IS_KEPT
    await runtime.database.rows(delete_unheld(attachments, _IS_UNSENT, is_old))


def _row(
    space: Space, scope: str, file_id: str, file: Upload, message_ids: Sequence[str]
) -> dict[str, object]:
    key = {"persona_id": space.persona.id, "conversation_id": scope, "id": file_id}
    more = {"message_ids": message_ids, "created_at": space.runtime.clocks.wall.now()}
    return key | file._asdict() | more


def _ours(space: Space, scope: str, ids: Sequence[str]) -> ColumnElement[bool]:
    return and_(
        attachments.c.persona_id == space.persona.id,
        attachments.c.conversation_id == scope,
        attachments.c.id.in_(ids),
    )
