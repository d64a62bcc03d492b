"""Lists of conversations."""

from typing import Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import func, select, tuple_

from app.conversations.models import Conversation, conversations
from app.conversations.schemas import ConversationSummary
from app.conversations.store import messages
from app.db.searching import any_contains
from app.kit.fields import Id, StoredInstant
from app.registry.people import people
from app.registry.spaces import Space
from app.web.paging import ID_CURSOR, Page, cut_page, read_cursor

Order = Literal["id", "recent"]

_ACTIVE_AT = func.greatest(*conversations.c["last_user_at", "last_persona_at", "created_at"])
_RECENT_CURSOR: TypeAdapter[Any] = TypeAdapter(tuple[StoredInstant, Id])
_WITH_NAMES = select(conversations, people.c.name, _ACTIVE_AT.label("active_at")).outerjoin(people)
_SEARCHED = (
    *conversations.c["id", "person_id"],
    conversations.c.settings["user_name"].astext,
    people.c.name,
)


async def of_persona(
    space: Space, words: str, order: Order, cursor: str | None, limit: int
) -> Page[ConversationSummary]:
    query = _WITH_NAMES.where(conversations.c.persona_id == space.persona.id)
    query = query.where(conversations.c.room_id.is_(None))
    if words:
        query = query.where(any_contains(words, *_SEARCHED))
    if order == "id":
        after_id = read_cursor(cursor, ID_CURSOR) or ""
        query = query.where(conversations.c.id > after_id).order_by(conversations.c.id)
    else:
        query = query.order_by(_ACTIVE_AT.desc(), conversations.c.id.desc())
        if before := read_cursor(cursor, _RECENT_CURSOR):
            query = query.where(tuple_(_ACTIVE_AT, conversations.c.id) < before)
    found = await space.transaction.rows(query.limit(limit + 1))
    page, next_cursor = cut_page(
        found, limit, lambda row: row.id if order == "id" else (row.active_at, row.id)
    )
    items = [await summarize(space, Conversation(*row[:-2]), row.name) for row in page]
    return Page(items=items, next_cursor=next_cursor)


async def summarize(
    space: Space, row: Conversation, persons_name: str | None
) -> ConversationSummary:
    return ConversationSummary(
        **vars(row),
        user_name=row.settings.get("user_name") or persons_name,
        unread=await messages.count_unread(space, row),
    )
