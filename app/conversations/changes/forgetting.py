"""Erasing a fact's words from the rows that copy them: turns, events and traces."""

from sqlalchemy import Text, cast, func, literal
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from app.conversations.events import TOOL_WITHDRAWN
from app.conversations.models import Turn
from app.conversations.plan import ToolCall
from app.conversations.store import queries, traces
from app.conversations.store.held import HeldConversation
from app.conversations.turns import lifecycle, tools
from app.events import log as event_log
from app.events.models import events
from app.events.schemas import Audience
from app.memory import facts as fact_store
from app.memory import topics
from app.memory.events import announce_changes
from app.memory.models import KNOWLEDGE, Fact, Kind, facts
from app.registry.spaces import Space

_EXPLAIN_AN_ABSENCE = (Kind.AVAILABILITY, Kind.SCHEDULE)


async def remove(space: Space, fact: Fact) -> set[str]:
    """With its topics and the events that carry it. Gives the turns whose prompts held it."""
    await topics.drop_used_only_by(space, [fact])
    await fact_store.erase(space, facts.c.id == fact.id)
    await drop_events(space, fact)
    announce_changes(space, [fact])
    return await traces.strike(space, fact)


async def drop_events(space: Space, fact: Fact) -> None:
    """A withdrawal stays: it holds only an id, and the app may have yet to hear of it."""
    audience = Audience(space.persona.id, fact.conversation_id)
    await event_log.erase_about(space.transaction, audience, fact.id, but=TOOL_WITHDRAWN)


async def reword_copies(conversation: HeldConversation, old: Fact, words: str) -> set[str]:
    """Put `words` where turns and events have the old ones. Gives the turns that showed those."""
    if old.kind in KNOWLEDGE or not old.statement:
        return set()
    space, held = conversation.space, {turn.id: turn for turn in conversation.turns}
    stored = [t for t in await queries.mentioning(space, conversation.id, old) if t.id not in held]
    explained = []
    for turn in (*held.values(), *stored):
        _reword_turn(turn, old, words)
        if old.kind in _EXPLAIN_AN_ABSENCE and _reword_absence(turn, old.statement, words):
            explained.append(turn.id)
    for turn in stored:
        conversation.amend(turn)
    if old.kind in _EXPLAIN_AN_ABSENCE:
        await _reword_reasons_in_events(conversation, old.statement, words)
    return await traces.drop_prompts_of(space, conversation.id, explained) if explained else set()


def drop_from_open_turns(conversation: HeldConversation, erased: Fact) -> None:
    """A turn that is left with nothing to say is cancelled."""
    for turn in conversation.open_turns:
        progress = turn.progress
        if erased.id in progress.subject_ids:
            progress.subject_ids.remove(erased.id)
            if not progress.subject_ids:
                turn.context, progress.is_asked_for, progress.series = None, False, None
            if not (turn.message_ids or turn.context):
                lifecycle.end(conversation, turn, "cancelled", "What it was about was removed.")
        if erased.id in turn.message_ids:
            turn.message_ids.remove(erased.id)
            if not (turn.message_ids or turn.kind == "initiated" or progress.is_asked_for):
                lifecycle.end(conversation, turn, "cancelled", "Its message was erased.")


def _reword_turn(turn: Turn, old: Fact, words: str) -> None:
    progress = turn.progress
    if old.id in progress.subject_ids and turn.context:
        turn.context = turn.context.replace(old.statement, words).strip() or None
    if turn.ended_at and old.id in turn.message_ids:
        progress.tool_calls, progress.hint = [], None
    elif turn.ended_at and old.created_at and turn.ended_at >= old.created_at:
        progress.tool_calls = [call for call in progress.tool_calls if not _repeats(call, old)]


def _repeats(call: ToolCall, fact: Fact) -> bool:
    """Besides the call that made a promise, those that move it or call it off have its words."""
    if fact.kind == Kind.TOOL_CALL:
        return call == tools.to_call(fact)
    return fact.statement in dict(call).values()


def _reword_absence(turn: Turn, old: str, new: str) -> bool:
    progress = turn.progress
    is_now_away = progress.availability is not None and progress.availability.reason == old
    if not (is_now_away or progress.held_up_by == old):
        return False
    if progress.availability and is_now_away:
        progress.availability.reason = new or None
    if progress.held_up_by == old:
        progress.held_up_by = new or None
    turn.reason = turn.reason and turn.reason.replace(f": {old}", f": {new}" if new else ".")
    return True


async def _reword_reasons_in_events(conversation: HeldConversation, old: str, new: str) -> None:
    data, transaction = events.c.data, conversation.space.transaction
    ours = events.update().filter_by(
        persona_id=conversation.row.persona_id, conversation_id=conversation.id
    )
    of_a_turn = func.replace(data["reason"].astext, f": {old}", f": {new}" if new else ".")
    for path, is_about_it, reason in (
        (["reason"], func.strpos(data["reason"].astext, f": {old}") > 0, of_a_turn),
        (["current", "reason"], data["current"]["reason"].astext == old, cast(new or None, Text)),
    ):
        value = func.coalesce(func.to_jsonb(reason), cast(literal("null", Text), JSONB))
        reworded = func.jsonb_set(data, literal(path, ARRAY(Text)), value)
        await event_log.amend(transaction, ours.where(is_about_it).values(data=reworded))
