"""The ways in which a turn waits, starts over and ends."""

from datetime import datetime

from app.conversations.check_in_times import next_check_in
from app.conversations.locked import LockedConversation
from app.conversations.models import EndStatus, Turn
from app.conversations.schemas import TurnView


def wait_until(turn: Turn, at: datetime) -> None:
    turn.status, turn.lease = "waiting", None
    turn.expected_at = turn.wake_at = at


def withdraw_unsent(turn: Turn) -> None:
    progress = turn.progress
    progress.withdrawn_bubbles += len(progress.bubbles) - len(progress.sent)
    progress.bubbles, progress.tool_calls = progress.sent, []


def end(
    conversation: LockedConversation, turn: Turn, status: EndStatus, reason: str | None = None
) -> None:
    if status != "completed":
        withdraw_unsent(turn)
    turn.status, turn.reason, turn.ended_at = status, reason, conversation.now
    turn.expected_at = turn.wake_at = turn.lease = None
    conversation.publish(f"turn.{status}", TurnView.of(turn))
    space = conversation.space
    space.transaction.after_commit(space.runtime.metrics.turns.labels(status).inc)
    _make_way(conversation)
    plan_check_in(conversation)


def plan_check_in(conversation: LockedConversation) -> None:
    row = conversation.row
    row.check_in_at = next_check_in(row, conversation.settings, conversation.now)


def fail(conversation: LockedConversation, turn: Turn, reason: str) -> None:
    """The turn's messages stay unanswered, and join the next turn."""
    if successor := conversation.gathering:
        successor.message_ids = turn.message_ids + successor.message_ids
    else:
        conversation.row.unanswered_ids = conversation.row.unanswered_ids + turn.message_ids
    end(conversation, turn, "failed", reason)


def hand_over(conversation: LockedConversation, turn: Turn, successor: Turn) -> None:
    """End a turn that the user's newer messages have overtaken."""
    if not turn.progress.sent:
        successor.message_ids = turn.message_ids + successor.message_ids
        successor.context = successor.context or turn.context
        successor.arrived_at = turn.arrived_at
        successor.progress.busy_roll = turn.progress.busy_roll
        successor.progress.interruptions = turn.progress.interruptions + 1
    turn.superseded_by = successor.id
    end(conversation, turn, "interrupted", "The user wrote again.")


def start_over(conversation: LockedConversation, turn: Turn, at: datetime) -> None:
    """Put a running turn back, to be planned again."""
    successor = conversation.gathering
    if successor and successor.message_ids:
        hand_over(conversation, turn, successor)
    else:
        withdraw_unsent(turn)
        wait_until(turn, at)
        _make_way(conversation)


def _make_way(conversation: LockedConversation) -> None:
    for queued in conversation.open_turns:
        if queued.status == "waiting" and queued.wake_at is None:
            wait_until(queued, conversation.now)
