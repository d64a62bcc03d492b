"""What follows a failed attempt at a turn."""

from datetime import datetime, timedelta

from app.adapters.ports import ContentRefusedError, ModelError
from app.conversations.models import Turn
from app.conversations.store.held import HeldConversation
from app.conversations.turns import lifecycle, promises


async def back_off(conversation: HeldConversation, turn: Turn, why: str, delay: timedelta) -> None:
    turn.reason = f"Trying again: {why}"
    lifecycle.start_over(conversation, turn, conversation.now + delay)


async def fail(conversation: HeldConversation, turn: Turn, error: ModelError) -> None:
    """Its messages join the next turn. After a passing fault, the server starts that one."""
    if turn.progress.replaces:
        return lifecycle.end(conversation, turn, "failed", str(error))  # The old reply stands.
    owed = [] if turn.progress.sent else turn.message_ids
    if owed and turn.progress.is_asked_for:
        # A reminder that a message had joined goes out by itself.
        promises.remind(conversation, turn, conversation.now)
        turn.context, turn.progress.is_asked_for = None, False
    if isinstance(error, ContentRefusedError):
        for message in await conversation.messages(owed):
            await conversation.rewrite(message, message.refused())
        owed = []
    if owed and (successor := conversation.gathering):
        successor.message_ids = owed + successor.message_ids
        successor.progress.is_urgent |= turn.progress.is_urgent
        turn.progress.retry_at = max(conversation.now, successor.expected_at or conversation.now)
    elif retry_at := _retry_time(conversation, turn, error):
        retry = conversation.new_turn(
            "reply" if turn.kind == "proactive" else turn.kind, turn.arrived_at
        )
        retry.message_ids, retry.context = list(owed), turn.context
        retry.progress.failing_since = turn.progress.failing_since or conversation.now
        lifecycle.carry_on(turn, retry)
        lifecycle.schedule(retry, retry_at)
        turn.progress.retry_at, turn.superseded_by = retry_at, retry.id
    else:
        conversation.row.unanswered_ids += owed
        return await lifecycle.abandon(conversation, turn, "failed", str(error))
    return lifecycle.end(conversation, turn, "failed", str(error))


def take_over_retries(conversation: HeldConversation, turn: Turn) -> None:
    """A caller who asks for a turn after a failure must not get a second answer later."""
    for retry in conversation.open_turns:
        if retry.is_retry and (retry.message_ids or retry.context == turn.context):
            lifecycle.hand_over(conversation, retry, turn, "Another turn began first.")


def _retry_time(conversation: HeldConversation, turn: Turn, error: ModelError) -> datetime | None:
    runtime, now = conversation.space.runtime, conversation.now
    since, patience = turn.progress.failing_since or now, runtime.config.wait_out_faults_for
    if not turn.message_ids:
        patience = min(patience, lifecycle.longest_lateness(turn))
    if not error.is_passing or turn.is_unprompted or turn.progress.sent or now >= since + patience:
        return None
    return min(now + runtime.retries.pause_in_outage(error, now - since), since + patience)
