"""Carrying a change to the conversations whose prompts and summaries draw on this one.

They are the same person's others with her. For a seat in a room, they are its members' DMs.
"""

from collections.abc import Sequence

from sqlalchemy import func, text

from app.conversations.changes import summaries
from app.conversations.store import traces
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import lock_within
from app.conversations.store.queries import scope_for
from app.conversations.turns import intake
from app.memory.models import KNOWLEDGE, Fact, Kind, facts
from app.memory.scope import READER, visible_facts
from app.registry.spaces import Space

_SEEN_BY_LEARNING = (*KNOWLEDGE, Kind.OPEN_THREAD)
_FIRST_LEARNED = (
    visible_facts()
    .where(facts.c.conversation_id == READER, facts.c.kind.in_(_SEEN_BY_LEARNING))
    .with_only_columns(func.min(facts.c.seq))
)
_LOCK_MEMBERS_DMS = text("""
    SELECT dm.id FROM offhours.members AS m JOIN offhours.conversations AS dm USING (person_id)
    WHERE m.room_id = :room AND dm.persona_id = :persona
        AND coalesce(m.person_id = CAST(:person AS text), NOT m.has_left)
    ORDER BY dm.id FOR UPDATE OF dm
""")
_WITH_A_RUNNING_TURN = text("""
    SELECT conversation_id FROM offhours.turns
    WHERE persona_id = :persona AND conversation_id = ANY(:ids)
        AND status IN ('planning', 'delivering')
""")


async def forget(conversation: HeldConversation, fact: Fact, *, stays: bool = False) -> None:
    """Its words have changed or gone. One that `stays` as history may also stay in traces."""
    if fact.kind not in (*_SEEN_BY_LEARNING, Kind.MESSAGE):
        return
    if conversation.row.room_id and not stays and (readers := await _lock_dms(conversation)):
        showing = await traces.strike_elsewhere(conversation.space, readers, fact)
        await _plan_without(conversation.space, readers, showing)
    for other_id in (await conversation.scope()).others:
        async with lock_within(conversation.space, other_id) as other:
            showing = (
                set() if stays else await traces.strike_elsewhere(other.space, [other_id], fact)
            )
            if fact.kind != Kind.MESSAGE:
                showing |= await summaries.outdate(other, fact.seq, lambda _: False)
            await intake.plan_without(other, showing)


async def unlink_from(conversation: HeldConversation, other_ids: Sequence[str]) -> None:
    """It is no longer the same person's as these, so neither side keeps what the other told it."""
    for other_id in other_ids:
        async with lock_within(conversation.space, other_id) as other:
            await _forget_all_of(other, conversation)
            await _forget_all_of(conversation, other)


async def part_from_rooms(conversation: HeldConversation) -> None:
    """It is passing to another person, so its old prompts keep nothing of this one's rooms."""
    space = conversation.space
    for seat_id in (await scope_for(space, conversation.id, conversation.settings)).rooms:
        showing = await traces.strike_conversation(space, [conversation.id], seat_id)
        await intake.plan_without(conversation, showing)


async def forget_room(seat: HeldConversation, only_for: str | None = None) -> None:
    """The DMs of its members, or of that one person, keep nothing of the room."""
    if readers := await _lock_dms(seat, only_for):
        showing = await traces.strike_conversation(seat.space, readers, seat.id)
        await _plan_without(seat.space, readers, showing)


async def _lock_dms(seat: HeldConversation, only_for: str | None = None) -> list[str]:
    given = {"persona": seat.row.persona_id, "room": seat.row.room_id, "person": only_for}
    return [row[0] for row in await seat.space.transaction.rows(_LOCK_MEMBERS_DMS, given)]


async def _plan_without(space: Space, reader_ids: list[str], showing: set[str]) -> None:
    given = {"persona": space.persona.id, "ids": reader_ids}
    for (reader_id,) in await space.transaction.rows(_WITH_A_RUNNING_TURN, given):
        async with lock_within(space, reader_id) as reader:
            await intake.plan_without(reader, showing)


async def _forget_all_of(reader: HeldConversation, source: HeldConversation) -> None:
    space = reader.space
    showing = await traces.strike_conversation(space, [reader.id], source.id)
    if first := await space.transaction.scalar(_FIRST_LEARNED, source.alone.parameters):
        showing |= await summaries.outdate(reader, first, lambda _: False)
    await intake.plan_without(reader, showing)
