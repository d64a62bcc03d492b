"""Keeping what she has promised: follow-ups, appointments, and to leave the user in peace."""

from datetime import datetime, timedelta

from app.conversations import plan
from app.conversations.agenda import Agenda, RefusedError, next_time, subject_of
from app.conversations.care.notices import tell_of_missed_reminder
from app.conversations.models import ASK_HOW_IT_WENT, Series, Turn
from app.conversations.store.held import HeldConversation
from app.conversations.turns import lifecycle
from app.jobs.catalog import Job
from app.memory import facts as fact_store
from app.memory import relationship
from app.memory.models import Fact, Kind
from app.schedules import service as schedule_service
from app.schedules.schemas import EventCreate


async def keep(
    conversation: HeldConversation, turn: Turn, *, is_cut_short: bool = False
) -> list[plan.ToolCall]:
    """Gives the calls that took effect. If it was cut short, her own follow-ups do not."""
    progress, kept = turn.progress, list[plan.ToolCall]()
    for call in (call for call in progress.tool_calls if isinstance(call, plan.PromiseCall)):
        if is_cut_short and isinstance(call, plan.FollowUp) and not call.user_asked:
            continue
        result = plan.ToolResult(name=call.name, status="done")
        try:
            await _run(conversation, turn, call)
            kept.append(call)
        except RefusedError as refusal:
            result.status, result.reason = "refused", str(refusal)
            if isinstance(call, plan.FollowUp) and call.user_asked:
                await tell_of_missed_reminder(conversation)
        progress.tool_results.append(result)
    if progress.raised_ids and progress.sent:
        threads = (await relationship.read(conversation.space, conversation.id)).open_threads
        await close_threads(conversation, [t for t in threads if t.id in progress.raised_ids])
    return kept


async def take_back(conversation: HeldConversation, turn: Turn) -> None:
    """Its reply is being replaced. A pause stands, since it was the user who asked for that."""
    calls = (call for call in turn.progress.tool_calls if isinstance(call, plan.PromiseCall))
    made = {
        subject_of(call) for call in calls if isinstance(call, plan.FollowUp | plan.MakeAppointment)
    }
    ids = {t.id for t in conversation.follow_ups if t.context in made and _is_since(t, turn)}
    appointments = await _appointments(conversation)
    ids |= {e.id for e in appointments if e.statement in made and _is_since(e, turn)}
    await _call_off(conversation, ids)


def schedule_next(conversation: HeldConversation, turn: Turn) -> None:
    """A repeating reminder is due. The next is set first, so nothing that befalls it ends both."""
    if series := turn.progress.series:
        after = max(turn.arrived_at, conversation.now - lifecycle.longest_lateness(turn))
        at = next_time(series.repeat, series.first, conversation.settings.zone, after)
        remind(conversation, turn, at).progress.series, turn.progress.series = series, None


def remind(conversation: HeldConversation, like: Turn, at: datetime) -> Turn:
    """Another reminder of the same thing."""
    rests_on = list(like.progress.rests_on)
    return _schedule(conversation, at, like.context or "", rests_on, is_asked_for=True)


def follow_the_clock(conversation: HeldConversation) -> None:
    """The user's zone has changed, and a repeating reminder keeps its time of day."""
    zone = conversation.settings.zone
    for turn in conversation.follow_ups:
        if (series := turn.progress.series) and turn.status == "scheduled":
            turn.arrived_at = next_time(series.repeat, series.first, zone, conversation.now)
            lifecycle.schedule(turn, turn.arrived_at)


async def cancel_if_off(conversation: HeldConversation) -> None:
    for turn in [] if conversation.settings.may_follow_up else conversation.follow_ups:
        await lifecycle.abandon(conversation, turn, "cancelled", "Follow-ups are off.")


def follow_up_on(conversation: HeldConversation, thread: Fact) -> None:
    """She will ask how it went: in a text that she has promised for then, or else in a new one."""
    at = relationship.time_to_ask(thread)
    if at is None or at < conversation.now or not conversation.settings.may_follow_up:
        return
    for turn in conversation.follow_ups:
        is_then = timedelta() < turn.arrived_at - thread.occurred_at < timedelta(days=1)
        if is_then and not set(turn.progress.rests_on).isdisjoint(thread.metadata["message_ids"]):
            turn.progress.raised_ids.append(thread.id)
            return
    _schedule(conversation, at, ASK_HOW_IT_WENT + thread.statement, [thread.id])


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


async def _run(conversation: HeldConversation, turn: Turn, call: plan.PromiseCall) -> None:
    settings, waiting = conversation.settings, conversation.follow_ups
    agenda = Agenda(turn, settings, waiting, await _appointments(conversation))
    ended, successor = agenda.apply(call), None
    match call:
        case plan.FollowUp():
            at, moved = agenda.coming(call.at), [t.progress for t in waiting if t.id in ended]
            rests_on = [*turn.message_ids, *(id_ for old in moved for id_ in old.rests_on)]
            is_asked = call.user_asked or any(old.is_asked_for for old in moved)
            successor = _schedule(
                conversation, at, subject_of(call), rests_on, is_asked_for=is_asked
            )
            successor.progress.raised_ids = [id_ for old in moved for id_ in old.raised_ids]
            if call.repeat:
                written = datetime.fromisoformat(call.at.strip())
                first = at.astimezone(settings.zone) if written.tzinfo else written
                successor.progress.series = Series(
                    repeat=call.repeat, first=first.replace(tzinfo=None)
                )
            else:
                for one in (one for one in waiting if one.id in ended):
                    schedule_next(conversation, one)
        case plan.MakeAppointment():
            event = EventCreate.model_construct(
                title=subject_of(call),
                start_at=agenda.coming(call.start),
                end_at=agenda.coming(call.end),
                conversation_id=conversation.id,
            )
            fact = schedule_service.to_fact(event, "tool", message_ids=turn.message_ids)
            await fact_store.append(conversation.space, [fact])
            _note_calendar_change(conversation)
        case plan.PauseOpeners():
            until = agenda.coming(call.until, timedelta.max) if call.until else None
            set_pause(conversation, until, is_paused=True)
        case plan.ResumeOpeners():
            set_pause(conversation, None, is_paused=False)
    await _call_off(conversation, ended, successor)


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


async def _call_off(
    conversation: HeldConversation, ids: set[str], successor: Turn | None = None
) -> None:
    for turn in conversation.follow_ups:
        if turn.id in ids:
            turn.superseded_by = successor.id if successor else None
            lifecycle.end(conversation, turn, "cancelled", "The plan changed.")
    if events := [event for event in await _appointments(conversation) if event.id in ids]:
        await fact_store.retire(conversation.space, events, Kind.SCHEDULE_DELETED)
        _note_calendar_change(conversation)


async def _appointments(conversation: HeldConversation) -> list[Fact]:
    return (await conversation.days()).appointments(conversation.now)


def _is_since(made: Turn | Fact, turn: Turn) -> bool:
    return made.created_at is not None and made.created_at >= turn.created_at


def _note_calendar_change(conversation: HeldConversation) -> None:
    conversation.forget_days()
    conversation.space.enqueue(Job.ANNOUNCE_AVAILABILITY, conversation_id=conversation.id)
    for turn in conversation.open_turns:
        if turn.status == "deferred":
            turn.wake_at = conversation.now
