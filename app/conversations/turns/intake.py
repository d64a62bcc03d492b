"""What callers put into a conversation: a message, a request to speak first, a withdrawal."""

from collections.abc import Collection
from dataclasses import replace

from app.adapters.ports import Flag
from app.conversations import events
from app.conversations.care.notices import note_language, notices_due, reader_of
from app.conversations.message_schemas import Attachment, AttachmentCreate, MessageCreate
from app.conversations.models import Turn
from app.conversations.schemas import TurnCreate
from app.conversations.store import attachments, messages, queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.message import Message
from app.conversations.turns import lifecycle, promises, timing, tools
from app.conversations.turns.admission import admit
from app.conversations.turns.rate_limit import count_message
from app.jobs.catalog import Job
from app.kit.errors import ConflictError, GoneError, InvalidError
from app.life.days import note_use
from app.memory.models import Kind
from app.registry import people
from app.runtime import Models

_MOST_INTERRUPTIONS = 3


async def receive(
    conversation: HeldConversation, request: MessageCreate, flags: set[Flag]
) -> tuple[Message, Turn | None]:
    """Store the message and find it a turn, in one transaction."""
    space = conversation.space
    space.require_ready()
    if first := await _first_delivery(conversation, request):
        if first.turn_id is None:
            return first, None
        return first, await queries.get_turn(space, conversation.id, first.turn_id)

    count_toward_limit(conversation, flags, request.text or "")
    note_language(conversation, request.text or "")
    if request.reply_to and not await conversation.messages([request.reply_to]):
        missing = f"reply_to: this conversation has no message {request.reply_to!r}."
        raise InvalidError("message_not_found", missing)
    cancel_regenerations(conversation)
    turn = conversation.gathering or conversation.new_turn("reply")
    message = Message.new(
        conversation.id,
        "user",
        request.text or "",
        conversation.now,
        external_id=request.external_id,
        turn_id=turn.id,
        notices=notices_due(conversation, flags, request.text or ""),
        reply_to=request.reply_to,
        attachments=[as_received(space.runtime.models, one) for one in request.attachments],
        metadata=request.metadata,
    )
    await attachments.attach(space, conversation.id, message.id, request.attachments)
    conversation.add_message(message)
    conversation.note_activity().user_messages += 1
    if any(one.status == "describing" for one in message.attachments):
        conversation.row.undescribed_ids.append(message.id)
        space.enqueue(Job.DESCRIBE, conversation_id=conversation.id, message_id=message.id)
    await take_up(conversation, turn, message.id, is_crisis="crisis" in flags)
    return message, turn


async def take_up(
    conversation: HeldConversation,
    turn: Turn,
    message_id: str,
    *,
    is_crisis: bool,
    interrupts: bool = True,
) -> None:
    """Give a message to a turn that is new, or still gathering."""
    row = conversation.row
    turn.message_ids = [*row.unanswered_ids, *turn.message_ids, message_id]
    row.unanswered_ids, row.unanswered_openers, row.last_user_at = [], 0, conversation.now
    turn.progress.is_backlog, turn.progress.failing_since = False, None
    turn.progress.held_until = None
    turn.progress.is_urgent |= is_crisis

    for under_way in [one for one in conversation.open_turns if one.is_under_way and interrupts]:
        await _interrupt(conversation, under_way, turn)
    if turn.status == "waiting":
        _let_burst_settle(conversation, turn)
    await admit(conversation, turn)
    if turn.status == "deferred" and (await conversation.days()).timetable.is_assumed:
        # Her day is planned now, so that she does not wake only to find that it has her asleep.
        note_use(conversation.space)


def cancel_regenerations(conversation: HeldConversation) -> None:
    for regeneration in (one for one in conversation.open_turns if one.progress.replaces):
        lifecycle.end(conversation, regeneration, "cancelled", "The user answered the old reply.")


def as_received(models: Models, given: AttachmentCreate) -> Attachment:
    model = models.vision if given.kind == "image" else models.transcriber
    status = "ready" if given.description else "describing" if given.id and model else "unreadable"
    return Attachment.model_validate(dict(given) | {"status": status})


async def start_turn(conversation: HeldConversation, request: TurnCreate) -> Turn:
    """Have the persona speak first, now or later."""
    space = conversation.space
    space.require_ready()
    # An app may ask for the greeting whenever its chat opens, and it is still sent once.
    external_id = request.external_id or ("offhours:greeting" if request.greeting else None)
    if external_id and (first := await queries.find_turn(space, conversation.id, external_id)):
        if (first.context, first.progress.is_greeting) != (request.context, request.greeting):
            raise reused(external_id, "context")
        return first
    if request.greeting and not space.persona.greeting:
        raise ConflictError("no_greeting", "The persona has no `greeting`. Set one with PATCH.")
    count_toward_limit(conversation)
    turn = conversation.new_turn("initiated", request.at)
    turn.context, turn.external_id = request.context, external_id
    turn.progress.is_greeting = request.greeting
    if request.at:
        lifecycle.schedule(turn, request.at)
    else:
        await admit(conversation, turn)
    return turn


