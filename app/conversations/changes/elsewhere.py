"""Carrying a change to the person's other conversations, whose prompts and summaries draw on it."""

from collections.abc import Sequence

from sqlalchemy import func

from app.conversations.changes import summaries
from app.conversations.store import traces
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import lock_within
from app.conversations.turns import intake
from app.memory.models import KNOWLEDGE, Fact, Kind, facts
from app.memory.scope import READER, visible_facts

_SEEN_BY_LEARNING = (*KNOWLEDGE, Kind.OPEN_THREAD)
_FIRST_LEARNED = (
    visible_facts()
    .where(facts.c.conversation_id == READER, facts.c.kind.in_(_SEEN_BY_LEARNING))
    .with_only_columns(func.min(facts.c.seq))
)


async def forget(conversation: HeldConversation, fact: Fact, *, stays: bool = False) -> None:
    """Its words have changed or gone. One that `stays` as history may also stay in traces."""
    if fact.kind not in (*_SEEN_BY_LEARNING, Kind.MESSAGE):
        return
    for other_id in (await conversation.scope()).others:
        async with lock_within(conversation.space, other_id) as other:
            showing = set() if stays else await traces.strike_elsewhere(other.space, other_id, fact)
            if fact.kind != Kind.MESSAGE:
                showing |= await summaries.outdate(other, fact.seq, lambda _: False)
            await intake.plan_without(other, showing)


async def part_from(conversation: HeldConversation, other_ids: Sequence[str]) -> None:
    """It is no longer the same person's as these, so neither side keeps what the other told it."""
    for other_id in other_ids:
        async with lock_within(conversation.space, other_id) as other:
            await _forget_all_of(other, conversation)
            await _forget_all_of(conversation, other)


async def _forget_all_of(reader: HeldConversation, source: HeldConversation) -> None:
    space = reader.space
    showing = await traces.strike_conversation(space, reader.id, source.id)
    if first := await space.transaction.scalar(_FIRST_LEARNED, source.alone.parameters):
        showing |= await summaries.outdate(reader, first, lambda _: False)
    await intake.plan_without(reader, showing)
