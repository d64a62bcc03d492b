"""When a reply that is on its way arrives: as she types, the user types, or the pace changes."""

from datetime import datetime, timedelta

from app.conversations import events
from app.conversations.models import Turn
from app.conversations.store.held import HeldConversation
from app.conversations.turns import admission, lifecycle, timing

_HOLD = timedelta(seconds=5)
_LONGEST_HOLD = timedelta(seconds=30)


async def hold_for_typing(conversation: HeldConversation) -> None:
    """Someone who never stops typing still gets an answer."""
    for turn in conversation.open_turns:
        progress = turn.progress
        is_near = turn.is_running or (
            turn.status == "waiting"
            and (turn.wake_at or conversation.now) < conversation.now + _HOLD
        )
        if not is_near or progress.sent or progress.is_urgent:
            continue
        progress.first_held_at = progress.first_held_at or conversation.now
        until = min(conversation.now + _HOLD, progress.first_held_at + _LONGEST_HOLD)
        progress.held_until = until
        if turn.wake_at is None or turn.wake_at >= until:
            continue
        if turn.status == "waiting":
            progress.ready_at = until
            lifecycle.wait_until(turn, until)
        else:
            start_typing(conversation, turn, progress.ready_at or conversation.now)


def start_typing(conversation: HeldConversation, turn: Turn, since: datetime) -> None:
    if bubble := turn.progress.next_bubble:
        bubble.due_at = since + timedelta(seconds=bubble.typing_seconds)
        if turn.progress.held_until:
            bubble.due_at = max(bubble.due_at, turn.progress.held_until)
        lifecycle.deliver_at(turn, bubble.due_at)
        if bubble.due_at > conversation.now:
            conversation.publish(events.TYPING, events.Typing(until=bubble.due_at, turn_id=turn.id))


def retime(conversation: HeldConversation) -> None:
    """As if the pace in force had been so from the start."""
    for turn in conversation.open_turns:
        if turn.progress.is_urgent:
            continue
        if turn.status == "waiting" and turn.wake_at and not turn.progress.attempts:
            _wait_anew(conversation, turn)
            admission.screen_if_waiting(conversation, turn)
        elif turn.status == "delivering":
            _type_anew(conversation, turn)


def _wait_anew(conversation: HeldConversation, turn: Turn) -> None:
    progress = turn.progress
    if turn.kind != "reply" or progress.is_regeneration or not progress.noticed_at:
        return
    since = progress.noticed_at - timedelta(seconds=progress.wait_seconds or 0)
    progress.wait_seconds = timing.reply_wait(
        conversation.settings.speeds,
        progress.availability.mode if progress.availability else "online",
        conversation.space.runtime.random,
        in_exchange=timing.in_exchange(conversation.row.last_persona_at, since),
    )
    noticed_at = max(conversation.now, since + timedelta(seconds=progress.wait_seconds))
    progress.noticed_at = progress.ready_at = noticed_at
    lifecycle.wait_until(turn, noticed_at)


def _type_anew(conversation: HeldConversation, turn: Turn) -> None:
    if not (following := turn.progress.next_bubble) or not following.due_at:
        return
    since = following.due_at - timedelta(seconds=following.typing_seconds)
    pace, random = conversation.settings.speeds, conversation.space.runtime.random
    for bubble in turn.progress.bubbles:
        if bubble.text is not None:
            bubble.typing_seconds = timing.bubble_seconds(pace, bubble, random)
    earliest = conversation.now - timedelta(seconds=following.typing_seconds)
    start_typing(conversation, turn, max(since, earliest))
