"""Replacing her latest reply."""

from app.availability import overrides
from app.conversations.changes import editing
from app.conversations.models import Turn
from app.conversations.plan import SetAvailability
from app.conversations.store import messages, queries
from app.conversations.store.held import HeldConversation
from app.conversations.turns import intake, lifecycle, promises
from app.conversations.turns.admission import admit
from app.jobs.catalog import Job
from app.kit.errors import ConflictError


async def regenerate(conversation: HeldConversation, turn_id: str, hint: str | None) -> Turn:
    """Asked again in the same words, it gives the same new turn."""
    space, external_id = conversation.space, f"offhours:regenerate:{turn_id}"
    old = conversation.open_turn(turn_id) or await queries.get_turn(space, conversation.id, turn_id)
    if first := await queries.find_turn(space, conversation.id, external_id):
        if first.progress.hint == hint:
            return first
        raise ConflictError("not_latest_reply", f"That reply was replaced by {first.id}.")
    await _check_is_latest(conversation, old)
    intake.count_toward_limit(conversation)

    replies = await queries.replies_of(space, old)
    answered = await conversation.messages(old.message_ids)
    new = conversation.new_turn("reply" if answered else "initiated")
    new.external_id, new.context = external_id, old.context
    new.message_ids = [message.id for message in answered]
    new.progress.is_regeneration, new.progress.hint = True, hint
    new.progress.rejected = [reply.text for reply in replies]
    row = conversation.row
    row.unanswered_ids = [id_ for id_ in row.unanswered_ids if id_ not in new.message_ids]

    old.superseded_by = new.id
    if old.ended_at is None:
        lifecycle.end(conversation, old, "cancelled", "Its reply was replaced.")
    else:
        await queries.note_successor(space, old)
        await _undo_tools(conversation, old)
    for reply in replies:
        await editing.delete(conversation, reply)
    if old.progress.reaction and answered:
        await conversation.react(answered[-1], "persona", None)
    await admit(conversation, new)
    return new


async def _check_is_latest(conversation: HeldConversation, turn: Turn) -> None:
    is_under_way = turn.ended_at is None and not turn.progress.sent
    if is_under_way:
        raise ConflictError("no_reply_yet", f"The turn is {turn.status}, and has said nothing yet.")
    newest = await messages.since(conversation.space, conversation.id, None, 1)
    own = {*turn.message_ids, *(bubble.message_id for bubble in turn.progress.sent)}
    others = (one for one in conversation.open_turns if one is not turn)
    is_overtaken = any(one.is_running or one.message_ids for one in others)
    if is_overtaken or turn.superseded_by or not newest or newest[0].id not in own:
        raise ConflictError("not_latest_reply", "Only the latest reply can be replaced.")


async def _undo_tools(conversation: HeldConversation, turn: Turn) -> None:
    space = conversation.space
    await promises.take_back(conversation, turn)
    if any(isinstance(call, SetAvailability) for call in turn.progress.tool_calls):
        for override in await overrides.ending_after(space, conversation.id, space.now):
            if override.conversation_id and override.occurred_at >= turn.created_at:
                await overrides.remove(space, override.id)
        conversation.forget_days()
        space.enqueue(Job.ANNOUNCE_AVAILABILITY, conversation_id=conversation.id)
        space.enqueue(Job.WAKE_TURNS)
