"""A turn, from the end of its reply delay to its first bubble."""

import asyncio
from contextlib import suppress

import structlog

from app.adapters.ports import ModelError
from app.conversations import context, delivery, lifecycle, planning, tracing
from app.conversations.lease import Lease, LeaseLostError, claim
from app.conversations.locked import lock_conversation
from app.conversations.plan import Plan
from app.conversations.situation import Situation, read_situation
from app.conversations.tracing import Recorder
from app.registry.spaces import unless_erased
from app.runtime import Runtime

log = structlog.get_logger()


@unless_erased
async def plan_turn(runtime: Runtime, persona_id: str, conversation_id: str, turn_id: str) -> None:
    async with lock_conversation(runtime, persona_id, conversation_id) as conversation:
        lease = await claim(conversation, turn_id)  # A: availability
        if lease is None:
            return
        situation = await read_situation(conversation, lease.turn)

    recorder = Recorder(runtime.clock)
    with suppress(LeaseLostError):
        try:
            plan = await lease.keep_during(_think(runtime, situation, recorder))
        except ModelError as error:
            await _retry_or_fail(lease, error, recorder)
            return
        async with lease.checked() as (conversation, turn):
            tracing.save(conversation, turn, recorder)
            delivery.adopt_plan(conversation, turn, plan)  # E: timing
            await delivery.send_due_bubbles(conversation, turn)  # F: persistence


async def _think(runtime: Runtime, situation: Situation, recorder: Recorder) -> Plan:
    """No database connection is held while a model works."""
    draft = planning.draft_for(runtime, situation)
    mandatory, contextual = await asyncio.gather(
        context.choose_mandatory(runtime, draft, recorder),  # B: mandatory memory
        context.choose_contextual(runtime, draft, recorder),  # C: contextual memory
    )
    return await planning.make_plan(runtime, draft, mandatory, contextual, recorder)  # D: plan


async def _retry_or_fail(lease: Lease, error: ModelError, recorder: Recorder) -> None:
    log.warning("turn.model_failed", turn_id=lease.turn.id, cause=str(error))
    async with lease.checked() as (conversation, turn):
        tracing.save(conversation, turn, recorder)
        delay = lease.runtime.policy.retry_delay(error, turn.progress.attempts)
        if delay is None:
            lifecycle.fail(conversation, turn, str(error))
        else:
            turn.reason = f"Trying again: {error}"
            lifecycle.start_over(conversation, turn, conversation.now + delay)
