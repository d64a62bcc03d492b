"""A turn, from the end of its reply delay to its first bubble."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import structlog

from app.adapters.metered import Purpose
from app.adapters.ports import ContentRefusedError, ModelError
from app.conversations import delivery, rederiving
from app.conversations.actions.tool_calls import with_server_tools
from app.conversations.care.review import review
from app.conversations.changes import regenerating
from app.conversations.models import ClaimedTurn
from app.conversations.plan import Plan
from app.conversations.planning.calendar import asks_about_her_days
from app.conversations.planning.cleaning import in_form
from app.conversations.planning.friends import with_friends
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation, read_situation
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef
from app.conversations.turns import failure, lease
from app.kit.errors import UnavailableError
from app.kit.tasks import running
from app.life.days import catch_up
from app.memory.corrections.sentences import renaming
from app.registry import usage
from app.registry.spaces import read_space
from app.runtime import Runtime
from app.text.macros import name_user

log = structlog.get_logger()


async def plan_turn(ref: ConversationRef, turn_id: str) -> None:
    if claimed := await ref.change(lease.claim, turn_id):
        attempt = _Attempt(ref, claimed)
        purpose: Purpose = "reply" if claimed.turn.message_ids else "opener"
        async with usage.counting(ref.runtime, purpose, ref.persona_id, ref.id):
            await ref.runtime.retries.attempt(attempt, attempt.work, "turn", turn_id=turn_id)


class _Attempt:
    def __init__(self, ref: ConversationRef, claimed: ClaimedTurn) -> None:
        self._ref, self._claimed, self._recorder = ref, claimed, Recorder(ref.runtime.clocks.story)
        self.attempts = claimed.turn.progress.attempts

    async def work(self) -> None:
        """A lost lease cancels the thinking, which frees the model."""
        async with running(_think(self._ref, self._claimed, self._recorder)) as thinking:
            while not (await asyncio.wait([thinking], timeout=lease.RENEW_SECONDS))[0]:
                with suppress(UnavailableError):
                    await self._ref.change(lease.renew, self._claimed.turn)
            plan = thinking.result()
        await self._ref.change(self._finish, delivery.adopt_plan, plan)

    async def put_off(self, error: ModelError, delay: timedelta) -> None:
        await self._ref.change(self._finish, failure.back_off, str(error), delay)

    async def give_up(self, error: ModelError) -> None:
        await self._ref.change(self._finish, failure.fail, error)

    async def _finish(
        self, conversation: HeldConversation, step: Callable[..., Awaitable[None]], *outcome: object
    ) -> None:
        """The trace is stored however the attempt ends."""
        turn = lease.still_ours(conversation, self._claimed.turn)
        self._recorder.save(conversation, turn)
        await step(conversation, turn, *outcome)


async def _think(ref: ConversationRef, claimed: ClaimedTurn, recorder: Recorder) -> Plan:
    """No database connection is held while a model works."""
    runtime, turn, greeting = ref.runtime, claimed.turn, claimed.persona.greeting
    if claimed.is_in_doubt:
        await _revise_first(ref, claimed)
    # If the user has written first after all, they get an answer and not the greeting.
    if greeting and turn.progress.is_greeting and not turn.message_ids:
        if name := claimed.settings.persona_name:
            greeting = renaming([claimed.persona.display_name], name)(greeting)
        plan, said = Plan([name_user(greeting, claimed.settings.user_name or "friend")]), []
    else:
        situation = await _read(ref, claimed)
        if asks_about_her_days(situation.said) and (
            persona := await catch_up(runtime, claimed.persona)
        ):
            situation = await _read(ref, replace(claimed, persona=persona))
        situation = await with_server_tools(runtime, await with_friends(runtime, situation))
        plan, said = await _write(runtime, situation, recorder), situation.new_messages
    if claimed.room:
        plan.messages = in_form(
            plan.messages, "chat", max(claimed.room.most_bubbles - len(plan.media), 1)
        )
    await review(runtime, claimed, said, plan)
    return plan


async def _revise_first(ref: ConversationRef, claimed: ClaimedTurn) -> None:
    """If its promise is changed or dropped, this attempt has lost its lease, and ends here."""
    try:
        await rederiving.revise_promises(ref)
    except ModelError as error:
        if not ref.runtime.retries.are_spent(claimed.turn.progress.attempts, error):
            raise
    await ref.change(lease.renew, claimed.turn)


async def _read(ref: ConversationRef, claimed: ClaimedTurn) -> Situation:
    """A regeneration sees the conversation as it will be once the old reply is undone."""
    if not claimed.turn.progress.replaces:
        async with read_space(ref.runtime, claimed.persona) as space:
            return await read_situation(space, claimed)
    async with ref.rehearse() as conversation:
        turn = lease.still_ours(conversation, claimed.turn)
        replaced = await regenerating.swap(conversation, turn)
        days, follow_ups = await conversation.days(), conversation.follow_ups
        turn.progress.availability = days.state(conversation.now)
        undone = replace(claimed, turn=turn, days=days, follow_ups=follow_ups)
        situation = await read_situation(conversation.space, undone)
    return replace(situation, replaced=replaced)


async def _write(runtime: Runtime, situation: Situation, recorder: Recorder) -> Plan:
    turn = situation.turn
    runtime = runtime.serving(turn.persona_id, turn.conversation_id, situation.settings.model)
    try:
        return await runtime.models.writers.reply(runtime, situation, recorder)
    except ModelError as error:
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
