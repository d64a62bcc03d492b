"""A turn's states and moves, which docs/reference/internals/architecture.md draws."""

from datetime import datetime, timedelta

from app.conversations import events
from app.conversations.care.notices import tell_of_missed_reminder
from app.conversations.models import EndStatus, OpenStatus, Turn
from app.conversations.schemas import TurnView
from app.conversations.store.held import HeldConversation
from app.conversations.turns.check_in_times import next_check_in
from app.kit.ids import new_id

_TOO_LATE_TO_OPEN = timedelta(minutes=15)
_TOO_LATE_TO_FOLLOW_UP = timedelta(hours=3)
_TOO_LATE_IF_ASKED_FOR = timedelta(hours=24)

_ALWAYS = {"cancelled", "expired"}
_NEXT = {
    "scheduled": _ALWAYS | {"scheduled", "waiting", "deferred", "blocked", "interrupted"},
    "deferred": _ALWAYS | {"deferred", "waiting", "blocked", "interrupted"},
    "waiting": _ALWAYS | {"scheduled", "waiting", "deferred", "blocked", "planning", "interrupted"},
    "planning": _ALWAYS | {"waiting", "delivering", "interrupted", "failed", "blocked"},
    "delivering": _ALWAYS | {"delivering", "waiting", "interrupted", "completed"},
}


def _move(turn: Turn, status: OpenStatus | EndStatus, at: datetime | None) -> None:
    """`at` is its next alarm, which the conversation sets when it is saved."""
    if status not in _NEXT.get(turn.status, ()):
        raise RuntimeError(f"A turn cannot go from {turn.status} to {status}.")
    turn.status, turn.lease, turn.lease_until = status, None, None
    turn.expected_at = turn.wake_at = at


def schedule(turn: Turn, at: datetime) -> None:
    _move(turn, "scheduled", at)
    turn.progress.is_backlog = not turn.progress.is_asked_for


def wait_until(turn: Turn, at: datetime) -> None:
    _move(turn, "waiting", at)


def defer(conversation: HeldConversation, turn: Turn, until: datetime | None, why: str) -> None:
    is_news = (turn.status, turn.expected_at) != ("deferred", until)
    _move(turn, "deferred", until)
    turn.reason, turn.progress.is_backlog = why, True
    if is_news:
        conversation.publish(events.TURN["deferred"], TurnView.of(turn))


def begin_planning(turn: Turn) -> None:
    expected_at = turn.expected_at
    _move(turn, "planning", None)
    turn.expected_at, turn.reason, turn.lease = expected_at, None, new_id("lease")


def deliver_at(turn: Turn, at: datetime) -> None:
    _move(turn, "delivering", at)


def end(
    conversation: HeldConversation, turn: Turn, status: EndStatus, reason: str | None = None
) -> None:
    if status != "completed":
        _withdraw_unsent(conversation, turn)
    _move(turn, status, None)
    turn.reason, turn.ended_at, turn.progress.rejected = reason, conversation.now, []
    conversation.publish(events.TURN[status], TurnView.of(turn))
    _note_for_insights(conversation, turn)
    space = conversation.space
    space.transaction.after_commit(space.runtime.metrics.turns.labels(status).inc)
    if turn.message_ids and conversation.row.learn_at is None:
        conversation.plan_to_learn()  # It has waited for a reply, and none came.
    resume_queued(conversation)
    set_check_in(conversation)


def _note_for_insights(conversation: HeldConversation, turn: Turn) -> None:
    """A reply that only takes another's place adds nothing."""
    sent = 0 if turn.progress.has_replaced else len(turn.progress.sent)
    if sent or turn.status == "failed":
        noted = conversation.note_activity()
        noted.persona_messages += sent
        noted.openers += bool(sent) and not (turn.message_ids or turn.progress.is_asked_for)
        noted.failed_turns += turn.status == "failed"


async def abandon(
    conversation: HeldConversation, turn: Turn, status: EndStatus, reason: str
) -> None:
    """End a turn that nothing takes over. If it was a reminder, the user is told."""
    if turn.progress.is_asked_for and not turn.progress.sent:
        await tell_of_missed_reminder(conversation, turn.arrived_at)
    end(conversation, turn, status, reason)


