"""Keeping what she has promised: follow-ups, appointments, and to leave the user in peace."""

from dataclasses import replace
from datetime import datetime, timedelta

from app.conversations import plan
from app.conversations.agenda import Agenda, RefusedError, next_time, subject_of
from app.conversations.care.notices import tell_of_missed_reminder
from app.conversations.models import ASK_HOW_IT_WENT, Turn
from app.conversations.progress import FollowUpNotes, Series
from app.conversations.store.held import HeldConversation
from app.conversations.turns import lifecycle
from app.jobs.catalog import Job
from app.memory import facts as fact_store
from app.memory import relationship, sources
from app.memory import service as memory_service
from app.memory.models import TIMED, Fact, Kind
from app.memory.sources import Sources
from app.registry import people
from app.schedules import service as schedule_service
from app.schedules.schemas import EventCreate

_JUST_PASSED = timedelta(hours=1)
_JUST = timedelta(seconds=1)
_CLOSED = "Its subject is no longer open."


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
        known = await relationship.read(conversation.space, await conversation.scope())
        raised = [thread for thread in known.open_threads if thread.id in progress.raised_ids]
        await close_threads(conversation, raised, Sources([], turn.id))
    return kept


def schedule_next(conversation: HeldConversation, turn: Turn) -> None:
    """A repeating reminder is due. The next is set first, so nothing that befalls it ends both."""
    if series := turn.progress.series:
        after = max(turn.arrived_at, conversation.now - lifecycle.longest_lateness(turn))
        at = next_time(series.repeat, series.first, conversation.settings.zone, after)
        remind(conversation, turn, at).progress.series, turn.progress.series = series, None


def remind(conversation: HeldConversation, like: Turn, at: datetime) -> Turn:
    """Another reminder of the same thing."""
    subject_ids = list(like.progress.subject_ids)
    return _schedule(conversation, at, like.context or "", subject_ids, is_asked_for=True)


def follow_the_clock(conversation: HeldConversation) -> None:
    """If the user's zone has changed, a repeating reminder keeps its time of day."""
    zone = conversation.settings.zone
    for turn in conversation.follow_ups:
        if (series := turn.progress.series) and turn.status == "scheduled":
            if (
                next_time(series.repeat, series.first, zone, turn.arrived_at - _JUST)
                == turn.arrived_at
            ):
                continue
            turn.arrived_at = next_time(series.repeat, series.first, zone, conversation.now)
            lifecycle.schedule(turn, turn.arrived_at)


async def cancel_if_off(conversation: HeldConversation) -> None:
    for turn in [] if conversation.settings.may_follow_up else conversation.follow_ups:
        await lifecycle.abandon(conversation, turn, "cancelled", "Follow-ups are off.")


async def follow_up_on(conversation: HeldConversation, thread: Fact) -> None:
    """She will ask how it went: in a text that she has promised for then, or else in a new one."""
    at = relationship.time_to_ask(thread)
    if at is None or at < conversation.now or not conversation.settings.may_follow_up:
        return
    day_after = thread.occurred_at + timedelta(days=1)
    then = [t for t in conversation.follow_ups if thread.occurred_at < t.arrived_at < day_after]
    related = await _made_from_the_same_messages(conversation, thread) if then else set()
    if turn := next((t for t in then if not related.isdisjoint(t.progress.subject_ids)), None):
        turn.progress.raised_ids.append(thread.id)
    else:
        _schedule(conversation, at, ASK_HOW_IT_WENT + thread.statement, [thread.id])


async def _made_from_the_same_messages(conversation: HeldConversation, thread: Fact) -> set[str]:
    """The ids of what her tools made of them, and of whatever has taken its place."""
    related = set[str]()
    for message in await conversation.messages(Sources.of(thread).message_ids):
        for fact in await sources.by_tools_since(conversation.space, message):
            if message.id in Sources.of(fact).message_ids or fact.supersedes in related:
                related.add(fact.id)
    return related


async def close_threads(
    conversation: HeldConversation, threads: list[Fact], origin: Sources
) -> None:
    space, person_id = conversation.space, conversation.row.person_id
    await fact_store.append(space, [origin.ending(one, conversation.id) for one in threads])
    for thread in threads:
        cancel_turns_for(conversation, thread, _CLOSED)
        if person_id and thread.conversation_id != conversation.id:
            people.refresh_later(space.transaction, person_id)


async def cancel_if_closed_elsewhere(conversation: HeldConversation) -> None:
    """She does not ask how something went once they have told her in another conversation."""
    space, scope = conversation.space, await conversation.scope()
    ids = [id_ for turn in conversation.follow_ups for id_ in turn.progress.subject_ids]
    threads = [f for f in await fact_store.by_ids(space, scope, ids) if f.kind == Kind.OPEN_THREAD]
    closed = await memory_service.successors(space, scope, threads) if threads else {}
    for thread in (thread for thread in threads if thread.id in closed):
        cancel_turns_for(conversation, thread, _CLOSED)


