"""Tokens used, by persona, conversation and day. Days are in UTC, which no user can change."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Date,
    ForeignKey,
    Table,
    Text,
    bindparam,
    func,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import insert

from app.adapters.ports import Usage
from app.db.tables import shared_metadata
from app.db.transaction import Transaction
from app.registry.models import personas
from app.registry.settings import Settings
from app.registry.spaces import Space

Grouping = Literal["day", "persona", "conversation"]

# The conversation id "" holds the persona's own work, and what erased conversations had used.
usage = Table(
    "usage",
    shared_metadata,
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), primary_key=True),
    Column("conversation_id", Text, primary_key=True),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
    Column("cached_tokens", BigInteger, nullable=False),
    Column("cache_write_tokens", BigInteger, nullable=False),
    Column("day", Date, primary_key=True),
)

_COUNTS = [usage.c[name] for name in vars(Usage())]
_SUMS = [func.coalesce(func.sum(count), 0).label(count.name) for count in _COUNTS]
_GROUPS = {
    "day": [usage.c.day],
    "persona": [usage.c.persona_id],
    "conversation": [usage.c.persona_id, usage.c.conversation_id],
}
_NEW = insert(usage)
_ADD = _NEW.on_conflict_do_update(
    index_elements=usage.primary_key,
    set_={count.name: count + _NEW.excluded[count.name] for count in _COUNTS},
)
_SPENT = select(usage.c.prompt_tokens + usage.c.completion_tokens).where(
    *(column == bindparam(column.name) for column in usage.primary_key)
)
_SPENT_BY_PERSON = text("""
    SELECT sum(prompt_tokens + completion_tokens)
    FROM offhours.conversations AS c JOIN offhours.usage AS u
        ON u.persona_id = c.persona_id AND u.conversation_id = c.id
    WHERE c.person_id = :person_id AND u.day = :day
""")
_MOST_OWED = 100_000
_LARGEST_COUNT = 10**9
_BEFORE_DAYS_WERE_COUNTED = date(1970, 1, 1)


class TokenUse(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int
    cache_write_tokens: int = 0


class UsageRow(TokenUse):
    day: date | None = Field(None, description="By day, null is what an older release counted.")
    persona_id: str | None = None
    conversation_id: str | None = Field(
        None, description="By conversation, null is the persona's own work, and erased ones'."
    )


@dataclass(frozen=True)
class Selection:
    persona_ids: list[str] | None = None
    conversation_id: str | None = None
    first: date | None = None
    last: date | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found = [] if self.persona_ids is None else [usage.c.persona_id.in_(self.persona_ids)]
        return [
            *found,
            *([usage.c.conversation_id == self.conversation_id] if self.conversation_id else []),
            usage.c.day.between(self.first or _BEFORE_DAYS_WERE_COUNTED, self.last or date.max),
        ]


def record(space: Space, used: Usage, conversation_id: str = "") -> None:
    counts = {name: min(count, _LARGEST_COUNT) for name, count in vars(used).items()}
    space.transaction.write_later(_ADD, _key(space, conversation_id) | counts)


async def over_budget_until(
    space: Space, scope: str, settings: Settings, *, is_owed: bool = False
) -> datetime | None:
    """None if there is no budget, or some of today's is left. `is_owed` allows an overrun."""
    key = _key(space, scope) | {"person_id": settings.person_id}
    for budget, query in ((settings.budget, _SPENT), (settings.shared_budget, _SPENT_BY_PERSON)):
        most = budget.tokens_per_day + _MOST_OWED * is_owed if budget else None
        if most is not None and (await space.transaction.peek(query, key) or 0) >= most:
            today = space.now.astimezone(UTC).date()
            return datetime.combine(today + timedelta(days=1), time(), UTC)
    return None


async def total(space: Space, conversation_id: str | None) -> Usage:
    ours = Selection([space.persona.id], conversation_id).conditions()
    return Usage(*map(int, (await space.transaction.rows(select(*_SUMS).where(*ours)))[0]))


async def report(
    transaction: Transaction, of: Selection, by: Grouping, offset: int, limit: int | None
) -> list[UsageRow]:
    query = select(*_GROUPS[by], *_SUMS).where(*of.conditions()).group_by(*_GROUPS[by])
    rows = await transaction.rows(query.order_by(*_GROUPS[by]).offset(offset).limit(limit))
    unnamed = ("", _BEFORE_DAYS_WERE_COUNTED)
    return [UsageRow(**{k: v for k, v in row.items() if v not in unnamed}) for row in rows]


async def anonymize(space: Space, conversation_id: str) -> None:
    """The persona's totals stay right after an erasure."""
    ours = usage.delete().filter_by(persona_id=space.persona.id, conversation_id=conversation_id)
    rows = await space.transaction.rows(ours.returning(usage))
    await space.transaction.for_each(_ADD, [dict(row) | {"conversation_id": ""} for row in rows])


def _key(space: Space, conversation_id: str) -> dict[str, object]:
    day = space.now.astimezone(UTC).date()
    return {"persona_id": space.persona.id, "conversation_id": conversation_id, "day": day}
