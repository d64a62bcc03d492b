"""Reading a conversation's messages."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any

from sqlalchemy import BigInteger, any_, bindparam, func, or_, select, tuple_

from app.conversations.models import Conversation
from app.conversations.plan import Position
from app.conversations.store.message import Message
from app.db.database import Query
from app.db.tables import Timestamp
from app.kit.errors import NotFoundError
from app.memory.models import Kind, facts
from app.memory.scope import (
    READABLE,
    READER,
    Scope,
    conversation_facts,
    current_facts,
    visible_facts,
)
from app.registry.spaces import Space
from app.schedules.service import FAR_PAST

_MESSAGES = conversation_facts().where(facts.c.kind == Kind.MESSAGE)
_OLDEST_FIRST = _MESSAGES.order_by(facts.c.occurred_at, facts.c.seq)
_NEWEST_FIRST = _MESSAGES.order_by(facts.c.occurred_at.desc(), facts.c.seq.desc())
CLOCKS_MAY_DIFFER = timedelta(minutes=5)
_SINCE = _NEWEST_FIRST.where(
    tuple_(facts.c.occurred_at, facts.c.seq)
    >= tuple_(bindparam("at", type_=Timestamp), bindparam("seq", type_=BigInteger)),
    facts.c.occurred_at <= bindparam("until"),
).limit(bindparam("limit"))
_ELSEWHERE = (
    current_facts()
    .where(facts.c.conversation_id == READABLE, facts.c.conversation_id != READER)
    .where(facts.c.kind == Kind.MESSAGE, ~facts.c.metadata.contains({"is_refused": True}))
    .where(facts.c.occurred_at.between(bindparam("since"), bindparam("until")))
    .order_by(facts.c.occurred_at.desc(), facts.c.seq.desc())
    .limit(bindparam("limit"))
)
_BY_IDS = _OLDEST_FIRST.where(facts.c.id == any_(bindparam("ids")))
_BY_EXTERNAL_IDS = visible_facts().where(facts.c.external_id == any_(bindparam("ids")))
_DELETED = "offhours:deleted:"
_DELETED_SINCE = (
    visible_facts()
    .where(facts.c.external_id.like(f"{_DELETED}%"), facts.c.occurred_at >= bindparam("at"))
    .limit(1)
)
_TO_LEARN_FROM = (
    _MESSAGES.where(~facts.c.metadata.has_key("skip_learning"))
    .where(~facts.c.metadata.contains({"is_refused": True}))
    .where(~facts.c.metadata.contains({"is_overruled": True}))
    .limit(bindparam("limit"))
)
_UNLEARNED = _TO_LEARN_FROM.where(
    or_(facts.c.seq > bindparam("after"), facts.c.id == any_(bindparam("again")))
).order_by(facts.c.seq)
_FIRST_UNLEARNED = _UNLEARNED.with_only_columns(facts.c.occurred_at, facts.c.seq).limit(1)
_BEFORE_UNLEARNED = _NEWEST_FIRST.where(
    tuple_(facts.c.occurred_at, facts.c.seq) < _FIRST_UNLEARNED.correlate(None).scalar_subquery()
).limit(bindparam("limit"))
_LEARNED = _TO_LEARN_FROM.where(
    facts.c.seq > bindparam("after"), facts.c.seq <= bindparam("through")
).order_by(facts.c.seq.desc())
_HER_FILES = current_facts().where(
    facts.c.conversation_id == READABLE,
    facts.c.kind == Kind.MESSAGE,
    facts.c.source == "persona",
    facts.c.metadata.has_key("attachments"),
    or_(facts.c.metadata.has_key("album_id"), facts.c.occurred_at >= bindparam("since")),
)
_MOST_UNREAD = 1000
_HERS_SINCE = _MESSAGES.where(
    facts.c.occurred_at > bindparam("at"),
    facts.c.source == "persona",
    facts.c.metadata.has_key("turn_id"),
)
_UNREAD = select(func.count()).select_from(_HERS_SINCE.limit(_MOST_UNREAD).subquery())


async def by_ids(space: Space, conversation_id: str, ids: Sequence[str]) -> list[Message]:
    return await _read(space, _BY_IDS, conversation_id, ids=ids) if ids else []


async def by_external_ids(space: Space, conversation_id: str, ids: Sequence[str]) -> list[Message]:
    return await _read(space, _BY_EXTERNAL_IDS, conversation_id, ids=ids) if ids else []


async def assume_new(space: Space, conversation_id: str, external_ids: Sequence[str]) -> bool:
    """Whether the transaction may go on as if none of these had been used."""
    given = Scope(conversation_id).parameters | {"ids": external_ids}
    return await space.transaction.assume_none(_BY_EXTERNAL_IDS, given, in_space=True)


async def get(space: Space, conversation_id: str, message_id: str) -> Message:
    if not (found := await by_ids(space, conversation_id, [message_id])):
        message = f"This conversation has no message {message_id!r}."
        raise NotFoundError("message_not_found", message)
    return found[0]


def as_deleted(external_id: str) -> str:
    """What stands for a deleted message's `external_id`, so that a late retry cannot revive it."""
    return _DELETED + blake2b(external_id.encode(), digest_size=16).hexdigest()


