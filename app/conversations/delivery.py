"""Stages E and F: a plan becomes bubbles, and each becomes a fact and an event when it is due."""

from datetime import timedelta

from app.conversations import events
from app.conversations.care.notices import crisis_notice, notices_due, reader_of
from app.conversations.care.wording import choose_language
from app.conversations.changes import regenerating
from app.conversations.media.uploads import Upload
from app.conversations.message_schemas import Attachment
from app.conversations.models import Turn
from app.conversations.plan import Media, MediaCall, Plan
from app.conversations.progress import Bubble, BubbleFile
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef
from app.conversations.store.message import Message
from app.conversations.turns import intake, lifecycle, promises, timing, tools
from app.conversations.turns.lifecycle import is_due
from app.conversations.turns.pacing import start_typing
from app.kit.ids import new_id
from app.life.days import note_use

_STALE_AFTER = timedelta(minutes=5)
_LONGEST_HURRIED_SECONDS = 3
_ONE_STEP = timedelta(milliseconds=1)


async def adopt_plan(conversation: HeldConversation, turn: Turn, plan: Plan) -> None:
    progress, pace = turn.progress, conversation.settings.speeds
    if plan.dialogue_start:
        conversation.row.dialogue_at, conversation.row.dialogue_seq = plan.dialogue_start
    await _act_on_flags(conversation, turn, plan)
    if plan.is_stopped:
        reason = "The reply reviewer stopped it."
        return await lifecycle.abandon(conversation, turn, "blocked", reason)

    lifecycle.deliver_at(turn, conversation.now)
    progress.planned_at, progress.raised_ids = conversation.now, plan.raised_ids
    progress.mode, progress.tool_results = plan.mode, [*plan.outcomes, *plan.refusals]
    progress.tool_calls = [call for call in plan.tool_calls if not isinstance(call, MediaCall)]
    if not progress.sent:
        progress.reaction, progress.reply_to = plan.reaction, plan.reply_to
    # A card's greeting can be a page long, and it is what an empty chat is waiting for.
    is_hurried = progress.is_urgent or (progress.is_greeting and not turn.message_ids)
    bubbles = [Bubble(text=text, typing_seconds=0) for text in plan.messages]
    for bubble in (*bubbles, *(_keep(conversation, media) for media in plan.media)):
        seconds = timing.bubble_seconds(pace, bubble, conversation.space.runtime.random)
        seconds = min(seconds, _LONGEST_HURRIED_SECONDS) if is_hurried else seconds
        bubble.typing_seconds = 0 if progress.is_urgent and not progress.bubbles else seconds
        progress.bubbles.append(bubble)
    note_use(conversation.space)
    # Typing began when the reply delay ended, however long the model then took.
    start_typing(conversation, turn, progress.ready_at or conversation.now)
    return await send_due_bubbles(conversation, turn)


def _keep(conversation: HeldConversation, media: Media) -> Bubble:
    file = BubbleFile.model_validate(vars(media) | {"id": new_id("file")})
    conversation.keep_file(file.id, Upload(media.kind, media.media_type, media.content))
    return Bubble(text="", file=file, typing_seconds=0)


async def _act_on_flags(conversation: HeldConversation, turn: Turn, plan: Plan) -> None:
    """A notice goes with the first bubble, unless one came with the user's message."""
    turn.progress.flags = sorted(plan.flags)
    if "user_is_minor" in plan.flags:
        await intake.note_minor(conversation)
    if plan.flags.isdisjoint({"crisis", "asked_if_human"}):
        return
    said = await conversation.messages(turn.message_ids)
    if "asked_if_human" in plan.flags and not any(m.has_notice("ai_disclosure") for m in said):
        conversation.row.disclosed_at = None
    if "crisis" in plan.flags and not any(message.has_notice("crisis") for message in said):
        now = conversation.row.crisis_at = turn.progress.flagged_at = conversation.now
        turn.progress.is_urgent, turn.progress.held_until = True, None
        if not plan.messages:
            runtime = conversation.space.runtime
            reader = reader_of(conversation, " ".join(message.text for message in said))
            turn.progress.flagged_in = choose_language(runtime.config, reader, "crisis")
            conversation.publish(events.NOTICE, crisis_notice(runtime, reader, now))


