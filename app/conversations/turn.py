"""A turn, from the end of its reply delay to its first bubble."""

import asyncio
from dataclasses import replace
from functools import partial

from app.conversations.care.review import review
from app.conversations.models import Occasion, Turn
from app.conversations.plan import Plan
from app.conversations.planning import memories, planner
from app.conversations.planning.budget import Draft
from app.conversations.planning.calendar import asks_about_her_days
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import read_situation
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import change_conversation
from app.conversations.turns import delivery
from app.conversations.turns.lease import Lease, claim
from app.life.days import catch_up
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
        plan, draft = await lease.keep_during(
            _think(
                runtime.serving(persona_id, conversation_id, occasion.settings.model),
                occasion,
                recorder,
            )
        )
        await lease.finish(partial(_adopt, plan, draft))

    await runtime.retries.attempt(lease, answer, "turn", turn_id=turn_id)


async def _think(
    runtime: Runtime, occasion: Occasion, recorder: Recorder
) -> tuple[Plan, Draft | None]:
    """No database connection is held while a model works."""
    if greeting := planner.greeting_plan(occasion):
        await review(runtime, occasion, [], greeting)
        return greeting, None
    situation = await read_situation(runtime, occasion)
    if asks_about_her_days(situation.said) and (
        persona := await catch_up(runtime, occasion.persona)
    ):
        situation = await read_situation(runtime, replace(occasion, persona=persona))
    draft = await planner.draft_for(runtime, situation)
    mandatory, contextual = await asyncio.gather(
        memories.choose_mandatory(runtime, draft, recorder),  # B: mandatory memory
        memories.choose_contextual(runtime, draft, recorder),  # C: contextual memory
    )
    plan = await planner.make_plan(runtime, draft, mandatory, contextual, recorder)  # D: plan
    await review(runtime, occasion, situation.new_messages, plan)
    return plan, draft


async def _adopt(
    plan: Plan, draft: Draft | None, conversation: HeldConversation, turn: Turn
) -> None:
    if draft and draft.dialogue_start:
        conversation.row.dialogue_at, conversation.row.dialogue_seq = draft.dialogue_start
    if plan.is_stopped:
        return delivery.withhold(conversation, turn, plan)
    turn.progress.raised_ids = draft.raised_ids if draft else []
    delivery.adopt_plan(conversation, turn, plan)  # E: timing
    return await delivery.send_due_bubbles(conversation, turn)  # F: persistence
