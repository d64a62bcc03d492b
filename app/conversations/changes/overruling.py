"""A caller corrects, retires or erases a fact inside one conversation."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from sqlalchemy import any_, bindparam, select

from app.conversations import events
from app.conversations.changes import editing, elsewhere, forgetting, summaries, undoing
from app.conversations.models import conversations
from app.conversations.store import queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef, lock_within
from app.conversations.store.message import Message
from app.conversations.turns import intake, promises, tools
from app.events import log as event_log
from app.events.schemas import Gone
from app.kit.errors import ConflictError
from app.memory import facts as fact_store
from app.memory import relationship
from app.memory import service as memory_service
from app.memory.models import KNOWLEDGE, TIMED, Fact, Kind
from app.memory.scope import Scope, scope_of
from app.memory.sources import Sources
from app.registry.spaces import Space
from app.text.strings import join_sentences, split_sentences, wording

_HOLD_ALL = (
    select(conversations.c.id)
    .where(conversations.c.persona_id == bindparam("persona"))
    .where(conversations.c.id == any_(bindparam("ids")))
    .order_by(conversations.c.id)
    .with_for_update()
)


@asynccontextmanager
async def holding_scope(ref: ConversationRef) -> AsyncIterator[Space]:
    """The conversation and the person's others are locked, and no other user's."""
    async with ref.space("write") as space:
        ids = (await scope_of(space, ref.id)).conversation_ids
        if await space.transaction.rows(_HOLD_ALL, {"persona": ref.persona_id, "ids": ids}):
            yield space
            return
    # It has not begun, so it has no row to lock, and little to change.
    async with ref.space("exclusive") as space:
        yield space


async def note_correction(space: Space, scope: Scope, new: Fact) -> None:
    old = await fact_store.by_ids(space, scope, [new.supersedes or ""])
    async with _hold(space, old[0].conversation_id or str(new.conversation_id)) as conversation:
        if conversation:
            await _keep_out_of_summary(conversation, old, new.statement)


async def retire(space: Space, owner: str, fact: Fact) -> None:
    """Retired from inside a conversation, one of the persona's own facts is gone only there."""
    if await memory_service.successors(space, await scope_of(space, owner), [fact]):
        return
    marker = Kind.SCHEDULE_DELETED if fact.kind == Kind.SCHEDULE else Kind.RETRACTED
    await fact_store.retire(space, [replace(fact, conversation_id=owner)], marker)
    if fact.kind == Kind.MESSAGE:
        event_log.publish(space, events.DELETED, Gone(id=fact.id), owner)
    if fact.kind in TIMED:
        space.recheck_availability(owner)
    async with _hold(space, owner) as conversation:
        if conversation:
            promises.cancel_turns_for(conversation, fact, "Its subject was retired.")
            await _keep_out_of_summary(conversation, [fact])


async def erase(space: Space, owner: str, fact: Fact) -> None:
    """Its earlier wordings go with it, and what they had replaced does not come back."""
    if fact.conversation_id != owner:
        message = "This fact is the persona's own. To erase it, leave out `conversation_id`."
        raise ConflictError("fact_is_shared", message)
    wordings = await _wordings_up_to(space, fact)
    async with _hold(space, owner) as conversation:
        if conversation is None:
            for one in wordings:
                await forgetting.remove(space, one)
        elif fact.kind == Kind.MESSAGE:
            await editing.delete(conversation, Message.of(fact))
        else:
            await tools.run_early(conversation)
            showing = (
                await summaries.erase_after(conversation, 0) if fact.kind == Kind.SUMMARY else set()
            )
            for one in wordings:
                showing |= await undoing.erase(conversation, one)
            await intake.plan_without(conversation, showing)
            await _keep_out_of_summary(conversation, wordings)
    scope = await scope_of(space, owner)
    for replaced in await fact_store.by_ids(space, scope, [wordings[0].supersedes or ""]):
        if replaced.conversation_id in scope.others and replaced.kind in KNOWLEDGE:
            await erase(space, str(replaced.conversation_id), replaced)
            continue
        marker = Kind.SCHEDULE_DELETED if replaced.kind == Kind.SCHEDULE else Kind.RETRACTED
        await fact_store.retire(space, [replace(replaced, conversation_id=owner)], marker)
    if fact.kind in TIMED:
        space.outdate_snapshots()
        space.recheck_availability(owner)


async def _keep_out_of_summary(
    conversation: HeldConversation, overruled: list[Fact], instead: str = ""
) -> None:
    """Where the summary has the fact word for word, code replaces it. Else it is written again."""
    if not overruled or overruled[-1].kind not in (*KNOWLEDGE, Kind.OPEN_THREAD):
        return
    await elsewhere.forget(conversation, overruled[0], stays=True)
    ids = [id_ for fact in overruled for id_ in Sources.of(fact).message_ids]
    for message in await conversation.messages(ids):
        await conversation.rewrite(message, message.overruled())
    space, since = conversation.space, overruled[0].seq
    summary = (await relationship.read(space, conversation.alone)).summary
    said = split_sentences(summary.statement) if summary else []
    wrong = wording(overruled[-1].statement)
    if summary and wrong in map(wording, said):
        showing = await summaries.erase_after(conversation, min(since, summary.seq - 1))
        mended = (instead if wording(one) == wrong else one.strip() for one in said)
        earlier = (await relationship.read(space, conversation.alone)).summary
        await summaries.store(conversation, earlier, join_sentences(filter(None, mended)))
    else:
        showing = await summaries.outdate(conversation, since, lambda _: False)
    await intake.plan_without(conversation, showing)


async def _wordings_up_to(space: Space, fact: Fact) -> list[Fact]:
    """Oldest first. The chain ends where the persona's own fact begins."""
    chain = [fact]
    while fact.kind in KNOWLEDGE and chain[0].supersedes:
        found = await fact_store.by_ids(space, Scope(fact.conversation_id), [chain[0].supersedes])
        if not found or found[0].conversation_id is None or found[0] in chain:
            break
        chain[:0] = found
    return chain


@asynccontextmanager
async def _hold(space: Space, owner: str) -> AsyncIterator[HeldConversation | None]:
    """None if the conversation has not begun, as facts can be given to it before that."""
    if await space.transaction.first(queries.FIND, {"persona": space.persona.id, "key": owner}):
        async with lock_within(space, owner) as conversation:
            yield conversation
    else:
        yield None
