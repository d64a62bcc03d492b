"""Having a model derive again what an edit, a deletion or a correction has left stale.

Memories and open threads are learned again in `learning.py`. This does promises and the summary.
"""

from collections.abc import Awaitable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TypeVar

from app.adapters.metered import for_purpose
from app.adapters.ports import (
    BadOutputError,
    ContentRefusedError,
    ContextOverflowError,
    ModelError,
)
from app.conversations.agenda import FURTHEST, read_time
from app.conversations.changes import summaries, undoing
from app.conversations.changes.outdating import EARLIER_MESSAGES, PROMISES
from app.conversations.planning.revision import PromiseInDoubt, Revision
from app.conversations.store import messages
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef
from app.conversations.store.message import Message, is_refused, may_be_learned_from
from app.conversations.turns import intake, promises
from app.memory import facts as fact_store
from app.memory import relationship
from app.memory.learning.prompts import Material
from app.memory.models import Fact
from app.memory.relationship import Relationship
from app.memory.sources import Sources
from app.registry import usage
from app.text.strings import one_line

Value = TypeVar("Value")

MOST_KNOWN = 500

_MOST_SUMMARIZED = 1000


async def revise_promises(ref: ConversationRef) -> None:
    while True:
        async with ref.lock() as conversation:
            if (doubt := await _next_in_doubt(conversation)) is None:
                return
        models = ref.models(conversation.settings.model)
        with for_purpose("revision"):
            answer = await _ask(models.writers.revision(models, doubt), Revision(verdict="keep"))
        async with ref.lock() as conversation:
            usage.record(conversation.space)
            if await _next_in_doubt(conversation) == doubt:
                conversation.row.stale_ids.remove(doubt.promise.id)
                await _revise(conversation, doubt.promise, answer)


async def rewrite_summary(ref: ConversationRef) -> None:
    async with ref.lock() as conversation:
        if (material := await _read_for_summary(conversation)) is None:
            return None
    models = ref.models()
    answer = await _ask(models.writers.summary(models, material), None)
    async with ref.lock() as conversation:
        row = conversation.row
        usage.record(conversation.space)
        if row.summary_stale_after is None or await _read_for_summary(conversation) != material:
            return conversation.plan_to_learn()
        if answer:
            await summaries.erase_after(conversation, row.summary_stale_after)
            await summaries.store(conversation, material.known.summary, answer)
        row.summary_stale_after = None
        return None


def material_of(
    conversation: HeldConversation,
    said: Sequence[Message],
    before: Sequence[Message],
    known: Relationship,
) -> Material:
    settings, live = conversation.settings, (one for one in before if one.turn_id or one.speaker)
    return Material(
        persona_name=conversation.persona_name,
        user_name=settings.user_name or "The user",
        zone=settings.zone,
        messages=said,
        earlier=[one for one in live if may_be_learned_from(one)],
        known=known,
        is_in_a_room=bool(settings.room_id),
    )


def is_permanent(error: ModelError) -> bool:
    """An outage is waited out, but not a model that cannot digest what it is given."""
    return isinstance(error, BadOutputError | ContextOverflowError | ContentRefusedError)


async def _ask(call: Awaitable[Value], if_hopeless: Value) -> Value:
    try:
        return await call
    except ModelError as error:
        if not is_permanent(error):
            raise
        return if_hopeless


async def _read_for_summary(conversation: HeldConversation) -> Material | None:
    space, row = conversation.space, conversation.row
    if row.summary_stale_after is None:
        return None
    sound = await relationship.last_summary(space, conversation.alone, row.summary_stale_after)
    said = await messages.learned(space, row, sound.seq if sound else 0, _MOST_SUMMARIZED)
    before = await messages.before(space, said[0], EARLIER_MESSAGES) if said and sound else []
    known = await relationship.read(space, await conversation.scope(), MOST_KNOWN)
    return material_of(conversation, said, before, replace(known, summary=sound))


async def _next_in_doubt(conversation: HeldConversation) -> PromiseInDoubt | None:
    space, settings = conversation.space, conversation.settings
    stale = await fact_store.by_ids(space, conversation.alone, conversation.row.stale_ids)
    conversation.row.stale_ids = [fact.id for fact in stale]
    if (promise := next((fact for fact in stale if fact.kind in PROMISES), None)) is None:
        return None
    own = await conversation.messages(Sources.of(promise).message_ids)
    before = await messages.before(space, own[0], EARLIER_MESSAGES) if own else []
    earlier = [message for message in before if not is_refused(message)]
    return PromiseInDoubt(promise, own, earlier, settings.user_name or "the user", settings.zone)


async def _revise(conversation: HeldConversation, old: Fact, revision: Revision) -> None:
    if revision.verdict == "drop":
        return await intake.plan_without(conversation, await undoing.undo(conversation, [old]))
    if revision.verdict == "keep":
        return None
    new = replace(old, statement=one_line(revision.about or "", 150)[:100] or old.statement)
    at = read_time(revision.at or "", conversation.settings.zone)
    if at and at != old.occurred_at and timedelta() < at - conversation.now <= FURTHEST:
        new = _moved(conversation, new, at)
    if new == old:
        return None
    await intake.plan_without(conversation, await undoing.reword(conversation, old, new))
    is_waiting = any(old.id in turn.progress.subject_ids for turn in conversation.follow_ups)
    if is_waiting and new.occurred_at != old.occurred_at:
        promises.cancel_turns_for(conversation, old, "The plan changed.")
        promises.book(conversation, new)
    return None


def _moved(conversation: HeldConversation, promise: Fact, at: datetime) -> Fact:
    metadata = dict(promise.metadata)
    if series := metadata.get("series"):
        first = at.astimezone(conversation.settings.zone).replace(tzinfo=None)
        metadata["series"] = series | {"first": first.isoformat()}
    ends_at = promise.ends_at and promise.ends_at + (at - promise.occurred_at)
    return replace(promise, occurred_at=at, ends_at=ends_at, metadata=metadata)
