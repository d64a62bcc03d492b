"""A turn, from the end of its reply delay to its first bubble."""

import asyncio
from functools import partial

from app.conversations.models import Occasion, Position, Turn
from app.conversations.plan import Plan
from app.conversations.planning import memories, planner
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import read_situation
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import change_conversation
from app.conversations.turns import delivery
from app.conversations.turns.lease import Lease, claim
from app.registry.spaces import unless_erased
from app.runtime import Runtime


@unless_erased
async def plan_turn(runtime: Runtime, persona_id: str, conversation_id: str, turn_id: str) -> None:
    take = partial(claim, turn_id=turn_id)  # A: availability
    if not (occasion := await change_conversation(runtime, persona_id, conversation_id, take)):
        return
    recorder = Recorder(runtime.clocks.story)
    lease = Lease(runtime, occasion, recorder.save)

    async def answer() -> None:
        plan, dialogue_start = await lease.keep_during(_think(runtime, occasion, recorder))
        await lease.finish(partial(_adopt, plan, dialogue_start))

    await runtime.retries.attempt(lease, answer, "turn", turn_id=turn_id)


async def _think(
    runtime: Runtime, occasion: Occasion, recorder: Recorder
) -> tuple[Plan, Position | None]:
    """No database connection is held while a model works."""
    if greeting := planner.greeting_plan(occasion):
        return greeting, None
    draft = await planner.draft_for(runtime, await read_situation(runtime, occasion))
    mandatory, contextual = await asyncio.gather(
        memories.choose_mandatory(runtime, draft, recorder),  # B: mandatory memory
        memories.choose_contextual(runtime, draft, recorder),  # C: contextual memory
    )
    plan = await planner.make_plan(runtime, draft, mandatory, contextual, recorder)  # D: plan
    return plan, draft.dialogue_start


async def _adopt(
    plan: Plan, dialogue_start: Position | None, conversation: HeldConversation, turn: Turn
) -> None:
    if dialogue_start:
        conversation.row.dialogue_at, conversation.row.dialogue_seq = dialogue_start
    delivery.adopt_plan(conversation, turn, plan)  # E: timing
    await delivery.send_due_bubbles(conversation, turn)  # F: persistence
