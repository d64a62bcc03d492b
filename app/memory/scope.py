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
from app.registry.spaces import Space

READER = bindparam("reader", type_=Text)
READABLE = any_(bindparam("readable", type_=ARRAY(Text)))

_OTHERS = text("""
    SELECT other.id FROM offhours.conversations AS own
    JOIN offhours.conversations AS other USING (persona_id, person_id)
    WHERE own.persona_id = :persona AND own.id = :key AND other.id <> own.id ORDER BY other.id
""")


@dataclass(frozen=True)
class Scope:
    """What a reader may see, besides what is the persona's own."""

    conversation_id: str | None = None
    others: tuple[str, ...] = ()
    """The same person's other conversations with her. Without them, it reads one alone."""

    @property
    def conversation_ids(self) -> list[str]:
        return [self.conversation_id, *self.others] if self.conversation_id else []

    @property
    def parameters(self) -> dict[str, object]:
        return {"reader": self.conversation_id, "readable": self.conversation_ids}


PUBLIC = Scope()
"""Only what is the persona's own, which every conversation sees."""


async def scope_of(space: Space, conversation_id: str | None) -> Scope:
    """All that she knows in this conversation."""
    if conversation_id is None:
        return PUBLIC
    key = {"persona": space.persona.id, "key": conversation_id}
    return Scope(
        conversation_id, tuple(row[0] for row in await space.transaction.rows(_OTHERS, key))
    )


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
