"""A turn, from the end of its reply delay to its first bubble."""

import asyncio
from contextlib import suppress
from functools import partial

import structlog

from app.adapters.ports import ModelError
from app.conversations import delivery, lifecycle, tracing
from app.conversations.lease import LeaseLostError, claim
from app.conversations.locked import LockedConversation
from app.conversations.locking import change_conversation
from app.conversations.models import Occasion, Position, Turn
from app.conversations.plan import Plan
from app.conversations.planning import memories, planner
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import read_situation
from app.registry.spaces import unless_erased
from app.runtime import Runtime

log = structlog.get_logger()


@unless_erased
async def plan_turn(runtime: Runtime, persona_id: str, conversation_id: str, turn_id: str) -> None:
    take = partial(claim, turn_id=turn_id)  # A: availability
    if not (lease := await change_conversation(runtime, persona_id, conversation_id, take)):
        return
    recorder = Recorder(runtime.clock)
    with suppress(LeaseLostError):
        try:
            plan, start = await lease.keep_during(_think(runtime, lease.occasion, recorder))
        except ModelError as error:
            log.warning("turn.model_failed", turn_id=turn_id, cause=str(error))
            await lease.change(partial(_retry_or_fail, error, recorder))
        else:
            await lease.change(partial(_adopt, plan, start, recorder))


async def _think(
    runtime: Runtime, occasion: Occasion, recorder: Recorder
) -> tuple[Plan, Position | None]:
    """No database connection is held while a model works."""
    if greeting := planner.greeting_plan(occasion):
        return greeting, None
    draft = planner.draft_for(runtime, await read_situation(runtime, occasion))
    mandatory, contextual = await asyncio.gather(
        memories.choose_mandatory(runtime, draft, recorder),  # B: mandatory memory
        memories.choose_contextual(runtime, draft, recorder),  # C: contextual memory
    )
    plan = await planner.make_plan(runtime, draft, mandatory, contextual, recorder)  # D: plan
    return plan, draft.dialogue_start


async def _adopt(
    plan: Plan,
    dialogue_start: Position | None,
    recorder: Recorder,
    conversation: LockedConversation,
    turn: Turn,
) -> None:
    tracing.save(conversation, turn, recorder)
    if dialogue_start:
        conversation.row.dialogue_at, conversation.row.dialogue_seq = dialogue_start
    delivery.adopt_plan(conversation, turn, plan)  # E: timing
    await delivery.send_due_bubbles(conversation, turn)  # F: persistence


async def _retry_or_fail(
    error: ModelError, recorder: Recorder, conversation: LockedConversation, turn: Turn
) -> None:
    tracing.save(conversation, turn, recorder)
    delay = conversation.space.runtime.policy.retry_delay(error, turn.progress.attempts)
    if delay is None:
        lifecycle.fail(conversation, turn, str(error))
    else:
        turn.reason = f"Trying again: {error}"
        lifecycle.start_over(conversation, turn, conversation.now + delay)
