"""Erasing a conversation."""

from app.availability.models import presence
from app.conversations import events
from app.conversations.changes import elsewhere
from app.conversations.models import conversations
from app.conversations.store.holding import LOCK_WITH_OTHERS, lock_within
from app.conversations.store.queries import FIND
from app.events import log as event_log
from app.events.models import events as logged
from app.events.schemas import Gone
from app.insights import store as insights
from app.jobs import queue
from app.memory import facts as fact_store
from app.memory.models import topics
from app.registry import claims, usage
from app.registry.spaces import Space, open_space
from app.runtime import Runtime

_LOCK = FIND.with_for_update()


async def erase_conversation(
    runtime: Runtime, persona_id: str, conversation_id: str, *, with_its_person: bool = False
) -> None:
    """The bulk goes under the locks of that user's conversations, which holds up no other user.

    Some jobs write without that lock. So a second pass waits for all of the persona's writers, and
    takes the little that they may have added meanwhile.
    """
    await insights.catch_up(runtime)  # So that little is left to count under the locks.
    async with open_space(runtime, persona_id, "write") as space:
        key = {"persona": persona_id, "key": conversation_id}
        await space.transaction.execute(LOCK_WITH_OTHERS, key)
        row = await space.transaction.first(_LOCK, key)
        if row and row.person_id and not with_its_person:
            async with lock_within(space, conversation_id) as conversation:
                await elsewhere.unlink_from(conversation, (await conversation.scope()).others)
        await _erase_and_tell(space, conversation_id)
        await discard_jobs(space, conversation_id)
    async with open_space(runtime, persona_id, "exclusive") as space:
        if await _erase_and_tell(space, conversation_id):
            await discard_jobs(space, conversation_id)


async def discard_jobs(space: Space, conversation_id: str) -> None:
    """It reads the whole queue."""
    ours = {"persona_id": space.persona.id, "conversation_id": conversation_id}
    await queue.discard(space.transaction, **ours)


async def _erase_and_tell(space: Space, conversation_id: str) -> bool:
    if was_there := await erase_rows(space, conversation_id):
        event_log.publish(space, events.ERASED, Gone(id=conversation_id), conversation_id)
    return was_there


async def erase_rows(space: Space, conversation_id: str) -> bool:
    """Vectors and topic links go with the facts; turns and traces go with the conversation."""
    transaction, persona_id = space.transaction, space.persona.id
    ours = {"persona_id": persona_id, "conversation_id": conversation_id}
    erased = await fact_store.erase_all_of(space, conversation_id)
    for statement in (
        topics.delete().filter_by(conversation_id=conversation_id),
        conversations.delete().filter_by(persona_id=persona_id, id=conversation_id),
    ):
        erased += await transaction.execute(statement)
    but_the_news = logged.delete().filter_by(**ours).where(logged.c.type != events.ERASED.name)
    await event_log.amend(transaction, but_the_news)
    # Other users' work also writes these rows, so they are locked last.
    await transaction.execute(presence.delete().filter_by(**ours))
    await usage.anonymize(space, conversation_id)
    await claims.discard(space, conversation_id=conversation_id)
    await insights.forget_conversation(transaction, persona_id, conversation_id)
    return erased > 0
