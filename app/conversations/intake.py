"""What callers put into a conversation: a message, a request to speak first, a cancellation."""

import math
from datetime import timedelta

from app.conversations import lifecycle, messages, record, service, timing
from app.conversations.admission import admit
from app.conversations.care.notices import notices_due
from app.conversations.locked import LockedConversation
from app.conversations.models import Turn
from app.conversations.schemas import MessageCreate, Notice, TurnCreate
from app.kit.errors import ConflictError, TooManyError
from app.memory.models import Fact

_MOST_INTERRUPTIONS = 3
_MINUTE = timedelta(minutes=1)


async def receive(
    conversation: LockedConversation, request: MessageCreate, crisis: Notice | None
) -> tuple[Fact, Turn | None]:
    """Store the message and find it a turn, in one transaction."""
    conversation.space.require_ready()
    if first := await _first_delivery(conversation, request):
        turn_id = first.metadata.get("turn_id")
        return first, turn_id and await service.get_turn(
            conversation.space, conversation.id, turn_id
        )

    _count_toward_limit(conversation, crisis)
    turn = conversation.gathering or conversation.new_turn("reply")
    message = messages.new_message(
        conversation.id,
        "user",
        request.text,
        conversation.now,
        external_id=request.external_id,
        turn_id=turn.id,
        notices=notices_due(conversation, request.text, crisis),
    )
    record.add_message(conversation, message)
    row = conversation.row
    turn.message_ids = [*row.unanswered_ids, *turn.message_ids, message.id]
    row.unanswered_ids, row.unanswered_openers, row.last_user_at = [], 0, conversation.now

    if running := conversation.running:
        _interrupt(conversation, running, turn)
    if turn.status == "waiting":
        _let_burst_settle(conversation, turn)
    await admit(conversation, turn)
    return message, turn


async def start_turn(conversation: LockedConversation, request: TurnCreate) -> Turn:
    """Have the persona speak first, now or later."""
    space = conversation.space
    space.require_ready()
    # An app may ask for the greeting whenever its chat opens, and it is still sent once.
    external_id = request.external_id or ("offhours:greeting" if request.greeting else None)
    if external_id and (first := await service.find_turn(space, conversation.id, external_id)):
        if (first.context, first.progress.is_greeting) != (request.context, request.greeting):
            raise _reused(external_id, "context")
        return first
    if request.greeting and not space.persona.greeting:
        raise ConflictError("no_greeting", "The persona has no `greeting`. Set one with PATCH.")
    _count_toward_limit(conversation)
    turn = conversation.new_turn("initiated", request.at)
    turn.context, turn.external_id = request.context, external_id
    turn.progress.is_greeting = request.greeting
    turn.expected_at = turn.wake_at = turn.arrived_at
    if request.at is None:
        await admit(conversation, turn)
    return turn


async def cancel_turn(conversation: LockedConversation, turn_id: str) -> Turn:
    if turn := conversation.open_turn(turn_id):
        lifecycle.end(conversation, turn, "cancelled", "The caller cancelled it.")
        return turn
    turn = await service.get_turn(conversation.space, conversation.id, turn_id)
    if turn.status != "cancelled":
        raise ConflictError("turn_ended", f"The turn has already ended as {turn.status}.")
    return turn


async def _first_delivery(conversation: LockedConversation, request: MessageCreate) -> Fact | None:
    if request.external_id is None:
        return None
    found = await messages.by_external_ids(
        conversation.space, conversation.id, [request.external_id]
    )
    if found and (found[0].statement, found[0].source) != (request.text, "user"):
        raise _reused(request.external_id, "text")
    return found[0] if found else None


def _count_toward_limit(conversation: LockedConversation, crisis: Notice | None = None) -> None:
    row, now = conversation.row, conversation.now
    if row.minute_began_at is None or not timedelta() <= now - row.minute_began_at < _MINUTE:
        row.minute_began_at, row.sent_this_minute = now, 0
    row.sent_this_minute += 1
    if row.sent_this_minute > (limit := conversation.space.runtime.policy.messages_per_minute):
        raise TooManyError(
            "too_many_messages",
            f"A conversation takes {limit} messages a minute at most. This one was not stored.",
            {"notices": [crisis.model_dump(mode="json")]} if crisis else None,
            retry_after=math.ceil((row.minute_began_at + _MINUTE - now).total_seconds()),
        )


def _interrupt(conversation: LockedConversation, running: Turn, successor: Turn) -> None:
    if not _may_interrupt(conversation, running):
        return
    if successor.status == "scheduled":
        # The persona is already at the keyboard, so there is no reply delay to sit out again.
        successor.progress.wait_seconds = conversation.settings.speeds.settle_seconds
        successor.progress.noticed_at = conversation.now
        successor.status = "waiting"
    lifecycle.hand_over(conversation, running, successor)


def _may_interrupt(conversation: LockedConversation, running: Turn) -> bool:
    """Someone who never stops typing still gets an answer."""
    progress, pace = running.progress, conversation.settings.speeds
    if progress.sent:
        return True
    assert progress.noticed_at and progress.ready_at
    out_of_patience = (
        progress.noticed_at
        < timing.patience_ends_at(pace, progress.noticed_at)
        <= progress.ready_at
    )
    return not out_of_patience and progress.interruptions < _MOST_INTERRUPTIONS


def _let_burst_settle(conversation: LockedConversation, turn: Turn) -> None:
    progress = turn.progress
    assert progress.noticed_at
    pace = conversation.settings.speeds
    progress.ready_at = timing.settled_at(pace, progress.noticed_at, conversation.now)
    # A turn that is backing off from a failed model call keeps its later time.
    lifecycle.wait_until(turn, max(progress.ready_at, turn.expected_at or progress.ready_at))


def _reused(external_id: str, what: str) -> ConflictError:
    message = f"The external_id {external_id!r} was already used with a different {what}."
    return ConflictError("external_id_reused", message)
