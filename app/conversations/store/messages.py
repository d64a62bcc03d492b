"""Messages. Each is stored as a fact, and only this file knows how."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, Self

from sqlalchemy import BigInteger, any_, bindparam, tuple_

from app.conversations.models import Position
from app.conversations.schemas import MessageView, Notice, Role
from app.db.database import Query
from app.db.tables import Timestamp
from app.memory.models import Fact, Kind, facts
from app.memory.scope import conversation_facts, visible_facts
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
_BY_IDS = _OLDEST_FIRST.where(facts.c.id == any_(bindparam("ids")))
_BY_EXTERNAL_IDS = visible_facts().where(facts.c.external_id == any_(bindparam("ids")))
_UNLEARNED = (
    _MESSAGES.where(facts.c.seq > bindparam("after"), ~facts.c.metadata.has_key("skip_learning"))
    .order_by(facts.c.seq)
    .limit(bindparam("limit"))
)


class Message(Fact):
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
    ) -> Self:
        details = {
            "turn_id": turn_id,
            "due_at": due_at and due_at.isoformat(),
            "notices": [notice.model_dump(mode="json") for notice in notices],
            "skip_learning": skip_learning,
        }
        return cls(
            kind=Kind.MESSAGE,
            statement=text,
            source=role,
            occurred_at=sent_at,
            conversation_id=conversation_id,
            external_id=external_id,
            metadata={name: value for name, value in details.items() if value},
        )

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
    def turn_id(self) -> str | None:
        return self.metadata.get("turn_id")

    @property
    def notices(self) -> list[Notice]:
        """A notice is kept with the message that it came with."""
        return [Notice.model_validate(notice) for notice in self.metadata.get("notices", ())]

    def in_turn(self, turn_id: str) -> Self:
        return self.from_columns(
            [*vars(self).items(), ("metadata", self.metadata | {"turn_id": turn_id})]
        )

    def view(self) -> MessageView:
        return MessageView(
            id=self.id,
            role=self.role,
            text=self.text,
            sent_at=self.occurred_at,
            external_id=self.external_id,
            turn_id=self.turn_id,
            due_at=self.metadata.get("due_at"),
            ai_generated=self.role == "persona",
        )


def notices_of(found: Iterable[Message]) -> list[Notice]:
    return [notice for message in found for notice in message.notices]


async def by_ids(space: Space, conversation_id: str, ids: Sequence[str]) -> list[Message]:
    return await _read(space, _BY_IDS, conversation_id, ids=ids) if ids else []


async def by_external_ids(space: Space, conversation_id: str, ids: Sequence[str]) -> list[Message]:
    return await _read(space, _BY_EXTERNAL_IDS, conversation_id, ids=ids) if ids else []


async def unlearned(
    space: Space, conversation_id: str, after_seq: int, limit: int
) -> list[Message]:
    return await _read(space, _UNLEARNED, conversation_id, after=after_seq, limit=limit)


async def since(
    space: Space, conversation_id: str, start: Position | None, limit: int
) -> list[Message]:
    """The newest messages from a position until now, oldest first."""
    at, seq = start or (FAR_PAST, 0)
    span = {"at": at, "seq": seq, "until": space.now + CLOCKS_MAY_DIFFER}
    return (await _read(space, _SINCE, conversation_id, limit=limit, **span))[::-1]


async def page(
    space: Space, conversation_id: str, after: Position | None, limit: int, *, descending: bool
) -> list[Message]:
    query = _NEWEST_FIRST if descending else _OLDEST_FIRST
    if after:
        position = tuple_(facts.c.occurred_at, facts.c.seq)
        query = query.where(position < after if descending else position > after)
    return await _read(space, query.limit(limit), conversation_id)


async def first_sent_at(space: Space, conversation_id: str) -> datetime | None:
    first = await page(space, conversation_id, None, 1, descending=False)
    return first[0].occurred_at if first else None


async def _read(space: Space, query: Query, scope: str, **parameters: Any) -> list[Message]:
    rows = await space.transaction.rows(query, {"scope": scope, **parameters})
    return [Message.from_columns(row.items()) for row in rows]
