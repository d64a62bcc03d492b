"""Stage A: whether the persona can answer, and when it picks up the phone."""

from datetime import datetime, timedelta

from app.adapters.ports import Flag
from app.availability.outlook import load_outlook
from app.availability.schemas import State
from app.conversations.models import Turn
from app.conversations.store import queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.message import Message
from app.conversations.turns import lifecycle, timing
from app.conversations.turns.check_in_times import after_quiet_hours
from app.registry import usage

OVER_BUDGET = "The conversation has used up its budget of tokens for today."

_MODE_IN_WORDS = {"offline": "offline", "do_not_disturb": "busy"}
_SHORT_WAIT = timedelta(seconds=10)
_STAYS_UP_FOR = timedelta(hours=1)
_LONGEST_PUTTING_OFF = timedelta(days=2)


async def admit(conversation: HeldConversation, turn: Turn) -> None:
    """Leave the turn waiting, deferred or blocked. No model is called."""
    await _place(conversation, turn)
    screen_if_waiting(conversation, turn)


def screen_if_waiting(conversation: HeldConversation, turn: Turn) -> None:
    """A capable model sees a crisis when it plans a reply. If that is far off, it looks now."""
    runtime, progress = conversation.space.runtime, turn.progress
    is_soon = (
        turn.status == "waiting"
        and (turn.wake_at or conversation.now) - conversation.now < _SHORT_WAIT
    )
    own = runtime.serving(turn.persona_id, conversation.id, conversation.settings.model)
    is_needed = not is_soon if own.models.writers.screen else runtime.models.writers.screen
    for id_ in turn.message_ids if is_needed and not progress.is_urgent else ():
        if id_ not in progress.screened_ids:
            progress.screened_ids.append(id_)
            conversation.screen_later(id_)


async def reconsider(conversation: HeldConversation, message: Message, flags: set[Flag]) -> None:
    """More is known of a message than when it came: it was edited, transcribed or screened."""
    space = conversation.space
    turn = next((one for one in conversation.open_turns if message.id in one.message_ids), None)
    if turn is None and message.turn_id:
        turn = await queries.get_turn(space, conversation.id, message.turn_id)
        if turn.status != "blocked" or turn.superseded_by:
            return None
    if turn is None or turn.progress.sent:
        return None
    if "crisis" not in flags:
        turn.progress.screened_ids = [
            id_ for id_ in turn.progress.screened_ids if id_ != message.id
        ]
        return None if turn.is_running else screen_if_waiting(conversation, turn)
    if turn.ended_at:
        dropped, turn = turn, conversation.gathering or conversation.new_turn("reply")
        turn.message_ids[:0], dropped.superseded_by = dropped.message_ids, turn.id
        conversation.amend(dropped)
    turn.progress.is_urgent, turn.progress.is_backlog, turn.progress.held_until = True, False, None
    if turn.is_running:
        return lifecycle.plan_afresh(conversation, turn)
    return await admit(conversation, turn)


async def _place(conversation: HeldConversation, turn: Turn) -> None:
    current = turn.progress.availability = (await conversation.days()).state(conversation.now)
    longest = conversation.settings.max_wait_seconds
    deadline = None if longest is None else turn.arrived_at + timedelta(seconds=longest)

    if turn in conversation.follow_ups and not conversation.settings.may_follow_up:
        await lifecycle.abandon(conversation, turn, "cancelled", "Follow-ups are off.")
        return
    if turn.is_own_idea and await _hold_back(conversation, turn, current):
        return
    if await _wait_for_budget(conversation, turn):
        return
    is_owed_now = turn.progress.is_asked_for or turn.progress.is_regeneration
    if turn.progress.is_urgent:
        _hurry(conversation, turn)
    elif (
        is_owed_now
        or is_staying_up(conversation, turn)
        or _will_answer(conversation, turn, current)
    ):
        if turn.status != "waiting":
            _start_waiting(conversation, turn, _reply_wait(conversation, turn, current))
    elif conversation.settings.when_unavailable == "drop" or turn.is_unprompted:
        lifecycle.end(conversation, turn, "blocked", _explain(current))
    elif deadline is None or conversation.now < deadline:
        online_at = (await load_outlook(conversation.space, conversation.id)).online_at
        away = f"being {_MODE_IN_WORDS[current.mode]}"
        turn.progress.held_up_by = current.reason or turn.progress.held_up_by or away
        until = min(filter(None, (online_at, deadline)), default=None)
        lifecycle.defer(conversation, turn, until, _explain(current))
    elif turn.status != "waiting":
        _start_waiting(conversation, turn, 0)


async def _wait_for_budget(conversation: HeldConversation, turn: Turn) -> bool:
    if turn.progress.is_greeting and not turn.message_ids:
        return False
    is_owed = turn.progress.is_urgent or turn.progress.is_asked_for
    until = await usage.over_budget_until(
        conversation.space, conversation.id, conversation.settings, is_owed=is_owed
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


def _hurry(conversation: HeldConversation, turn: Turn) -> None:
    """One that is backing off from a failed model call keeps its time."""
    if turn.status != "waiting" or not turn.progress.attempts:
        _start_waiting(conversation, turn, 0)


def is_staying_up(conversation: HeldConversation, turn: Turn) -> bool:
    """Having answered a crisis, she does not go back to sleep in the middle of the talk."""
    crisis_at = conversation.row.crisis_at
    return bool(turn.message_ids and crisis_at and conversation.now - crisis_at < _STAYS_UP_FOR)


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
    if is_staying_up(conversation, turn):
        return pace.settle_seconds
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


def _explain(current: State) -> str:
    state = f"The persona is {_MODE_IN_WORDS[current.mode]}"
    return f"{state}: {current.reason}" if current.reason else f"{state}."
