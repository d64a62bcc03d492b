"""The privacy boundary inside a space. Every read of facts or topics is built from these."""

from sqlalchemy import ColumnElement, FromClause, Text, bindparam, exists, func, or_, select

from app.db.database import Query
from app.memory.models import facts

SCOPE = bindparam("scope", type_=Text)
"""The conversation that is reading. None sees only what is the persona's own."""


def visible(table: FromClause) -> ColumnElement[bool]:
    return or_(table.c.conversation_id.is_(None), table.c.conversation_id == SCOPE)


def visible_facts() -> Query:
    return select(facts).where(visible(facts))


def is_replaced() -> ColumnElement[bool]:
    """Superseded or retired. What a conversation retires is retired only there."""
    later = facts.alias("later")
    # No index serves this spelling. After a bulk write the planner would pick the one by
    # conversation, and compare every fact with every other.
    is_visible = func.coalesce(later.c.conversation_id == SCOPE, later.c.conversation_id.is_(None))
    return exists().where(later.c.supersedes == facts.c.id, is_visible)


def current_facts() -> Query:
    return visible_facts().where(~is_replaced())


def conversation_facts() -> Query:
    """The current facts of the conversation alone, without the persona's own."""
    return current_facts().where(facts.c.conversation_id == SCOPE)
