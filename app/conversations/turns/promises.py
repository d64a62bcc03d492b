"""What she has promised: follow-ups, appointments, and to leave the user in peace."""

from datetime import UTC, datetime, timedelta

from app.conversations.models import Turn
from app.conversations.plan import (
    MOST_CALLS,
    DropPromise,
    FollowUp,
    MakeAppointment,
    PauseOpeners,
    ResumeOpeners,
    ToolResult,
)
from app.conversations.store.held import HeldConversation
from app.conversations.turns import lifecycle
from app.jobs.catalog import Job
from app.kit.text import shorten
from app.memory import facts as fact_store
from app.memory import relationship
from app.memory.models import Fact, Kind
from app.schedules import service as schedule_service
from app.schedules.schemas import EventCreate

Promise = FollowUp | MakeAppointment | DropPromise | PauseOpeners | ResumeOpeners

_MOST_OPEN = 10
_FURTHEST = timedelta(days=366)
_LONGEST_APPOINTMENT = timedelta(hours=12)
_MINUTE = timedelta(minutes=1)


class _RefusedError(Exception):
    """Its text is the reason, which goes in the trace."""


async def keep(conversation: HeldConversation, turn: Turn, *, is_cut_short: bool = False) -> None:
    """The turn has said its last. If it was cut short, only what the user asked for stands."""
    progress = turn.progress
    calls = [call for call in progress.tool_calls if isinstance(call, Promise)]
    for place, call in enumerate(calls):
        if is_cut_short and isinstance(call, FollowUp) and not call.user_asked:
            continue
        result = ToolResult(name=call.name, status="done")
        try:
            if place >= MOST_CALLS and not isinstance(call, PauseOpeners):
                raise _RefusedError(f"Too many: a turn makes {MOST_CALLS} promises at most.")
            await _run(conversation, turn, call)
        except _RefusedError as refusal:
            result.status, result.reason = "refused", str(refusal)
        progress.tool_results.append(result)
    if progress.raised_ids and progress.sent:
        threads = (await relationship.read(conversation.space, conversation.id)).open_threads
        await close_threads(conversation, [t for t in threads if t.id in progress.raised_ids])


async def take_back(conversation: HeldConversation, turn: Turn) -> None:
    """Its reply is being replaced. A pause stands, since it was the user who asked for that."""
    for call in turn.progress.tool_calls:
        if isinstance(call, FollowUp):
            then = _follow_ups_at(conversation, call.at)
            _drop(conversation, [one for one in then if one.created_at >= turn.created_at])
        elif isinstance(call, MakeAppointment):
            await _drop_appointments(conversation, call.start)


def follow_up_on(conversation: HeldConversation, thread: Fact) -> None:
    """She will ask how it went, unless she has already promised to."""
    at = relationship.time_to_ask(thread)
    if at is None or at < conversation.now or not conversation.settings.may_follow_up:
        return
    pending = conversation.follow_ups
    for turn in pending:
        is_then = timedelta() <= turn.arrived_at - thread.occurred_at < timedelta(days=1)
        if is_then and relationship.is_same_matter(turn.context or "", thread.statement):
            turn.progress.rests_on.append(thread.id)
            return
    if len(pending) < _MOST_OPEN:
        _schedule(conversation, at, f"Ask how this went: {thread.statement}", [thread.id])


async def close_threads(conversation: HeldConversation, threads: list[Fact]) -> None:
    await fact_store.retire(conversation.space, threads)
    stop_asking(conversation, threads)


def stop_asking(conversation: HeldConversation, threads: list[Fact]) -> None:
    ids = {thread.id for thread in threads}
    for turn in conversation.follow_ups:
        if turn.is_own_idea and not ids.isdisjoint(turn.progress.rests_on):
            lifecycle.end(conversation, turn, "cancelled", "Its subject is no longer open.")


def set_pause(conversation: HeldConversation, until: datetime | None, *, is_paused: bool) -> None:
    conversation.row.is_paused, conversation.row.paused_until = is_paused, until
    lifecycle.set_check_in(conversation)


async def _run(conversation: HeldConversation, turn: Turn, call: Promise) -> None:
    match call:
        case FollowUp():
            _follow_up(conversation, turn, call)
        case MakeAppointment():
            await _make_appointment(conversation, turn, call)
        case DropPromise():
            found = _follow_ups_at(conversation, call.at)
            _drop(conversation, found)
            if not await _drop_appointments(conversation, call.at) and not found:
                raise _RefusedError("Nothing was promised for that time.")
        case PauseOpeners():
            until = _coming(conversation, turn, call.until, furthest=None) if call.until else None
            set_pause(conversation, until, is_paused=True)
        case ResumeOpeners():
            set_pause(conversation, None, is_paused=False)


