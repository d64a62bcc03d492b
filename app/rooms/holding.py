"""Holding a room for one step, and then carrying what a persona did in it to the others.

A turn in a room is the same code as in a DM. Only its conversation is a `Seat`, and each step that
plans or delivers it holds the whole room. So the lock order is always the room, then its seats.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from app.conversations.models import Turn
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import Arguments, ConversationRef, Result
from app.conversations.turns import lifecycle
from app.kit.errors import NotFoundError
from app.registry.rooms import room_of
from app.rooms import answering, changes, membership
from app.rooms.speaking import MOST_IN_A_ROW, named_in
from app.rooms.store import messages
from app.rooms.store.held import HeldRoom, Seat
from app.rooms.store.messages import Entry
from app.runtime import Runtime

_LATELY, _MOST_READ = 20, 2000


@asynccontextmanager
async def hold(runtime: Runtime, room_id: str, *, urgent: bool = False) -> AsyncIterator[HeldRoom]:
    async with runtime.database.transaction(urgent=urgent) as transaction:
        room = await HeldRoom.lock(runtime, transaction, room_id)
        yield room
        await finish(room)


async def finish(room: HeldRoom) -> None:
    for entry in await room.entries(room.deleted_ids):  # A regenerated reply.
        await changes.delete(room, entry)
    for seat, reacted in room.reacted:
        for entry in await room.entries([reacted.id]):
            await changes.react(room, entry, seat.author, reacted.emoji)
    for seat, entry in room.sent:
        await _pass_on(seat, entry)
    for seat in room.seats:
        for turn in seat.turns:
            await _review(seat, turn)
    _give_the_floor(room)
    room.save()


class SeatRef(ConversationRef):
    @asynccontextmanager
    async def lock(
        self, *, create: bool = False, urgent: bool = False, with_others: bool = False
    ) -> AsyncIterator[HeldConversation]:
        async with hold(self.runtime, str(room_of(self.id)), urgent=urgent) as room:
            if (seat := room.seat_of(self.persona_id)) is None:
                fault = f"This room has no persona {self.persona_id!r}."
                raise NotFoundError("persona_not_found", fault)
            yield seat

    async def change(
        self,
        step: Callable[[HeldConversation, *Arguments], Awaitable[Result]],
        *arguments: *Arguments,
        create: bool = False,
        urgent: bool = False,
    ) -> Result:
        async with self.lock(urgent=urgent) as seat:
            return await step(seat, *arguments)


def refer_to(runtime: Runtime, persona_id: str, conversation_id: str) -> ConversationRef:
    kind = SeatRef if room_of(conversation_id) else ConversationRef
    return kind(runtime, persona_id, conversation_id)


async def _pass_on(seat: Seat, entry: Entry) -> None:
    """One of her bubbles. She is now talking with whoever it answers, quotes or names."""
    room, activity = seat.room, seat.room.activity
    turn = next(one for one in seat.turns if one.id == entry.message.turn_id)
    progress, notes = turn.progress, turn.progress.in_room
    activity.in_a_row += not progress.has_replaced
    spoken_to = await _people_spoken_to(room, entry)
    if notes and progress.bubbles[0].message_id == entry.id:
        spoken_to = spoken_to or (await _people_answered(room, turn))[-1:]
    else:
        activity.note("persona", seat.persona.id, room.now)
    for person_id in spoken_to:
        was_asked = notes is not None and notes.cause == "addressed"
        activity.pair(person_id, seat.persona.id, room.now, was_asked=was_asked)
    await answering.hand_out(room, entry, await answering.choose_for_persona(room, entry, turn))


async def _review(seat: Seat, turn: Turn) -> None:
    room, progress, notes = seat.room, turn.progress, turn.progress.in_room
    if "user_is_minor" in progress.flags and progress.planned_at == room.now:
        if people := {*await _people_answered(room, turn)}:
            await membership.note_minor(room, min(people) if len(people) == 1 else None)
        for message_id in turn.message_ids if len(people) > 1 else ():
            room.screen_later(message_id)
    if turn.status == "completed" and not progress.sent:
        room.activity.part(seat.persona.id)
    if notes is None or turn.ended_at or turn.is_under_way or progress.is_urgent or turn.context:
        return
    if notes.is_between_personas and room.activity.in_a_row >= MOST_IN_A_ROW:
        lifecycle.end(seat, turn, "cancelled", "The personas have said enough for now.")
    elif notes.cause == "joins_in" and turn.status != "waiting":
        lifecycle.end(seat, turn, "cancelled", "Nobody had asked her, and the moment has passed.")


def _give_the_floor(room: HeldRoom) -> None:
    queued = [
        turn
        for seat, turn in room.open_turns
        if turn.progress.is_queued and turn.status == "waiting"
        if not (seat.running or seat.must_wait(turn))
    ]
    for turn in sorted(queued, key=lambda turn: (not turn.progress.is_urgent, turn.arrived_at))[:1]:
        lifecycle.wait_until(turn, min(room.now, turn.wake_at or room.now))


async def _people_answered(room: HeldRoom, turn: Turn) -> list[str]:
    return [*filter(None, (one.message.person_id for one in await room.entries(turn.message_ids)))]


async def _people_spoken_to(room: HeldRoom, hers: Entry) -> list[str]:
    """Among those who have written lately."""
    last = await messages.page(room.transaction, room.id, None, _LATELY, descending=True)
    named = named_in(hers.message.text[:_MOST_READ], {entry.speaker for _, entry in last})
    theirs = (one for _, one in last if one.speaker in named or one.id == hers.message.reply_to)
    return [*filter(None, (entry.message.person_id for entry in theirs))]
