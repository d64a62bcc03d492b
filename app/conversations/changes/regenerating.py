"""Replacing her latest reply. The old one stands until the new one's first bubble is due."""

from dataclasses import replace

from app.conversations import events
from app.conversations.changes import editing, undoing
from app.conversations.models import Turn
from app.conversations.plan import AppCall
from app.conversations.store import messages, queries
from app.conversations.store.held import HeldConversation
from app.conversations.turns import intake, lifecycle, promises, tools
from app.conversations.turns.admission import admit
from app.events.schemas import Gone
from app.kit.errors import ConflictError
from app.memory import facts as fact_store
from app.memory import service as memory_service
from app.memory import sources
from app.memory.models import Fact, Kind
from app.memory.sources import Sources

# What a tool has done is not undone by replacing the words that went with it.
_CALLS = (Kind.TOOL_CALL, Kind.TOOL_RESULT)


async def regenerate(conversation: HeldConversation, turn_id: str, hint: str | None) -> Turn:
    """Asked again in the same words, it gives the same new turn, unless that came to nothing."""
    old = await _get(conversation, turn_id)
    if old.ended_at and old.progress.replaces:
        old = await _get(conversation, old.progress.replaces)
    first = next((t for t in conversation.open_turns if t.progress.replaces == old.id), None)
    first = first or (await _get(conversation, old.superseded_by) if old.superseded_by else None)
    if first and first.progress.is_regeneration and first.progress.hint == hint:
        return first
    if first:
        raise ConflictError("not_latest_reply", f"The turn {first.id} has taken its place.")
    await _check_is_latest(conversation, old)
    intake.count_toward_limit(conversation)

    if old.ended_at is None:
        kept = await promises.keep(conversation, old, is_cut_short=True)
        lifecycle.end(conversation, old, "cancelled", "Its reply is being replaced.")
        old.progress.tool_calls = kept
    answered = [message.id for message in await conversation.messages(old.message_ids)]
    new = conversation.new_turn("reply" if answered else "initiated")
    new.context, new.message_ids = old.context, answered
    progress = new.progress
    progress.is_regeneration, progress.replaces, progress.hint = True, old.id, hint
    progress.subject_ids = list(old.progress.subject_ids)
    progress.rejected = [reply.text for reply in await queries.replies_of(conversation.space, old)]
    row = conversation.row
    row.unanswered_ids = [id_ for id_ in row.unanswered_ids if id_ not in answered]
    if old.status != "completed" and not old.progress.sent:
        await swap(conversation, new)  # There is no reply to keep meanwhile.
    await admit(conversation, new)
    return new


async def swap(conversation: HeldConversation, new: Turn) -> list[Fact]:
    """Undo the old reply, but for the calls that the new one repeats. Gives what it had made."""
    assert new.progress.replaces
    space, old = conversation.space, await _get(conversation, new.progress.replaces)
    old.superseded_by, old.progress.tool_calls, new.progress.replaces = new.id, [], None
    new.progress.has_replaced = bool(old.progress.sent)
    if old not in conversation.turns:
        conversation.amend(old)
    made = await sources.by_reply(space, conversation.id, old.id)
    await undoing.undo(conversation, [fact for fact in made if fact.kind not in _CALLS])
    withdrawn = await memory_service.successors(space, conversation.alone, made) if made else {}
    calls = [fact for fact in made if fact.kind == Kind.TOOL_CALL and fact.id not in withdrawn]
    replies = await queries.replies_of(space, old)
    learned = [fact for reply in replies for fact in await sources.from_message(space, reply)]
    for reply in replies:
        await editing.erase(conversation, reply)
    await _pass_on_or_withdraw(conversation, list(calls), new)
    for message in (
        await conversation.messages(old.message_ids[-1:]) if old.progress.reaction else ()
    ):
        await conversation.react(message, "persona", None)
    return [*replies, *learned, *calls]


async def _pass_on_or_withdraw(
    conversation: HeldConversation, calls: list[Fact], new: Turn
) -> None:
    space = conversation.space
    for call in new.progress.tool_calls:
        if isinstance(call, AppCall) and (same := tools.find_call(calls, call)):
            calls.remove(same)
            origin = replace(Sources.of(same), turn_id=new.id)
            await fact_store.rewrite(space, same, origin.stamp(same))
    await fact_store.retire(space, calls)
    for fact in calls:
        conversation.publish(events.TOOL_WITHDRAWN, Gone(id=fact.id))


async def _get(conversation: HeldConversation, turn_id: str) -> Turn:
    held = next((turn for turn in conversation.turns if turn.id == turn_id), None)
    return held or await queries.get_turn(conversation.space, conversation.id, turn_id)


async def _check_is_latest(conversation: HeldConversation, turn: Turn) -> None:
    if turn.ended_at is None and not turn.progress.sent:
        raise ConflictError("no_reply_yet", f"The turn is {turn.status}, and has said nothing yet.")
    newest = await messages.since(conversation.space, conversation.id, None, 1)
    own = {*turn.message_ids, *(bubble.message_id for bubble in turn.progress.sent)}
    others = (one for one in conversation.open_turns if one is not turn)
    is_overtaken = any(one.is_running or one.message_ids for one in others)
    if is_overtaken or not newest or newest[0].id not in own:
        raise ConflictError("not_latest_reply", "Only the latest reply can be replaced.")