def _follow_up(conversation: HeldConversation, turn: Turn, call: FollowUp) -> None:
    if not conversation.settings.may_follow_up:
        cause = "the user is a `minor`" if conversation.settings.minor else "`follow_ups` is off"
        raise _RefusedError(f"No follow-up is sent, since {cause}.")
    if turn.kind == "follow_up" and not turn.message_ids:
        raise _RefusedError("One follow-up cannot lead to another until the user writes.")
    at = _coming(conversation, turn, call.at)
    moved = _follow_ups_at(conversation, call.replaces)
    # A model may repeat a promise that it has already made.
    moved += [
        other
        for other in _follow_ups_at(conversation, call.at)
        if other not in moved and relationship.is_same_matter(other.context or "", call.about)
    ]
    if len(conversation.follow_ups) - len(moved) >= _MOST_OPEN:
        raise _RefusedError(f"Too many: {_MOST_OPEN} follow-ups are already waiting.")
    about = shorten(call.about.strip(), 150) or "You said that you would write."
    rests_on = [*turn.message_ids, *(id_ for other in moved for id_ in other.progress.rests_on)]
    is_asked_for = call.user_asked or any(other.progress.is_asked_for for other in moved)
    new = _schedule(conversation, at, about, rests_on, is_asked_for=is_asked_for)
    _drop(conversation, moved, new)


def _schedule(
    conversation: HeldConversation,
    at: datetime,
    about: str,
    rests_on: list[str],
    *,
    is_asked_for: bool = False,
) -> Turn:
    turn = conversation.new_turn("follow_up", at)
    turn.context, turn.progress.rests_on, turn.progress.is_asked_for = about, rests_on, is_asked_for
    lifecycle.schedule(turn, max(at, conversation.now))
    return turn


def _follow_ups_at(conversation: HeldConversation, written: str | None) -> list[Turn]:
    at = _read_time(conversation, written)
    return [turn for turn in conversation.follow_ups if at and abs(turn.arrived_at - at) < _MINUTE]


def _drop(conversation: HeldConversation, turns: list[Turn], successor: Turn | None = None) -> None:
    for turn in turns:
        turn.superseded_by = successor.id if successor else None
        lifecycle.end(conversation, turn, "cancelled", "The plan changed.")


async def _make_appointment(
    conversation: HeldConversation, turn: Turn, call: MakeAppointment
) -> None:
    start, end = (_coming(conversation, turn, written) for written in (call.start, call.end))
    if not timedelta() < end - start <= _LONGEST_APPOINTMENT:
        raise _RefusedError("An appointment ends after it starts, and within 12 hours.")
    for written in (call.replaces, call.start):
        await _drop_appointments(conversation, written)
    if len((await conversation.days()).appointments(conversation.now)) >= _MOST_OPEN:
        raise _RefusedError(f"Too many: {_MOST_OPEN} appointments are already made.")
    title = " ".join(call.title.split())[:100] or "An appointment"
    event = EventCreate.model_construct(
        title=title, start_at=start, end_at=end, conversation_id=conversation.id
    )
    fact = schedule_service.to_fact(event, "tool", message_ids=turn.message_ids)
    await fact_store.append(conversation.space, [fact])
    _note_calendar_change(conversation)


async def _drop_appointments(conversation: HeldConversation, written: str | None) -> bool:
    at, made = _read_time(conversation, written), await conversation.days()
    if found := [event for event in made.appointments(conversation.now) if event.occurred_at == at]:
        await fact_store.retire(conversation.space, found, Kind.SCHEDULE_DELETED)
        _note_calendar_change(conversation)
    return bool(found)


def _note_calendar_change(conversation: HeldConversation) -> None:
    conversation.forget_days()
    conversation.space.enqueue(Job.ANNOUNCE_AVAILABILITY, conversation_id=conversation.id)
    for turn in conversation.open_turns:
        if turn.status == "deferred":
            turn.wake_at = conversation.now


def _coming(
    conversation: HeldConversation, turn: Turn, written: str, furthest: timedelta | None = _FURTHEST
) -> datetime:
    """A time that passed only while she was typing is not refused."""
    if (at := _read_time(conversation, written)) is None:
        raise _RefusedError("Its time is not a date and time such as 2027-03-04T18:00.")
    if at <= (turn.progress.planning_at or conversation.now) - _MINUTE:
        raise _RefusedError("Its time is in the past.")
    if furthest and at - conversation.now > furthest:
        raise _RefusedError("Its time is more than a year away.")
    return at


def _read_time(conversation: HeldConversation, written: str | None) -> datetime | None:
    """The model writes the user's wall time."""
    try:
        at = datetime.fromisoformat((written or "").strip())
        at = at.replace(tzinfo=at.tzinfo or conversation.settings.zone).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return at if at.year < 2999 else None
