"""The privacy boundary inside a space. Every read of facts or topics is built from these."""

from dataclasses import dataclass

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Text,
    any_,
    bindparam,
    exists,
    or_,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from app.db.database import Query
from app.memory.models import facts
from app.registry.rooms import room_of
from app.registry.spaces import Space

READER = bindparam("reader", type_=Text)
READABLE = any_(bindparam("readable", type_=ARRAY(Text)))

_OTHERS_AND_ROOMS = text("""
    SELECT other.id FROM offhours.conversations AS own
    JOIN offhours.conversations AS other USING (persona_id, person_id)
    WHERE own.persona_id = :persona AND own.id = :key AND other.id <> own.id
    UNION ALL
    SELECT seat.id FROM offhours.conversations AS own
    JOIN offhours.members AS member USING (person_id)
    JOIN offhours.conversations AS seat
        ON seat.room_id = member.room_id AND seat.persona_id = own.persona_id
    WHERE own.persona_id = :persona AND own.id = :key AND NOT member.has_left
    ORDER BY 1
""")


@dataclass(frozen=True)
class Scope:
    """What a reader may see, besides what is the persona's own."""

    conversation_id: str | None = None
    others: tuple[str, ...] = ()
    """The same person's other conversations with her. Without them, it reads one alone."""
    rooms: tuple[str, ...] = ()
    """Her seats in the rooms that the person is in. A seat's own scope has nothing but itself."""

    @property
    def conversation_ids(self) -> list[str]:
        return [self.conversation_id, *self.others, *self.rooms] if self.conversation_id else []

    @property
    def parameters(self) -> dict[str, object]:
        return {"reader": self.conversation_id, "readable": self.conversation_ids}


PUBLIC = Scope()
"""Only what is the persona's own, which every conversation sees."""


async def scope_of(space: Space, conversation_id: str | None, *, with_rooms: bool = False) -> Scope:
    """All that she knows in this conversation. Only a prompt and recall reach into rooms."""
    if conversation_id is None:
        return PUBLIC
    key = {"persona": space.persona.id, "key": conversation_id}
    ids = [row[0] for row in await space.transaction.rows(_OTHERS_AND_ROOMS, key)]
    rooms = tuple(filter(room_of, ids)) if with_rooms else ()
    return Scope(conversation_id, tuple(id_ for id_ in ids if not room_of(id_)), rooms)


def visible(table: FromClause) -> ColumnElement[bool]:
    return or_(table.c.conversation_id.is_(None), table.c.conversation_id == READABLE)


def visible_facts() -> Query:
    return select(facts).where(visible(facts))


def is_replaced() -> ColumnElement[bool]:
    """Superseded or retired. What a conversation retires is retired only for its readers."""
    later = facts.alias("later")
    # No index serves this spelling. After a bulk write the planner would pick the one by
    # conversation, and compare every fact with every other.
    return exists().where(later.c.supersedes == facts.c.id, visible(later).is_(True))


def current_facts() -> Query:
    return visible_facts().where(~is_replaced())


def conversation_facts() -> Query:
    """The current facts of the reading conversation alone."""
    return current_facts().where(facts.c.conversation_id == READER)