def cancel_turns_for(conversation: HeldConversation, subject: Fact, reason: str) -> None:
    for turn in conversation.follow_ups:
        if subject.id in turn.progress.subject_ids:
            lifecycle.end(conversation, turn, "cancelled", reason)


def book(conversation: HeldConversation, follow_up: Fact) -> Turn:
    """The turn that will keep this promise."""
    notes, at = FollowUpNotes.model_validate(follow_up.metadata), follow_up.occurred_at
    if (series := notes.series) and at < conversation.now - _JUST_PASSED:
        at = next_time(series.repeat, series.first, conversation.settings.zone, conversation.now)
    turn = _schedule(
        conversation, at, follow_up.statement, [follow_up.id], is_asked_for=notes.is_asked_for
    )
    turn.progress.series = series
    return turn


def is_still_to_come(follow_up: Fact, now: datetime) -> bool:
    return (follow_up.ends_at or follow_up.occurred_at) > now or "series" in follow_up.metadata


def set_pause(conversation: HeldConversation, until: datetime | None, *, is_paused: bool) -> None:
    conversation.row.is_paused, conversation.row.paused_until = is_paused, until
    lifecycle.set_check_in(conversation)


async def _run(conversation: HeldConversation, turn: Turn, call: plan.PromiseCall) -> None:
    settings, waiting = conversation.settings, conversation.follow_ups
    appointments = (await conversation.days()).appointments(conversation.now)
    agenda = Agenda(turn, settings, waiting, appointments)
    ended = agenda.apply(call)
    moved = [one for one in waiting if one.id in ended]
    subjects = [id_ for one in moved for id_ in one.progress.subject_ids]
    displaced = await fact_store.by_ids(conversation.space, conversation.alone, subjects)
    displaced += [event for event in appointments if event.id in ended]
    new = []
    match call:
        case plan.FollowUp():
            new = [_follow_up(conversation, call, agenda.coming(call.at), moved)]
        case plan.MakeAppointment():
            event = EventCreate.model_construct(
                title=subject_of(call),
                start_at=agenda.coming(call.start),
                end_at=agenda.coming(call.end),
                conversation_id=conversation.id,
            )
            new = [schedule_service.to_fact(event, sources.TOOL)]
        case plan.PauseOpeners():
            until = agenda.coming(call.until, timedelta.max) if call.until else None
            set_pause(conversation, until, is_paused=True)
        case plan.ResumeOpeners():
            set_pause(conversation, None, is_paused=False)

    origin = Sources(turn.message_ids, turn.id)
    new = [
        origin.stamp(replace(f, supersedes=displaced.pop().id if displaced else None)) for f in new
    ]
    written = [*new, *(origin.ending(one, conversation.id) for one in displaced)]
    await fact_store.append(conversation.space, written)
    if any(fact.kind in TIMED for fact in written):
        note_calendar_change(conversation)
    successor = book(conversation, new[0]) if isinstance(call, plan.FollowUp) else None
    for one in moved:
        if successor:
            one.superseded_by = successor.id
            successor.progress.raised_ids += one.progress.raised_ids
        if successor and not successor.repeat:
            schedule_next(conversation, one)  # Only this time of a series has moved.
        lifecycle.end(conversation, one, "cancelled", "The plan changed.")


def _follow_up(
    conversation: HeldConversation, call: plan.FollowUp, at: datetime, moved: list[Turn]
) -> Fact:
    is_asked_for = call.user_asked or any(one.progress.is_asked_for for one in moved)
    notes = FollowUpNotes(is_asked_for=is_asked_for)
    if call.repeat:
        written = datetime.fromisoformat(call.at.strip())
        first = at.astimezone(conversation.settings.zone) if written.tzinfo else written
        notes.series = Series(repeat=call.repeat, first=first.replace(tzinfo=None))
    return Fact(
        kind=Kind.FOLLOW_UP,
        statement=subject_of(call),
        source=sources.TOOL,
        occurred_at=at,
        conversation_id=conversation.id,
        metadata=notes.model_dump(mode="json", exclude_none=True),
    )


def _schedule(
    conversation: HeldConversation,
    at: datetime,
    about: str,
    subject_ids: list[str],
    *,
    is_asked_for: bool = False,
) -> Turn:
    turn = conversation.new_turn("follow_up", at)
    turn.context, turn.progress.subject_ids, turn.progress.is_asked_for = (
        about,
        subject_ids,
        is_asked_for,
    )
    lifecycle.schedule(turn, max(at, conversation.now))
    return turn


def note_calendar_change(conversation: HeldConversation) -> None:
    """One of this conversation's appointments or absences has come, changed or gone."""
    conversation.forget_days()
    conversation.space.enqueue(Job.ANNOUNCE_AVAILABILITY, conversation_id=conversation.id)
    lifecycle.ring_deferred(conversation)
