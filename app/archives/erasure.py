"""Really deleting. Hold the space exclusively: then no work in flight can write anything back."""

from contextlib import suppress
from dataclasses import replace

from sqlalchemy import bindparam

from app.availability.models import presence
from app.conversations import events
from app.conversations.changes import forgetting
from app.conversations.models import conversations
from app.conversations.store.holding import lock_within
from app.conversations.turns import intake, promises
from app.events import log as event_log
from app.events.schemas import Audience, Gone
from app.jobs import queue
from app.kit.errors import ConflictError, NotFoundError
from app.memory import facts as fact_store
from app.memory import relationship
from app.memory import service as memory_service
from app.memory.models import KNOWLEDGE, LIFE, TIMED, Fact, Kind, facts, topics
from app.memory.scope import visible_facts
from app.registry import claims, usage
from app.registry.spaces import Space

_BY_ID = visible_facts().where(facts.c.id == bindparam("id"))


async def erase_conversation(space: Space, conversation_id: str) -> None:
    """Vectors and topic links go with the facts; turns and traces go with the conversation."""
    transaction, persona_id = space.transaction, space.persona.id
    erased = await fact_store.erase_all_of(space, conversation_id)
    for statement in (
        topics.delete().where(topics.c.conversation_id == conversation_id),
        conversations.delete().filter_by(persona_id=persona_id, id=conversation_id),
        presence.delete().filter_by(persona_id=persona_id, conversation_id=conversation_id),
    ):
        erased += await transaction.execute(statement)
    await usage.anonymize(space, conversation_id)
    await event_log.erase(transaction, Audience(persona_id, conversation_id))
    await queue.discard(transaction, persona_id=persona_id, conversation_id=conversation_id)
    await claims.discard(space, conversation_id=conversation_id)
    if erased:
        event_log.publish(space, events.ERASED, Gone(id=conversation_id), conversation_id)


async def retire_fact(space: Space, scope: str, fact: Fact) -> None:
    """Retired from inside a conversation, one of the persona's own facts is gone only there."""
    if await memory_service.successors(space, scope, [fact]):
        return
    marker = Kind.SCHEDULE_DELETED if fact.kind == Kind.SCHEDULE else Kind.RETRACTED
    await fact_store.retire(space, [replace(fact, conversation_id=scope)], marker)
    if fact.kind in KNOWLEDGE:
        await relationship.note_correction(space, scope, fact)
    if fact.kind == Kind.MESSAGE:
        event_log.publish(space, events.DELETED, Gone(id=fact.id), scope)
    if fact.kind == Kind.OPEN_THREAD:
        async with lock_within(space, scope) as conversation:
            promises.stop_asking(conversation, [fact])
    note_change(space, fact)


async def erase_fact(space: Space, scope: str, fact: Fact) -> None:
    """Its earlier wordings go with it, and so does whatever else repeats one of them."""
    if fact.conversation_id != scope:
        message = "This fact is the persona's own. To erase it, leave out `conversation_id`."
        raise ConflictError("fact_is_shared", message)
    wordings = await wordings_up_to(space, fact)
    drawn = [one for one in await forgetting.drawn_from(space, fact) if one.kind != Kind.MEMORY]
    erased = {one.id: one for one in (*wordings, *drawn)}
    await _erase_summaries(space, scope, 0 if fact.kind == Kind.SUMMARY else wordings[0].seq)
    for one in erased.values():
        await _erase_one(space, scope, one)
        if one.supersedes and one.supersedes not in erased:
            # What it had replaced must not come back as current.
            await fact_store.retire(space, [replace(one, id=one.supersedes)])
    for one in (fact, *drawn):
        note_change(space, one)


async def _erase_summaries(space: Space, scope: str, after_seq: int) -> None:
    if quoting := await forgetting.remove_summaries(space, scope, after_seq):
        async with lock_within(space, scope) as conversation:
            intake.plan_without(conversation, quoting)


async def wordings_up_to(space: Space, fact: Fact) -> list[Fact]:
    """Oldest first. A conversation's chain ends where the persona's own fact begins."""
    chain = {fact.id: fact}
    while fact.kind in (*KNOWLEDGE, *LIFE) and fact.supersedes and fact.supersedes not in chain:
        found = await fact_store.read(space, _BY_ID, fact.conversation_id, id=fact.supersedes)
        if not found or found[0].conversation_id != fact.conversation_id:
            break
        fact = chain[found[0].id] = found[0]
    return list(chain.values())[::-1]


async def _erase_one(space: Space, scope: str, fact: Fact) -> None:
    quoting = await forgetting.remove(space, fact)
    with suppress(NotFoundError):  # A fact can be given to a conversation that has not begun.
        async with lock_within(space, scope) as conversation:
            intake.forget(conversation, fact.id, quoting)


def note_change(space: Space, fact: Fact) -> None:
    if fact.kind in TIMED:
        space.outdate_snapshots()
        space.recheck_availability()
