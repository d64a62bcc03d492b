"""The one path that undoes what came of a message or a reply, as `memory/sources.py` records it.

Each function gives the turns whose prompts held what it took, so that none goes out on old words.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import bindparam

from app.availability import overrides
from app.conversations import events
from app.conversations.changes import elsewhere, forgetting
from app.conversations.store import attachments, messages, traces
from app.conversations.store.held import HeldConversation
from app.conversations.store.message import Message
from app.conversations.turns import intake, promises
from app.events.schemas import Gone
from app.jobs.catalog import Job
from app.memory import facts as fact_store
from app.memory.events import announce_changes
from app.memory.models import KNOWLEDGE, TIMED, Fact, Kind, facts
from app.memory.scope import READABLE, visible_facts
from app.memory.search import index

_SUCCESSORS = visible_facts().where(
    facts.c.conversation_id == READABLE,
    facts.c.supersedes == bindparam("id"),
    facts.c.seq > bindparam("after"),
)


async def undo(conversation: HeldConversation, derived: Sequence[Fact]) -> set[str]:
    """Erase these facts, and put back what they displaced."""
    space, showing = conversation.space, set[str]()
    for fact in sorted(derived, key=lambda one: -one.seq):
        successors = await _successors(conversation, fact.id, fact.seq)
        showing |= await erase(conversation, fact)
        # Whatever displaced it now displaces what it had displaced.
        for later in successors:
            await fact_store.rewrite(space, later, replace(later, supersedes=fact.supersedes))
        if fact.supersedes and not await _successors(conversation, fact.supersedes, fact.seq):
            await _put_back(conversation, fact.supersedes)
    return showing


async def erase(conversation: HeldConversation, fact: Fact) -> set[str]:
    """One fact of this conversation, with every copy of its words."""
    space, row = conversation.space, conversation.row
    showing = await forgetting.remove(space, fact)
    showing |= await forgetting.reword_copies(conversation, fact, "")
    await elsewhere.forget(conversation, fact)
    forgetting.drop_from_open_turns(conversation, fact)
    row.stale_ids = [id_ for id_ in row.stale_ids if id_ != fact.id]
    if fact.kind == Kind.MESSAGE:
        await _note_deletion(conversation, Message.of(fact))
    if fact.kind == Kind.AVAILABILITY:
        for public in await overrides.copies_of(space, fact):
            await forgetting.remove(space, public)
            space.recheck_availability()
    if fact.kind in TIMED:
        space.outdate_snapshots()
        promises.note_calendar_change(conversation)
    return showing


async def reword(conversation: HeldConversation, old: Fact, new: Fact) -> set[str]:
    """For what a tool made, which keeps its id."""
    space = conversation.space
    await fact_store.rewrite(space, old, new)
    if old.kind == Kind.TOOL_CALL:
        await forgetting.drop_events(space, old)
    if old.kind in TIMED:
        space.outdate_snapshots()
        announce_changes(space, [new])
        promises.note_calendar_change(conversation)
    showing = await forgetting.reword_copies(conversation, old, new.statement)
    return showing | await traces.strike(space, old)


async def _successors(conversation: HeldConversation, fact_id: str, after_seq: int) -> list[Fact]:
    space, scope = conversation.space, await conversation.scope()
    return await fact_store.read(space, _SUCCESSORS, scope, id=fact_id, after=after_seq)


async def _put_back(conversation: HeldConversation, fact_id: str) -> None:
    """With nothing to supersede it, it is current again. This restarts what goes with it."""
    space = conversation.space
    for fact in await fact_store.by_ids(space, await conversation.scope(), [fact_id]):
        if fact.kind in KNOWLEDGE:
            await index.put(space, fact)
            space.enqueue(Job.INDEX_FACTS)
        elif fact.kind == Kind.OPEN_THREAD and fact.conversation_id == conversation.id:
            await promises.follow_up_on(conversation, fact)
        elif fact.kind == Kind.FOLLOW_UP:
            promises.cancel_turns_for(conversation, fact, "The plan changed.")
            if conversation.settings.may_follow_up and promises.is_still_to_come(fact, space.now):
                promises.book(conversation, fact)


async def _note_deletion(conversation: HeldConversation, message: Message) -> None:
    space, row = conversation.space, conversation.row
    files = [one.id for one in message.attachments if one.id]
    await attachments.detach(space, conversation.id, message.id, files)
    row.unanswered_ids = [id_ for id_ in row.unanswered_ids if id_ != message.id]
    intake.stop_waiting_for(conversation, message.id)
    conversation.publish(events.DELETED, Gone(id=message.id))
    if not message.external_id:
        return
    external_id = messages.as_deleted(message.external_id)
    if not await messages.by_external_ids(space, conversation.id, [external_id]):
        marker = replace(fact_store.marker_for(message), supersedes=None, external_id=external_id)
        await fact_store.append(space, [marker])
