"""The record of what a derived fact came from.

All that a conversation gives rise to is a fact: a memory, an open thread, a follow-up, an
appointment, an absence, a call to the app, a tool's result, and the marker that ends one of these.
Its metadata names its source messages and the reply that made it, and `supersedes` names what it
displaced.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlalchemy import Text, bindparam

from app.memory import facts as fact_store
from app.memory.models import Fact, Kind, facts
from app.memory.scope import READER, Scope, visible_facts
from app.registry.spaces import Space

LEARNED, TOOL = "learned", "tool"

_KINDS = [kind for kind in Kind if kind not in (Kind.MESSAGE, Kind.SUMMARY)]
_ID = bindparam("id", type_=Text)
_DERIVED = (
    visible_facts()
    .where(facts.c.conversation_id == READER, facts.c.kind.in_(_KINDS))
    .where(facts.c.source.in_([LEARNED, TOOL]))
    .order_by(facts.c.seq)
)
_FROM_MESSAGE = _DERIVED.where(facts.c.metadata["message_ids"].has_key(_ID))
_BY_REPLY = _DERIVED.where(facts.c.metadata["turn_id"].astext == _ID)
_BY_TOOLS_SINCE = _DERIVED.where(facts.c.source == TOOL, facts.c.seq > bindparam("seq"))


@dataclass(frozen=True)
class Sources:
    message_ids: Sequence[str]
    turn_id: str | None = None
    """The reply that made it. Without one, it was learned."""

    @classmethod
    def of(cls, fact: Fact) -> Self:
        recorded = fact.metadata if fact.source in (LEARNED, TOOL) else {}
        return cls(recorded.get("message_ids", []), recorded.get("turn_id"))

    def stamp(self, fact: Fact) -> Fact:
        recorded = {"message_ids": list(self.message_ids), "turn_id": self.turn_id}
        metadata = fact.metadata | {k: v for k, v in recorded.items() if v is not None}
        return replace(fact, metadata=metadata)

    def ending(self, old: Fact, conversation_id: str | None) -> Fact:
        """A marker that retires `old` for as long as these sources stand. It stays with them."""
        kind = Kind.SCHEDULE_DELETED if old.kind == Kind.SCHEDULE else Kind.RETRACTED
        source = TOOL if self.turn_id else LEARNED
        marker = fact_store.marker_for(old, kind)
        return self.stamp(replace(marker, source=source, conversation_id=conversation_id))


async def from_message(space: Space, message: Fact) -> list[Fact]:
    """Oldest first, with those that have since been displaced."""
    return await fact_store.read(
        space, _FROM_MESSAGE, Scope(message.conversation_id), id=message.id
    )


async def by_reply(space: Space, conversation_id: str, turn_id: str) -> list[Fact]:
    return await fact_store.read(space, _BY_REPLY, Scope(conversation_id), id=turn_id)


async def by_tools_since(space: Space, message: Fact) -> list[Fact]:
    """What her replies have made since this message, which they could all see."""
    return await fact_store.read(
        space, _BY_TOOLS_SINCE, Scope(message.conversation_id), seq=message.seq
    )