def is_due(conversation: HeldConversation, turn: Turn) -> bool:
    return turn.wake_at is not None and turn.wake_at <= conversation.now


def longest_lateness(turn: Turn) -> timedelta:
    """For a turn that answers no message."""
    if turn.progress.is_asked_for:
        return _TOO_LATE_IF_ASKED_FOR
    return _TOO_LATE_TO_FOLLOW_UP if turn.kind == "follow_up" else _TOO_LATE_TO_OPEN


async def expire_if_too_late(conversation: HeldConversation, turn: Turn) -> bool:
    """After an outage a reply is still owed, but a "good morning" in the afternoon is not."""
    lateness = conversation.now - (turn.wake_at or turn.progress.planning_at or conversation.now)
    if turn.message_ids or lateness < longest_lateness(turn):
        return False
    minutes = int(lateness.total_seconds() // 60)
    await abandon(conversation, turn, "expired", f"Its time passed {minutes} minutes ago.")
    return True


def hand_over(
    conversation: HeldConversation, turn: Turn, successor: Turn, why: str = "The user wrote again."
) -> None:
    """End a turn that another has overtaken."""
    if not turn.progress.sent:
        successor.message_ids = turn.message_ids + successor.message_ids
        contexts = dict.fromkeys(filter(None, [turn.context, successor.context]))
        successor.context = "\n".join(contexts) or None
        successor.arrived_at = turn.arrived_at
        carry_on(turn, successor)
        successor.progress.interruptions = turn.progress.interruptions + 1
    turn.superseded_by = successor.id
    end(conversation, turn, "interrupted", why)


def carry_on(turn: Turn, successor: Turn) -> None:
    before, after = turn.progress, successor.progress
    after.busy_roll = before.busy_roll
    after.is_asked_for |= before.is_asked_for
    after.is_urgent |= before.is_urgent
    after.in_room = after.in_room or before.in_room
    after.screened_ids += before.screened_ids
    after.raised_ids += before.raised_ids if turn.kind == "follow_up" else []
    if before.is_regeneration and successor.message_ids == turn.message_ids:
        after.is_regeneration, after.hint, after.rejected = True, before.hint, before.rejected
    after.subject_ids = [*after.subject_ids, *before.subject_ids]


def start_over(conversation: HeldConversation, turn: Turn, at: datetime) -> None:
    """Put a running turn back, to be planned again."""
    successor = conversation.gathering
    # A reminder does not join a reply that is itself failing.
    if successor and successor.message_ids and (turn.message_ids or not successor.is_retry):
        hand_over(conversation, turn, successor)
    else:
        _withdraw_unsent(conversation, turn)
        wait_until(turn, at)
        resume_queued(conversation)


def plan_afresh(conversation: HeldConversation, turn: Turn) -> None:
    """Start over through no fault of the model, so with all of its attempts."""
    turn.progress.ready_at, turn.progress.attempts = conversation.now, 0
    start_over(conversation, turn, conversation.now)


def set_check_in(conversation: HeldConversation) -> None:
    row = conversation.row
    row.check_in_at = next_check_in(row, conversation.settings, conversation.now)


def _withdraw_unsent(conversation: HeldConversation, turn: Turn) -> None:
    progress = turn.progress
    for file in filter(None, (bubble.file for bubble in progress.bubbles)):
        conversation.settle_file(file.id, None)
    progress.withdrawn_bubbles += len(progress.bubbles) - len(progress.sent)
    progress.bubbles, progress.tool_calls = progress.sent, []
    if not progress.sent:
        progress.reaction = progress.reply_to = None


def ring_deferred(conversation: HeldConversation) -> None:
    for turn in conversation.open_turns:
        if turn.status == "deferred":
            turn.wake_at = conversation.now


def resume_queued(conversation: HeldConversation) -> None:
    """A turn that fell due while another ran, or a file was described, waits with no alarm."""
    for queued in conversation.open_turns:
        if queued.status == "waiting" and queued.wake_at is None:
            wait_until(queued, conversation.now)
