"""Having a model read a message that would wait, so that a crisis does not wait with it."""

import asyncio
from datetime import timedelta

from app.adapters.ports import Flag, ModelError
from app.conversations.care.notices import notices_due
from app.conversations.models import Turn
from app.conversations.store import messages, queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import lock_within
from app.conversations.store.messages import Message
from app.conversations.turns import admission, intake
from app.jobs import queue
from app.jobs.catalog import Job
from app.registry import claims, usage
from app.registry.spaces import open_space, unless_erased
from app.runtime import Runtime

_EARLIER_MESSAGES = 6
# The pauses grow, and come to about ten seconds.
_FIRST_PAUSE_SECONDS, _MOST_LOOKS = 0.025, 28
_WORTH_TRYING_FOR = timedelta(hours=12)


@unless_erased
async def screen(runtime: Runtime, persona_id: str, conversation_id: str, message_id: str) -> None:
    ids = {"conversation_id": conversation_id, "message_id": message_id}
    _, settings = await queries.read_settings(runtime, persona_id, conversation_id)
    async with open_space(runtime, persona_id, "write") as space:
        found = await messages.by_ids(space, conversation_id, [message_id])
        if not found or await usage.over_budget_until(
            space, conversation_id, settings, is_owed=True
        ):
            return await claims.discard(space, **ids)
        message = found[0]
        position = message.occurred_at, message.seq
        before = await messages.page(
            space, conversation_id, position, _EARLIER_MESSAGES, descending=True
        )
        claim = await claims.MessageClaim.take(space, Job.SCREEN, None, **ids)

    async def work() -> None:
        models = runtime.serving(persona_id, conversation_id, settings.model).models
        if not models.writers.screen:
            models = runtime.serving(persona_id, conversation_id).models
        if not models.writers.screen:
            raise ModelError("No capable model is attached.", retryable=False)
        try:
            answer = await models.writers.screen(models, message, before[::-1])
        except ModelError as error:
            outage = runtime.clocks.story.now() - message.occurred_at
            is_spent = runtime.retries.are_spent(claim.attempts, error)
            if not (error.is_passing and is_spent and outage < _WORTH_TRYING_FOR):
                raise
            await claim.count_afresh()
            return await claim.put_off(error, runtime.retries.pause_in_outage(error, outage))
        async with claim.still_ours() as space, lock_within(space, conversation_id) as held:
            usage.record(space, answer.usage, conversation_id)
            return await _act(held, message_id, answer.value)

    return await runtime.retries.attempt(claim, work, "screening", **ids)


async def once_screened(runtime: Runtime, message: Message, turn: Turn) -> tuple[Message, Turn]:
    """A caller who waits may have no stream, so it must not be told to come back later yet."""
    if message.id not in turn.progress.screened_ids:
        return message, turn
    scope = turn.conversation_id
    ids = {"persona_id": turn.persona_id, "conversation_id": scope, "message_id": message.id}
    for look in range(_MOST_LOOKS):
        if not await queue.has(runtime.database, Job.SCREEN, **ids):
            break
        await asyncio.sleep(_FIRST_PAUSE_SECONDS * (look + 1))
    async with open_space(runtime, turn.persona_id, "read") as space:
        turn = await queries.get_turn(space, scope, turn.id)
        if turn.status == "blocked":
            turn = await queries.successor_of(space, turn)
        return next(iter(await messages.by_ids(space, scope, [message.id])), message), turn


async def _act(conversation: HeldConversation, message_id: str, flags: set[Flag]) -> None:
    if "user_is_minor" in flags:
        await intake.note_minor(conversation)
    for message in await messages.by_ids(conversation.space, conversation.id, [message_id]):
        if message.has_notice("ai_disclosure"):
            flags.discard("asked_if_human")
        # Its turn may have seen the crisis meanwhile.
        if (noted_at := conversation.row.crisis_at) and noted_at >= message.changed_at:
            flags.discard("crisis")
        if flags & {"crisis", "asked_if_human"}:
            await conversation.rewrite(
                message, message.with_notices(notices_due(conversation, flags))
            )
        if "crisis" in flags:
            await admission.reconsider(conversation, message, flags)
