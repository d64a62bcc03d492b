"""Stage A: whether the persona can answer, and when it picks up the phone."""

from datetime import datetime, timedelta

from app.availability.outlook import load_outlook
from app.availability.schemas import State
from app.conversations.models import Turn
from app.conversations.store.held import HeldConversation
from app.conversations.turns import lifecycle, timing
from app.conversations.turns.check_in_times import after_quiet_hours
from app.registry import usage

OVER_BUDGET = "The conversation has used up its budget of tokens for today."

_MODE_IN_WORDS = {"offline": "offline", "do_not_disturb": "busy"}
_LONGEST_PUTTING_OFF = timedelta(days=2)


async def admit(conversation: HeldConversation, turn: Turn) -> None:
    """Leave the turn waiting, deferred or blocked. No model is called."""
    current = turn.progress.availability = (await conversation.days()).state(conversation.now)
    deadline = _deadline(conversation, turn)

    if turn in conversation.follow_ups and not conversation.settings.may_follow_up:
        lifecycle.end(conversation, turn, "cancelled", "Follow-ups are off.")
        return
    if turn.is_own_idea and await _hold_back(conversation, turn, current):
        return
    if await _wait_for_budget(conversation, turn):
        return
    is_owed_now = turn.progress.is_asked_for or turn.progress.is_regeneration
    if is_owed_now or _will_answer(conversation, turn, current):
        if turn.status != "waiting":
            _start_waiting(conversation, turn, _reply_wait(conversation, turn, current))
    elif conversation.settings.when_unavailable == "drop" or turn.is_unprompted:
        lifecycle.end(conversation, turn, "blocked", _explain(current))
    elif deadline is None or conversation.now < deadline:
        online_at = (await load_outlook(conversation.space, conversation.id)).online_at
        turn.progress.held_up_by = current.reason or turn.progress.held_up_by or _away(current)
        until = min(filter(None, (online_at, deadline)), default=None)
        lifecycle.defer(conversation, turn, until, _explain(current))
    elif turn.status != "waiting":
        _start_waiting(conversation, turn, 0)


async def _wait_for_budget(conversation: HeldConversation, turn: Turn) -> bool:
    if turn.progress.is_greeting and not turn.message_ids:
        return False
    until = await usage.over_budget_until(
        conversation.space, conversation.id, conversation.settings
    )
    if until and turn.is_own_idea:
        lifecycle.end(conversation, turn, "blocked", OVER_BUDGET)
    elif until:
        lifecycle.defer(conversation, turn, until, OVER_BUDGET)
    return until is not None


async def _hold_back(conversation: HeldConversation, turn: Turn, current: State) -> bool:
    """What nobody asked for keeps to a pause, to the quiet hours and to her own free time."""
    now, settings = conversation.now, conversation.settings
    if conversation.row.is_paused_at(now):
        lifecycle.end(conversation, turn, "cancelled", "The user has paused openers.")
        return True
    if turn.kind != "follow_up":
        return False
    at: datetime | None = after_quiet_hours(now, settings)
    if at == now and current.mode != "online":
        at = (await load_outlook(conversation.space, conversation.id)).online_at
    if at is None or at - turn.arrived_at > _LONGEST_PUTTING_OFF:
        lifecycle.end(conversation, turn, "blocked", _explain(current))
    elif at > now:
        seconds = timing.catching_up(settings.speeds, conversation.space.runtime.random)
        lifecycle.schedule(turn, at + timedelta(seconds=seconds))
    return at != now or turn.ended_at is not None


def _will_answer(conversation: HeldConversation, turn: Turn, current: State) -> bool:
    if current.mode != "do_not_disturb" or turn.status == "deferred":
        return current.mode == "online"
    progress = turn.progress
    if progress.busy_roll is None:
        in_exchange = timing.in_exchange(conversation.row.last_persona_at, conversation.now)
        progress.busy_roll = 0 if in_exchange else 1 - conversation.space.runtime.random.random()
    return progress.busy_roll <= conversation.settings.busy_reply_probability


def _reply_wait(conversation: HeldConversation, turn: Turn, current: State) -> float:
    speaks_first = turn.kind != "reply" and turn.status == "scheduled"
    if turn.is_retry or turn.progress.is_regeneration or speaks_first:
        return 0
    pace, random = conversation.settings.speeds, conversation.space.runtime.random
    in_exchange = timing.in_exchange(conversation.row.last_persona_at, conversation.now)
    seconds = timing.reply_wait(pace, current.mode, random, in_exchange=in_exchange)
    has_slept = turn.status == "deferred" and not in_exchange
    return seconds + (timing.catching_up(pace, random) if has_slept else 0)


def _start_waiting(conversation: HeldConversation, turn: Turn, seconds: float) -> None:
    # Count from the waking itself, not from the moment that a worker noticed it.
    since = min(conversation.now, turn.wake_at or conversation.now)
    progress = turn.progress
    progress.wait_seconds = seconds
    progress.noticed_at = progress.ready_at = since + timedelta(seconds=seconds)
    turn.reason = None
    lifecycle.wait_until(turn, progress.ready_at)


def _deadline(conversation: HeldConversation, turn: Turn) -> datetime | None:
    seconds = conversation.settings.max_wait_seconds
    return None if seconds is None else turn.arrived_at + timedelta(seconds=seconds)


def _away(current: State) -> str:
    return f"being {_MODE_IN_WORDS[current.mode]}"


def _explain(current: State) -> str:
    state = f"The persona is {_MODE_IN_WORDS[current.mode]}"
    return f"{state}: {current.reason}" if current.reason else f"{state}."
