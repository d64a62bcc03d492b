"""What a correction reaches in conversations: what each has learned from her words about herself.

These reads cross conversations. Nothing reaches a fact about a user.
"""

from collections.abc import Sequence

from pydantic import BaseModel
from sqlalchemy import and_, any_, bindparam, or_, select

from app.memory.corrections.pending import Origin
from app.memory.corrections.sentences import Edit, erasing, renaming, replacing
from app.memory.corrections.texts import IS_CURRENT
from app.memory.models import KNOWLEDGE, MAY_BE_ABOUT_HER, Fact, Kind, facts
from app.registry import passes
from app.registry.passes import Pass
from app.registry.spaces import Space

BATCH = 100

_CONVERSATIONS = select(facts.c.conversation_id).where(MAY_BE_ABOUT_HER).distinct()
_IN_THESE = (
    select(facts).where(facts.c.conversation_id == any_(bindparam("ids"))).order_by(facts.c.seq)
)
_IS_ABOUT_HER = and_(facts.c.kind.in_(KNOWLEDGE), facts.c.metadata.contains({"about": "persona"}))
_REACHED = {
    "erasure": _IN_THESE.where(or_(_IS_ABOUT_HER, facts.c.kind == Kind.SUMMARY)),
    "name": _IN_THESE.where(_IS_ABOUT_HER),
}
_CURRENT = _IN_THESE.where(_IS_ABOUT_HER, IS_CURRENT)


class Change(BaseModel):
    """Code's part of a correction, as a pass stores it."""

    origin: Origin
    replacements: dict[str, str]
    """Sentences, or for a rename her names."""
    kept: list[str] = []
    """For an erasure: the sentences that stay, though they hold its words."""
    in_summaries: dict[str, str] = {}
    """For an erasure: the replacements that are also made in summaries."""

    def to_edit(self) -> Edit:
        if self.origin == "name":
            return renaming(self.replacements, next(iter(self.replacements.values())))
        if self.origin == "erasure":
            return erasing(self.replacements, self.kept)
        return replacing(self.replacements)


async def change_later(space: Space, change: Change) -> None:
    """Hold the space exclusively."""
    if await passes.next_ids(space, _CONVERSATIONS, "", 1):
        await passes.start(space, Pass.MEMORIES, [change.model_dump()])


async def conversations_after(space: Space, after: str) -> list[str]:
    """The next batch of those that a correction may reach."""
    return await passes.next_ids(space, _CONVERSATIONS, after, BATCH)


async def reached_in(
    space: Space, ids: Sequence[str], origin: Origin, *, to_edit: bool = False
) -> list[Fact]:
    """Only an erasure reaches summaries. Facts that are read `to_edit` are locked."""
    query = _REACHED.get(origin, _CURRENT)
    query = query.with_for_update(of=facts, key_share=True) if to_edit else query
    rows = await space.transaction.rows(query, {"ids": ids})
    return [Fact.from_columns(row.items()) for row in rows]
