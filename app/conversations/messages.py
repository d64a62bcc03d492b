"""Messages, which are stored as facts."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, any_, bindparam, tuple_

from app.conversations.models import Position
from app.conversations.schemas import Message, Notice, Role
from app.db.tables import Timestamp
from app.memory import facts as fact_store
from app.memory.models import Fact, Kind, facts
from app.memory.scope import conversation_facts, visible_facts
from app.registry.spaces import Space
from app.schedules.service import FAR_PAST

_MESSAGES = conversation_facts().where(facts.c.kind == Kind.MESSAGE)
_OLDEST_FIRST = _MESSAGES.order_by(facts.c.occurred_at, facts.c.seq)
_NEWEST_FIRST = _MESSAGES.order_by(facts.c.occurred_at.desc(), facts.c.seq.desc())
_CLOCKS_MAY_DIFFER = timedelta(minutes=5)
_SINCE = _NEWEST_FIRST.where(
    tuple_(facts.c.occurred_at, facts.c.seq)
    >= tuple_(bindparam("at", type_=Timestamp), bindparam("seq", type_=BigInteger)),
    facts.c.occurred_at <= bindparam("until"),
).limit(bindparam("limit"))
_BY_IDS = _OLDEST_FIRST.where(facts.c.id == any_(bindparam("ids")))
_BY_EXTERNAL_IDS = visible_facts().where(facts.c.external_id == any_(bindparam("ids")))


def new_message(
    conversation_id: str,
    role: Role,
    text: str,
    sent_at: datetime,
    *,
    external_id: str | None = None,
    turn_id: str | None = None,
    due_at: datetime | None = None,
    notices: Sequence[Notice] = (),
) -> Fact:
    details = {
        "turn_id": turn_id,
        "due_at": due_at and due_at.isoformat(),
        "notices": [notice.model_dump(mode="json") for notice in notices],
    }
    return Fact(
        kind=Kind.MESSAGE,
        statement=text,
        source=role,
        occurred_at=sent_at,
        conversation_id=conversation_id,
        external_id=external_id,
        metadata={name: value for name, value in details.items() if value},
    )


def to_view(fact: Fact) -> Message:
    from_persona = fact.source == "persona"
    return Message(
        id=fact.id,
        role="persona" if from_persona else "user",
        text=fact.statement,
        sent_at=fact.occurred_at,
        external_id=fact.external_id,
        turn_id=fact.metadata.get("turn_id"),
        due_at=fact.metadata.get("due_at"),
        ai_generated=from_persona,
    )


def notices_of(found: Iterable[Fact]) -> list[Notice]:
    """A notice is kept with the message that it came with."""
    return [Notice(**notice) for fact in found for notice in fact.metadata.get("notices", ())]


async def by_ids(space: Space, conversation_id: str, ids: Sequence[str]) -> list[Fact]:
    return await fact_store.read(space, _BY_IDS, conversation_id, ids=ids) if ids else []


async def by_external_ids(space: Space, conversation_id: str, ids: Sequence[str]) -> list[Fact]:
    return await fact_store.read(space, _BY_EXTERNAL_IDS, conversation_id, ids=ids) if ids else []


async def since(
    space: Space, conversation_id: str, start: Position | None, limit: int
) -> list[Fact]:
    """The newest messages from a position until now, oldest first."""
    at, seq = start or (FAR_PAST, 0)
    span = {"at": at, "seq": seq, "until": space.now + _CLOCKS_MAY_DIFFER}
    return (await fact_store.read(space, _SINCE, conversation_id, limit=limit, **span))[::-1]


async def page(
    space: Space, conversation_id: str, after: Position | None, limit: int, *, descending: bool
) -> list[Fact]:
    query = _NEWEST_FIRST if descending else _OLDEST_FIRST
    if after:
        position = tuple_(facts.c.occurred_at, facts.c.seq)
        query = query.where(position < after if descending else position > after)
    return await fact_store.read(space, query.limit(limit), conversation_id)
