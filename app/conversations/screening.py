"""Having a model read a message that would wait, so that a crisis does not wait with it."""

import asyncio
from datetime import timedelta

from app.adapters.ports import Flag, ModelError
from app.conversations.care.notices import notices_due
from app.conversations.models import Turn
from app.conversations.store import messages, queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef, lock_within
from app.conversations.store.message import Message
from app.conversations.turns import admission, intake
from app.jobs import queue
from app.jobs.catalog import Job
from app.registry import claims, usage

_EARLIER_MESSAGES = 6
# The pauses grow, and come to about ten seconds.
_FIRST_PAUSE_SECONDS, _MOST_LOOKS = 0.025, 28
_WORTH_TRYING_FOR = timedelta(hours=12)


async def screen(ref: ConversationRef, message_id: str) -> None:
    runtime, ids = ref.runtime, {"conversation_id": ref.id, "message_id": message_id}
    _, settings = await queries.read_settings(runtime, ref.persona_id, ref.id)
    async with ref.space("write") as space:
        found = await messages.by_ids(space, ref.id, [message_id])
        if not found or await usage.over_budget_until(space, ref.id, settings, is_owed=True):
            return await claims.discard(space, **ids)
        message = found[0]
        before = await messages.before(space, message, _EARLIER_MESSAGES)
        claim = await claims.MessageClaim.take(space, Job.SCREEN, None, **ids)

    async def work() -> None:
        own = ref.models(settings.model)
        models = own if own.writers.screen else ref.models()
        if not models.writers.screen:
            raise ModelError("No capable model is attached.", retryable=False)
        try:
            answer = await models.writers.screen(models, message, before)
        except ModelError as error:
            outage = runtime.clocks.story.now() - message.occurred_at
            is_spent = runtime.retries.are_spent(claim.attempts, error)
            if not (error.is_passing and is_spent and outage < _WORTH_TRYING_FOR):
                raise
            await claim.count_afresh()
            return await claim.put_off(error, runtime.retries.pause_in_outage(error, outage))
        async with claim.still_ours() as space, lock_within(space, ref.id) as held:
            usage.record(space)
            return await _act(held, message_id, answer.value)

    async with usage.counting(runtime, "screening", ref.persona_id, ref.id):
        return await runtime.retries.attempt(claim, work, "screening", **ids)


async def once_screened(ref: ConversationRef, message: Message, turn: Turn) -> tuple[Message, Turn]:
    """A caller who waits may have no stream, so it must not be told to come back later yet."""
    if message.id not in turn.progress.screened_ids:
        return message, turn
    ids = {"persona_id": ref.persona_id, "conversation_id": ref.id, "message_id": message.id}
    for look in range(_MOST_LOOKS):
        if not await queue.has(ref.runtime.database, Job.SCREEN, **ids):
            break
        await asyncio.sleep(_FIRST_PAUSE_SECONDS * (look + 1))
    async with ref.space() as space:
        turn = await queries.get_turn(space, ref.id, turn.id)
        if turn.status == "blocked":
            turn = await queries.successor_of(space, turn)
        return next(iter(await messages.by_ids(space, ref.id, [message.id])), message), turn


async def _act(conversation: HeldConversation, message_id: str, flags: set[Flag]) -> None:
    if "user_is_minor" in flags:
        await intake.note_minor(conversation)
    for message in await conversation.messages([message_id]):
        if message.has_notice("ai_disclosure"):
            flags.discard("asked_if_human")
        # Its turn may have seen the crisis meanwhile.
        if (noted_at := conversation.row.crisis_at) and noted_at >= message.changed_at:
            flags.discard("crisis")
        if flags & {"crisis", "asked_if_human"}:
            await conversation.rewrite(
                message, message.with_notices(notices_due(conversation, flags, message.text))
            )
        if "crisis" in flags:
            await admission.reconsider(conversation, message, flags)
