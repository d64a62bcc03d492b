"""The right to plan a turn. It is renewed while the model works, and checked again at commit."""

from datetime import timedelta

from app.conversations import events
from app.conversations.models import ClaimedTurn, Turn
from app.conversations.store.held import HeldConversation
from app.conversations.turns import failure, lifecycle, promises
from app.conversations.turns.admission import admit, is_staying_up
from app.jobs.attempts import OvertakenError

RENEW_SECONDS = 3

_TERM = timedelta(seconds=10)


async def claim(conversation: HeldConversation, turn_id: str) -> ClaimedTurn | None:
    """Move a turn that is due one step on, and lease it if it is ready for planning."""
    turn = conversation.open_turn(turn_id)
    if turn is None or not _needs_a_look(conversation, turn):
        return None
    promises.schedule_next(conversation, turn)
    if await lifecycle.expire_if_too_late(conversation, turn):
        return None
    if turn.status == "planning":
        # Its lease has run out, so whoever held it is dead or frozen.
        lifecycle.start_over(conversation, turn, conversation.now)
    if turn.ended_at is None:
        await admit(conversation, turn)
    if turn.status != "waiting" or not lifecycle.is_due(conversation, turn):
        return None
    row = conversation.row
    lacks_a_description = not set(row.undescribed_ids).isdisjoint(turn.message_ids)
    if conversation.running or (lacks_a_description and not turn.progress.is_urgent):
        turn.wake_at = None  # The end of that turn, or the description, sets it again.
        return None
    turn.progress.is_queued = conversation.must_wait(turn)
    if turn.progress.is_queued:
        # The other's end wakes it. The alarm is for a speaker who is deleted.
        lifecycle.wait_until(turn, conversation.now + _TERM)
        return None
    _begin_planning(conversation, turn)
    return ClaimedTurn(
        turn=turn,
        now=conversation.now,
        persona=conversation.space.persona,
        settings=conversation.settings,
        days=await conversation.days(),
        dialogue_start=(row.dialogue_at, row.dialogue_seq or 0) if row.dialogue_at else None,
        follow_ups=conversation.follow_ups,
        is_paused=row.is_paused_at(conversation.now),
        has_spoken=bool(row.last_persona_at or row.last_user_at),
        is_staying_up=is_staying_up(conversation, turn),
        is_in_doubt=not set(row.stale_ids).isdisjoint(turn.progress.subject_ids),
        room=conversation.scene_for(turn),
    )


def still_ours(conversation: HeldConversation, claimed: Turn) -> Turn:
    """The turn as it is now, unless its lease has been lost since it was claimed."""
    turn = conversation.open_turn(claimed.id)
    if turn is None or turn.lease != claimed.lease:
        raise OvertakenError
    return turn


async def renew(conversation: HeldConversation, claimed: Turn) -> None:
    _extend(conversation, still_ours(conversation, claimed))


def _needs_a_look(conversation: HeldConversation, turn: Turn) -> bool:
    if turn.lease_until:
        return turn.lease_until <= conversation.space.runtime.clocks.wall.now()
    return turn.status != "delivering" and lifecycle.is_due(conversation, turn)


def _begin_planning(conversation: HeldConversation, turn: Turn) -> None:
    row, progress = conversation.row, turn.progress
    # A reminder takes over no failed reply, as it has to go out even if the model fails again.
    if turn.message_ids or not progress.is_asked_for:
        failure.take_over_retries(conversation, turn)
        turn.message_ids, row.unanswered_ids = row.unanswered_ids + turn.message_ids, []
    if turn.message_ids and progress.planning_at is None:
        conversation.publish(events.READ, events.Read(message_ids=turn.message_ids))
    lifecycle.begin_planning(turn)
    progress.attempts += 1
    progress.planning_at = conversation.now
    _extend(conversation, turn)


def _extend(conversation: HeldConversation, turn: Turn) -> None:
    turn.lease_until = conversation.space.runtime.clocks.wall.now() + _TERM
    # The model's own time counts toward the typing.
    typing = events.Typing(until=conversation.now + _TERM, turn_id=turn.id)
    conversation.publish(events.TYPING, typing)
