"""Tokens used, by persona and conversation."""

from sqlalchemy import BigInteger, Column, ForeignKey, Table, Text, func, select
from sqlalchemy.dialects.postgresql import insert

from app.adapters.ports import Usage
from app.db.tables import shared_metadata
from app.registry.models import personas
from app.registry.spaces import Space

# The conversation id "" holds the persona's own work, and what erased conversations had used.
usage = Table(
    "usage",
    shared_metadata,
    Column("persona_id", ForeignKey(personas.c.id, ondelete="CASCADE"), primary_key=True),
    Column("conversation_id", Text, primary_key=True),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
    Column("cached_tokens", BigInteger, nullable=False),
)

_COUNTS = (usage.c.prompt_tokens, usage.c.completion_tokens, usage.c.cached_tokens)
_NEW = insert(usage)
_ADD = _NEW.on_conflict_do_update(
    index_elements=usage.primary_key,
    set_={count.name: count + _NEW.excluded[count.name] for count in _COUNTS},
)
_LARGEST_COUNT = 10**9


def record(space: Space, used: Usage, conversation_id: str = "") -> None:
    counts = {name: min(count, _LARGEST_COUNT) for name, count in vars(used).items()}
    _add(space, conversation_id, counts)


async def total(space: Space, conversation_id: str | None) -> Usage:
    query = select(*(func.coalesce(func.sum(count), 0) for count in _COUNTS))
    query = query.where(usage.c.persona_id == space.persona.id)
    if conversation_id:
        query = query.where(usage.c.conversation_id == conversation_id)
    return Usage(*map(int, (await space.transaction.rows(query))[0]))


async def anonymize(space: Space, conversation_id: str) -> None:
    """The persona's total stays right after an erasure."""
    statement = usage.delete().filter_by(
        persona_id=space.persona.id, conversation_id=conversation_id
    )
    for counts in await space.transaction.rows(statement.returning(*_COUNTS)):
        _add(space, "", dict(counts))


def _add(space: Space, conversation_id: str, counts: dict[str, int]) -> None:
    key = {"persona_id": space.persona.id, "conversation_id": conversation_id}
    space.transaction.write_later(_ADD, key | counts)