async def cancel_turn(conversation: HeldConversation, turn_id: str) -> Turn:
    if turn := conversation.open_turn(turn_id):
        lifecycle.end(conversation, turn, "cancelled", "The caller cancelled it.")
        return turn
    turn = await queries.get_turn(conversation.space, conversation.id, turn_id)
    if turn.status != "cancelled":
        raise ConflictError("turn_ended", f"The turn has already ended as {turn.status}.")
    return turn


async def note_minor(conversation: HeldConversation) -> None:
    """The user has said that they are under 18."""
    if not conversation.settings.minor:
        conversation.publish(events.FLAGGED, events.Flagged(flag="user_is_minor"))
    set_minor(conversation)
    lifecycle.set_check_in(conversation)
    await promises.cancel_if_off(conversation)


def set_minor(conversation: HeldConversation) -> None:
    """It is kept with the person if there is one, so that it holds wherever they write."""
    row, person = conversation.row, conversation.person
    if person is None:
        row.settings = row.settings | {"minor": True}
        return
    row.settings = {name: value for name, value in row.settings.items() if name != "minor"}
    if not person.minor:
        conversation.person = replace(person, minor=True)
        people.mark_as_minor(conversation.space.transaction, person.id)


async def plan_without(conversation: HeldConversation, quoting_turn_ids: set[str]) -> None:
    """A turn whose model is at work has no trace yet, and may have read it too."""
    running = conversation.running
    if running and (running.status == "planning" or running.id in quoting_turn_ids):
        await tools.run_early(conversation)
        lifecycle.plan_afresh(conversation, running)


def stop_waiting_for(conversation: HeldConversation, message_id: str) -> None:
    """Its files have been described, or will not be."""
    if message_id in conversation.row.undescribed_ids:
        conversation.row.undescribed_ids.remove(message_id)
        lifecycle.resume_queued(conversation)


async def _first_delivery(conversation: HeldConversation, request: MessageCreate) -> Message | None:
    if request.external_id is None:
        return None
    spellings = [request.external_id, messages.as_deleted(request.external_id)]
    if await messages.assume_new(conversation.space, conversation.id, spellings):
        return None
    found = await messages.by_external_ids(conversation.space, conversation.id, spellings)
    if not (first := next((one for one in found if one.kind == Kind.MESSAGE), None)):
        if found:
            raise GoneError("message_deleted", "This message was sent, and has since been deleted.")
        return None
    if first.role != "user" or (first.typed != (request.text or "") and not first.is_edited):
        raise reused(request.external_id, "text")
    if [(a.kind, a.id) for a in first.attachments] != [(a.kind, a.id) for a in request.attachments]:
        raise reused(request.external_id, "attachment")
    return first


def count_toward_limit(
    conversation: HeldConversation, flags: Collection[Flag] = (), text: str = ""
) -> None:
    runtime = conversation.space.runtime
    in_danger = reader_of(conversation, text) if "crisis" in flags else None
    limit = runtime.config.messages_per_minute
    count_message(runtime, conversation.row, limit, "A conversation takes", in_danger)


async def _interrupt(conversation: HeldConversation, running: Turn, successor: Turn) -> None:
    if not (successor.progress.is_urgent or _may_interrupt(conversation, running)):
        return
    kept = []
    if running.progress.sent:
        kept = await promises.keep(conversation, running, is_cut_short=True)
    if successor.status == "scheduled":
        # The persona is already at the keyboard, so there is no reply delay to sit out again.
        successor.progress.wait_seconds = conversation.settings.speeds.settle_seconds
        successor.progress.noticed_at = conversation.now
        lifecycle.wait_until(successor, conversation.now)
    lifecycle.hand_over(conversation, running, successor)
    running.progress.tool_calls = kept


def _may_interrupt(conversation: HeldConversation, running: Turn) -> bool:
    """Someone who never stops typing still gets an answer."""
    progress, pace = running.progress, conversation.settings.speeds
    if progress.sent:
        return True
    assert progress.noticed_at and progress.ready_at
    patience_ends_at = timing.patience_ends_at(pace, progress.noticed_at)
    out_of_patience = progress.noticed_at < patience_ends_at <= progress.ready_at
    return not out_of_patience and progress.interruptions < _MOST_INTERRUPTIONS


def _let_burst_settle(conversation: HeldConversation, turn: Turn) -> None:
    progress = turn.progress
    assert progress.noticed_at
    pace = conversation.settings.speeds
    progress.ready_at = timing.settled_at(pace, progress.noticed_at, conversation.now)
    # A turn that is backing off from a failed model call keeps its later time.
    backing_off_until = turn.expected_at if progress.attempts else None
    lifecycle.wait_until(turn, max(progress.ready_at, backing_off_until or progress.ready_at))


def reused(external_id: str, what: str) -> ConflictError:
    message = f"The external_id {external_id!r} was already used with a different {what}."
    return ConflictError("external_id_reused", message)
