"""Removing words from everything in a conversation that repeats them or was drawn from them."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Text, bindparam, text

from app.conversations import events
from app.conversations.store import attachments, traces
from app.conversations.store.held import HeldConversation
from app.conversations.store.messages import Message
from app.conversations.turns import intake
from app.events import log as event_log
from app.events import models as event_models
from app.events.schemas import Audience, Gone
from app.jobs.catalog import Job
from app.memory import facts as fact_store
from app.memory import service as memory_service
from app.memory import topics
from app.memory.events import announce_changes
from app.memory.models import Fact, Kind, facts
from app.memory.scope import SCOPE, visible_facts
from app.memory.search import index
from app.registry.spaces import Space

_DRAWN_FROM = visible_facts().where(
    facts.c.conversation_id == SCOPE,
    facts.c.source.in_(["learned", "tool"]),
    facts.c.kind.in_([Kind.MEMORY, Kind.OPEN_THREAD, Kind.SCHEDULE]),
    facts.c.metadata["message_ids"].has_key(bindparam("id", type_=Text)),
)
# A promise repeats the words that led to it, in the turn that made it and the one that keeps it.
_BLANK_PROMISES = text("""
    UPDATE offhours.turns SET progress = progress - 'tool_calls' - 'hint',
        context = CASE WHEN progress->'rests_on' ? :id THEN NULL ELSE context END
    WHERE persona_id = :persona AND conversation_id = :scope AND ended_at IS NOT NULL
        AND (:id = ANY(message_ids) OR progress->'rests_on' ? :id)
""")


async def drawn_from(space: Space, message: Fact) -> list[Fact]:
    """What was learned from it, and the appointments that it led to."""
    return await fact_store.read(space, _DRAWN_FROM, message.conversation_id, id=message.id)


async def remove(space: Space, fact: Fact) -> set[str]:
    """With the events that carry it and the traces that hold it. Gives those traces' turns."""
    scope = fact.conversation_id
    await topics.drop_used_only_by(space, fact)
    await fact_store.erase(space, facts.c.id == fact.id)
    ids = {"persona": space.persona.id, "scope": scope, "id": fact.id}
    await space.transaction.execute(_BLANK_PROMISES, ids)
    carrying = event_log.about(Audience(space.persona.id, scope), fact.id)
    await event_log.amend(space.transaction, event_models.events.delete().where(carrying))
    announce_changes(space, [fact])
    if fact.kind == Kind.MESSAGE and scope:
        files = [one.id for one in Message.of(fact).attachments if one.id]
        log = event_models.events
        calls = log.delete().filter_by(persona_id=space.persona.id, conversation_id=scope)
        from_it = log.c.data["message_ids"].has_key(fact.id)
        await event_log.amend(
            space.transaction, calls.where(log.c.type == events.TOOL_CALLED.name, from_it)
        )
        await attachments.detach(space, scope, fact.id, files)
        event_log.publish(space, events.DELETED, Gone(id=fact.id), scope)
    return await traces.erase_those_holding(space, fact)


async def remove_summaries(space: Space, scope: str, after_seq: int) -> set[str]:
    """Each was written from the one before, so any that came later may repeat what is erased."""
    ours = (facts.c.conversation_id == scope, facts.c.kind == Kind.SUMMARY)
    rows = await fact_store.erase(space, *ours, facts.c.seq > after_seq)
    if any(row.metadata.get("is_corrected") for row in rows):
        # The one before it would bring back what was corrected.
        rows += await fact_store.erase(space, *ours)
    ids = [row.id for row in rows]
    return await traces.erase_those_summarized(space, scope, ids) if ids else set()


async def unlearn(conversation: HeldConversation, message: Message, drawn: Sequence[Fact]) -> None:
    """Erase these facts of a message. What it had made out of date holds again."""
    space = conversation.space
    was_learned = message.seq <= conversation.row.learned_seq
    if was_learned and (quoting := await remove_summaries(space, conversation.id, message.seq)):
        intake.plan_without(conversation, quoting)
    for fact in sorted(drawn, key=lambda one: -one.seq):
        is_current = not await memory_service.successors(space, conversation.id, [fact])
        intake.forget(conversation, fact.id, await remove(space, fact))
        if fact.kind == Kind.SCHEDULE:
            conversation.forget_days()
            space.enqueue(Job.ANNOUNCE_AVAILABILITY, conversation_id=conversation.id)
        elif others := [id_ for id_ in fact.metadata["message_ids"] if id_ != message.id]:
            conversation.learn_again(others)
        if fact.supersedes and not is_current:
            await fact_store.retire(space, [replace(fact, id=fact.supersedes)])
        elif fact.supersedes:
            await _revive(conversation, fact.supersedes)


async def _revive(conversation: HeldConversation, fact_id: str) -> None:
    space, query = conversation.space, visible_facts().where(facts.c.id == fact_id)
    for fact in await fact_store.read(space, query, conversation.id):
        if fact.kind == Kind.MEMORY:
            await index.put(space, fact)
            space.enqueue(Job.INDEX_FACTS)
