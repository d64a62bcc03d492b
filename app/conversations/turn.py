"""A turn, from the end of its reply delay to its first bubble."""

from dataclasses import replace
from functools import partial

import structlog

from app.adapters.ports import ContentRefusedError, ModelError
from app.conversations.care.review import review
from app.conversations.models import Occasion
from app.conversations.plan import Plan
from app.conversations.planning.calendar import asks_about_her_days
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation, read_situation
from app.conversations.store.holding import change_conversation
from app.conversations.turns import delivery
from app.conversations.turns.lease import Lease, claim
from app.kit.macros import name_user
from app.life.days import catch_up
from app.registry.spaces import unless_erased
from app.runtime import Runtime

log = structlog.get_logger()


@unless_erased
async def plan_turn(runtime: Runtime, persona_id: str, conversation_id: str, turn_id: str) -> None:
    take = partial(claim, turn_id=turn_id)
    if not (occasion := await change_conversation(runtime, persona_id, conversation_id, take)):
        return
    recorder = Recorder(runtime.clocks.story)
    lease = Lease(runtime, occasion, recorder.save)

    async def answer() -> None:
        plan = await lease.keep_during(_think(runtime, occasion, recorder))
        await lease.finish(partial(delivery.adopt_plan, plan))

    await runtime.retries.attempt(lease, answer, "turn", turn_id=turn_id)


async def _think(runtime: Runtime, occasion: Occasion, recorder: Recorder) -> Plan:
    """No database connection is held while a model works."""
    turn, greeting = occasion.turn, occasion.persona.greeting
    # If the user has written first after all, they get an answer and not the greeting.
    if greeting and turn.progress.is_greeting and not turn.message_ids:
        plan, said = Plan([name_user(greeting, occasion.settings.user_name or "friend")]), []
    else:
        situation = await read_situation(runtime, occasion)
        if asks_about_her_days(situation.said) and (
            persona := await catch_up(runtime, occasion.persona)
        ):
            situation = await read_situation(runtime, replace(occasion, persona=persona))
        plan, said = await _write(runtime, situation, recorder), situation.new_messages
    await review(runtime, occasion, said, plan)
    return plan


async def _write(runtime: Runtime, situation: Situation, recorder: Recorder) -> Plan:
    turn = situation.turn
    runtime = runtime.serving(turn.persona_id, turn.conversation_id, situation.settings.model)
    try:
        return await runtime.models.writers.reply(runtime, situation, recorder)
    except ModelError as error:
        recorder.usage += error.usage
        is_reminder = turn.progress.is_asked_for and not (turn.message_ids or turn.progress.sent)
        if is_reminder and runtime.retries.are_spent(turn.progress.attempts, error):
            log.warning("reminder.sent_in_its_own_words", cause=str(error), turn_id=turn.id)
            return Plan([f"⏰ {turn.context}"])
        may_be_the_past = situation.follows_a_refusal or recorder.has_recalled_messages
        if not (isinstance(error, ContentRefusedError) and may_be_the_past):
            raise
    if not situation.follows_a_refusal:
        situation = replace(situation, may_recall=False)
        return await runtime.models.writers.reply(runtime, situation, recorder)
    # Two refusals running mean that the filter objects to something earlier in the chat.
    plan = await runtime.models.writers.reply(runtime, situation.without_the_past(), recorder)
    first = situation.new_messages[0]
    return replace(plan, dialogue_start=(first.occurred_at, first.seq))