async def deliver_turn(ref: ConversationRef, turn_id: str) -> None:
    await ref.change(_deliver, turn_id, urgent=True)


async def _deliver(conversation: HeldConversation, turn_id: str) -> None:
    turn = conversation.open_turn(turn_id)
    if turn is None or turn.status != "delivering" or not is_due(conversation, turn):
        return
    assert turn.wake_at
    if conversation.now - turn.wake_at < _STALE_AFTER:
        await send_due_bubbles(conversation, turn)
    elif not await lifecycle.expire_if_too_late(conversation, turn):
        # The plan was written for a moment that an outage has left far behind.
        if turn.progress.sent:
            await promises.keep(conversation, turn, is_cut_short=True)
        lifecycle.plan_afresh(conversation, turn)


async def send_due_bubbles(conversation: HeldConversation, turn: Turn) -> None:
    progress = turn.progress
    has_something = progress.bubbles or progress.reaction or progress.tool_calls
    if progress.replaces and has_something and is_due(conversation, turn):
        await regenerating.swap(conversation, turn)
    if turn.progress.reaction and not turn.progress.sent and is_due(conversation, turn):
        for message in await conversation.messages(turn.message_ids[-1:]):
            await conversation.react(message, "persona", turn.progress.reaction)
    while bubble := turn.progress.next_bubble:
        if not is_due(conversation, turn):
            return
        _send(conversation, turn, bubble)
        start_typing(conversation, turn, conversation.now)
    await tools.run(conversation, turn)
    lifecycle.end(conversation, turn, "completed", _reason_for_no_reply(turn))


def _reason_for_no_reply(turn: Turn) -> str | None:
    if turn.progress.mode == "refuse":
        return "The persona refused."
    if turn.progress.bubbles or turn.progress.reaction or turn.progress.tool_calls:
        return None
    return "It needed no answer." if turn.message_ids else "The persona had nothing new to say."


def _send(conversation: HeldConversation, turn: Turn, bubble: Bubble) -> None:
    runtime, now, due_at = conversation.space.runtime, conversation.now, bubble.due_at
    assert due_at and bubble.text is not None
    is_flagged = turn.progress.flagged_at and not turn.progress.sent
    # Her words show the language only if the user's have not: a tutor writes in another.
    text = "" if conversation.row.written_in else bubble.text
    notices = notices_due(conversation, ["crisis"] if is_flagged else [], text)
    # No two share an instant, so that a read mark can be a time.
    if (last := conversation.row.last_persona_at) and timedelta() <= last - now < _ONE_STEP:
        now = last + timedelta.resolution
    message = Message.new(
        conversation.id,
        "persona",
        bubble.text,
        now,
        turn_id=turn.id,
        due_at=due_at,
        notices=notices,
        has_calls=bool(turn.progress.tool_calls) and not turn.progress.sent,
        reply_to=None if turn.progress.sent else turn.progress.reply_to,
        attachments=[_as_attachment(bubble.file)] if bubble.file else (),
        album_id=bubble.file.album_id if bubble.file else None,
    )
    conversation.add_message(message)
    if bubble.file:
        conversation.settle_file(bubble.file.id, message.id)
    bubble.text, bubble.file, bubble.message_id, bubble.sent_at = None, None, message.id, now
    conversation.row.last_persona_at = now
    conversation.space.transaction.after_commit(
        lambda: runtime.metrics.lateness.observe(
            (runtime.clocks.story.now() - due_at).total_seconds()
        )
    )


def _as_attachment(file: BubbleFile) -> Attachment:
    source = "album" if file.album_id else "generated"
    return Attachment.model_validate(dict(file) | {"status": "ready", "source": source})
