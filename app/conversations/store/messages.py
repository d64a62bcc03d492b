"""Messages. Each is stored as a fact, and only this file knows how."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any, Self

from pydantic_core import to_jsonable_python
from sqlalchemy import BigInteger, any_, bindparam, func, or_, select, tuple_

from app.conversations.message_schemas import Attachment, MessageView, Notice, Reaction, Role
from app.conversations.models import Conversation
from app.conversations.plan import Position
from app.db.database import Query
from app.db.tables import Timestamp
from app.kit.errors import NotFoundError
from app.memory.models import Fact, Kind, facts, speaker_of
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

_SHOWN = ("reply_to", "metadata", "attachments", "reactions", "edited_at")
_NAMES = {"image": "a photo", "audio": "a voice note"}


class Message(Fact):
    """Its statement is what a model reads: the text, with its attachments put into words."""

    @classmethod
    def new(
        cls,
        conversation_id: str,
        role: Role,
        text: str,
        sent_at: datetime,
        *,
        external_id: str | None = None,
        turn_id: str | None = None,
        due_at: datetime | None = None,
        notices: Sequence[Notice] = (),
        skip_learning: bool = False,
        has_calls: bool = False,
        reply_to: str | None = None,
        attachments: Sequence[Attachment] = (),
        album_id: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> Self:
        details = {
            "turn_id": turn_id,
            "due_at": due_at and due_at.isoformat(),
            "notices": [notice.model_dump(mode="json") for notice in notices],
            "skip_learning": skip_learning,
            "has_calls": has_calls,
            "reply_to": reply_to,
            "album_id": album_id,
            "metadata": metadata,
        }
        message = cls(
            kind=Kind.MESSAGE,
            statement=text,
            source=role,
            occurred_at=sent_at,
            conversation_id=conversation_id,
            external_id=external_id,
            metadata={name: value for name, value in details.items() if value},
        )
        return message.saying(text, attachments) if attachments else message

    @classmethod
    def of(cls, fact: Fact) -> Self:
        return cls.from_columns(vars(fact).items())

    @property
    def role(self) -> Role:
        return self.source  # type: ignore[return-value]

    @property
    def text(self) -> str:
        return self.statement

    @property
    def typed(self) -> str:
        """Without its attachments."""
        return str(self.metadata.get("text", self.statement))

    @property
    def speaker(self) -> str | None:
        return speaker_of(self)

    @property
    def attachments(self) -> list[Attachment]:
        return [Attachment.model_validate(one) for one in self.metadata.get("attachments", ())]

    @property
    def own_files(self) -> list[Attachment]:
        """The photo or the voice note, if she sent one."""
        return self.attachments if self.role == "persona" and "attachments" in self.metadata else []

    @property
    def album_id(self) -> str | None:
        return self.metadata.get("album_id")

    @property
    def reactions(self) -> list[Reaction]:
        return [Reaction.model_validate(one) for one in self.metadata.get("reactions", ())]

    @property
    def reply_to(self) -> str | None:
        return self.metadata.get("reply_to")

    @property
    def is_edited(self) -> bool:
        return "edited_at" in self.metadata

    @property
    def changed_at(self) -> datetime:
        edited_at = self.metadata.get("edited_at")
        return datetime.fromisoformat(edited_at) if edited_at else self.occurred_at

    @property
    def has_calls(self) -> bool:
        """It begins a reply whose plan called a tool."""
        return "has_calls" in self.metadata

    @property
    def turn_id(self) -> str | None:
        return self.metadata.get("turn_id")

    @property
    def notices(self) -> list[Notice]:
        """A notice is kept with the message that it came with."""
        return [Notice.model_validate(notice) for notice in self.metadata.get("notices", ())]

    def has_notice(self, kind: str) -> bool:
        return any(notice.kind == kind for notice in self.notices)

    def refused(self) -> Self:
        return self._with(is_refused=True)

    def overruled(self) -> Self:
        """A caller has corrected or removed what was learned from it, which must not come back."""
        return self._with(is_overruled=True)

    def saying(self, text: str, attachments: Sequence[Attachment]) -> Self:
        statement = "\n".join(filter(None, [*map(in_words, attachments), text]))
        details = {"text": text, "attachments": attachments} if attachments else {}
        return replace(self._with(**details), statement=statement)

    def edited(self, text: str, at: datetime) -> Self:
        new = self.saying(text, self.attachments)
        return new._with(edited_at=at, is_refused=False, is_overruled=False)

    def with_reaction(self, by: Role, emoji: str | None, at: datetime) -> Self:
        own = [Reaction(by=by, emoji=emoji, at=at)] if emoji else []
        return self._with(reactions=[one for one in self.reactions if one.by != by] + own)

    def with_notices(self, more: Sequence[Notice]) -> Self:
        return self._with(notices=[*self.notices, *more]) if more else self

    def _with(self, **details: Any) -> Self:
        return replace(self, metadata=self.metadata | to_jsonable_python(details))

    def view(self) -> MessageView:
        return MessageView(
            id=self.id,
            role=self.role,
            text=self.typed,
            sent_at=self.occurred_at,
            external_id=self.external_id,
            turn_id=self.turn_id,
            due_at=self.metadata.get("due_at"),
            ai_generated=self.role == "persona",
            **{name: self.metadata[name] for name in _SHOWN if name in self.metadata},
        )


def is_refused(fact: Fact) -> bool:
    """A provider's content filter refused these words, so no later prompt holds them."""
    return fact.kind == Kind.MESSAGE and bool(fact.metadata.get("is_refused"))


def may_be_learned_from(message: Message) -> bool:
    return not (is_refused(message) or message.metadata.get("is_overruled"))


def name_of(attachment: Attachment) -> str:
    return _NAMES[attachment.kind]


def in_words(attachment: Attachment) -> str:
    if attachment.description is None:
        return f"(sends {name_of(attachment)} that won't open)"
    said = " ".join(attachment.description.split())
    if attachment.kind == "image":
        return f"(sends a photo: {said})"
    return f"(in a voice note) {said}" if said else "(sends a silent voice note)"


def notices_of(found: Iterable[Message]) -> list[Notice]:
    return [notice for message in found for notice in message.notices]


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
