"""Really deleting. Hold the space exclusively: then no work in flight can write anything back."""

from dataclasses import replace

from sqlalchemy import ColumnElement, Text, cast, select, text

from app.availability.models import presence
from app.conversations.models import conversations, traces, turns
from app.events import log as event_log
from app.events.models import events
from app.events.schemas import Audience
from app.jobs.catalog import Job
from app.kit.errors import ConflictError
from app.memory import facts as fact_store
from app.memory import service as memory_service
from app.memory import topics as topic_store
from app.memory.models import SEARCHABLE, Fact, Kind, facts, topics
from app.registry import usage
from app.registry.spaces import Space

_ALLOW_ERASING = text("SELECT set_config('offhours.erasing', 'on', true)")


async def erase_conversation(space: Space, conversation_id: str) -> None:
    """Vectors and topic links go with the facts; turns and traces go with the conversation."""
    transaction, persona_id = space.transaction, space.persona.id
    await _delete_facts(space, facts.c.conversation_id == conversation_id)
    for statement in (
        topics.delete().where(topics.c.conversation_id == conversation_id),
        conversations.delete().filter_by(persona_id=persona_id, id=conversation_id),
        presence.delete().filter_by(persona_id=persona_id, conversation_id=conversation_id),
    ):
        await transaction.execute(statement)
    await usage.anonymize(space, conversation_id)
    await event_log.erase(transaction, Audience(persona_id, conversation_id))
    await space.runtime.jobs.discard(
        transaction, persona_id=persona_id, conversation_id=conversation_id
    )


async def retire_fact(space: Space, scope: str | None, fact: Fact) -> None:
    """Retired from inside a conversation, one of the persona's own facts is gone only there."""
    _refuse_marker(fact)
    if not await memory_service.successors(space, scope, [fact]):
        marker = Kind.SCHEDULE_DELETED if fact.kind == Kind.SCHEDULE else Kind.RETRACTED
        await fact_store.retire(space, [replace(fact, conversation_id=scope)], marker)
        _note_change(space, fact)


async def erase_fact(space: Space, scope: str | None, fact: Fact) -> None:
    """Also erases the events that carry it and the traces that may quote it."""
    _refuse_marker(fact)
    if fact.conversation_id != scope:
        message = "This fact is the persona's own. To erase it, leave out `conversation_id`."
        raise ConflictError("fact_is_shared", message)
    transaction, persona_id = space.transaction, space.persona.id
    await topic_store.drop_used_only_by(space, fact)
    await _delete_facts(space, facts.c.id == fact.id)
    if fact.supersedes:
        # What it had replaced must not come back as current.
        await fact_store.retire(space, [replace(fact, id=fact.supersedes)])

    of_persona = select(turns.c.id).where(turns.c.persona_id == persona_id)
    quoting: ColumnElement[bool]
    if scope:
        quoting = traces.c.turn_id.in_(of_persona.where(turns.c.conversation_id == scope))
    else:
        quoting = traces.c.turn_id.in_(of_persona) & cast(traces.c.data, Text).contains(fact.id)
    await transaction.execute(traces.delete().where(quoting))
    carrying = events.c.data["id"].astext == fact.id
    await transaction.execute(
        events.delete().filter_by(persona_id=persona_id, conversation_id=scope).where(carrying)
    )
    _note_change(space, fact)


def _refuse_marker(fact: Fact) -> None:
    """Without its marker, a retired fact would be current again but missing from the index."""
    if fact.kind in memory_service.MARKERS:
        raise ConflictError("fact_is_marker", "A marker cannot be retired or erased.")


async def _delete_facts(space: Space, condition: ColumnElement[bool]) -> None:
    await space.transaction.execute(_ALLOW_ERASING)
    await space.transaction.execute(facts.delete().where(condition))


def _note_change(space: Space, fact: Fact) -> None:
    if fact.kind not in SEARCHABLE:
        space.outdate_snapshots()
        space.enqueue(Job.ANNOUNCE_AVAILABILITY)
        space.enqueue(Job.WAKE_TURNS)