async def any_deleted_since(space: Space, conversation_id: str, at: datetime) -> bool:
    """Whether a message that had an `external_id`, and was sent then or later, is deleted."""
    return bool(await _read(space, _DELETED_SINCE, conversation_id, at=at))


async def unlearned(space: Space, row: Conversation, limit: int) -> list[Message]:
    place = {"after": row.learned_seq, "again": row.relearn_ids}
    return await _read(space, _UNLEARNED, row.id, limit=limit, **place)


async def before_unlearned(space: Space, row: Conversation, limit: int) -> list[Message]:
    """Those just before the first that `unlearned` gives, oldest first."""
    place = {"after": row.learned_seq, "again": row.relearn_ids}
    return (await _read(space, _BEFORE_UNLEARNED, row.id, limit=limit, **place))[::-1]


async def learned(space: Space, row: Conversation, after_seq: int, limit: int) -> list[Message]:
    """The newest that have been learned from, oldest first."""
    span = {"after": after_seq, "through": row.learned_seq}
    return (await _read(space, _LEARNED, row.id, limit=limit, **span))[::-1]


async def count_unread(space: Space, row: Conversation) -> int:
    """Imported history is never unread."""
    if row.last_persona_at is None or (row.read_at and row.read_at >= row.last_persona_at):
        return 0
    since = Scope(row.id).parameters | {"at": row.read_at or FAR_PAST}
    return int(await space.transaction.scalar(_UNREAD, since))


async def since(
    space: Space, conversation_id: str, start: Position | None, limit: int
) -> list[Message]:
    """The newest messages from a position until now, oldest first."""
    at, seq = start or (FAR_PAST, 0)
    span = {"at": at, "seq": seq, "until": space.now + CLOCKS_MAY_DIFFER}
    return (await _read(space, _SINCE, conversation_id, limit=limit, **span))[::-1]


async def elsewhere(space: Space, scope: Scope, within: timedelta, limit: int) -> list[Message]:
    """The latest in the scope's conversations besides the reader, oldest first."""
    if not (scope.others or scope.rooms):
        return []
    span = {"since": space.now - within, "until": space.now + CLOCKS_MAY_DIFFER, "limit": limit}
    rows = await space.transaction.rows(_ELSEWHERE, scope.parameters | span)
    return [Message.from_columns(row.items()) for row in reversed(rows)]


async def with_her_files(space: Space, scope: Scope, since: datetime) -> list[Message]:
    """Her photos and voice notes since then, and all that she has ever sent from her album."""
    rows = await space.transaction.rows(_HER_FILES, scope.parameters | {"since": since})
    return [Message.from_columns(row.items()) for row in rows]


async def page(
    space: Space, conversation_id: str, after: Position | None, limit: int, *, descending: bool
) -> list[Message]:
    query = _NEWEST_FIRST if descending else _OLDEST_FIRST
    if after:
        position = tuple_(facts.c.occurred_at, facts.c.seq)
        query = query.where(position < after if descending else position > after)
    return await _read(space, query.limit(limit), conversation_id)


async def before(space: Space, message: Message, limit: int) -> list[Message]:
    """Those just before it, oldest first."""
    scope, position = str(message.conversation_id), (message.occurred_at, message.seq)
    return (await page(space, scope, position, limit, descending=True))[::-1]


async def first_sent_at(space: Space, conversation_id: str) -> datetime | None:
    first = await page(space, conversation_id, None, 1, descending=False)
    return first[0].occurred_at if first else None


async def _read(space: Space, query: Query, owner: str, **parameters: Any) -> list[Message]:
    rows = await space.transaction.rows(query, Scope(owner).parameters | parameters)
    return [Message.from_columns(row.items()) for row in rows]
