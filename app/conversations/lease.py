"""The right to plan a turn. It is renewed while the model works, and checked again at commit."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from app.conversations import lifecycle
from app.conversations.admission import admit
from app.conversations.locked import LockedConversation
from app.conversations.locking import change_conversation
from app.conversations.models import Occasion, Turn
from app.kit.errors import UnavailableError
from app.kit.ids import new_id
from app.kit.tasks import running
from app.runtime import Runtime

Result = TypeVar("Result")

_TERM = timedelta(seconds=10)
_RENEW_SECONDS = 3
_TOO_LATE_TO_OPEN = timedelta(minutes=15)
_SPARE_ATTEMPTS_FOR_CRASHES = 3


class LeaseLostError(Exception):
    """The turn was interrupted, cancelled or taken over while the model worked."""


@dataclass(frozen=True)
class Lease:
    runtime: Runtime
    occasion: Occasion

    async def change(self, step: Callable[[LockedConversation, Turn], Awaitable[None]]) -> None:
        ours = self.occasion.turn

        async def if_still_ours(conversation: LockedConversation) -> None:
            turn = conversation.open_turn(ours.id)
            if turn is None or turn.lease != ours.lease:
                raise LeaseLostError
            await step(conversation, turn)

        await change_conversation(
            self.runtime, ours.persona_id, ours.conversation_id, if_still_ours
        )

    async def keep_during(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Renew until the work ends. A lost lease cancels it, which frees the model."""
        async with running(work) as task:
            while not (await asyncio.wait([task], timeout=_RENEW_SECONDS))[0]:
                with suppress(UnavailableError):
                    await self.change(_extend)
            return task.result()


async def claim(conversation: LockedConversation, turn_id: str) -> Lease | None:
    """Move a turn that is due one step on, and take its lease if it is ready for planning."""
    turn = conversation.open_turn(turn_id)
    if turn is None or turn.status == "delivering" or not is_due(conversation, turn):
        return None
    if expire_if_too_late(conversation, turn):
        return None
    runtime = conversation.space.runtime
    if turn.status == "planning":
        # Its lease has run out, so whoever held it is dead or frozen.
        if turn.progress.attempts >= runtime.policy.model_attempts + _SPARE_ATTEMPTS_FOR_CRASHES:
            lifecycle.fail(conversation, turn, "The server stopped during every attempt.")
            return None
        lifecycle.start_over(conversation, turn, conversation.now)
    if turn.ended_at is None:
        await admit(conversation, turn)
    if turn.status != "waiting" or not is_due(conversation, turn):
        return None
    if conversation.running:
        turn.wake_at = None
        return None
    await _begin_planning(conversation, turn)
    row = conversation.row
    occasion = Occasion(
        turn=turn,
        now=conversation.now,
        persona=conversation.space.persona,
        settings=conversation.settings,
        days=await conversation.days(),
        dialogue_start=(row.dialogue_at, row.dialogue_seq or 0) if row.dialogue_at else None,
    )
    return Lease(runtime, occasion)


def is_due(conversation: LockedConversation, turn: Turn) -> bool:
    return turn.wake_at is not None and turn.wake_at <= conversation.now


def expire_if_too_late(conversation: LockedConversation, turn: Turn) -> bool:
    """After an outage a reply is still owed, but a "good morning" in the afternoon is not."""
    lateness = conversation.now - (turn.wake_at or conversation.now)
    if turn.message_ids or lateness < _TOO_LATE_TO_OPEN:
        return False
    minutes = int(lateness.total_seconds() // 60)
    lifecycle.end(conversation, turn, "expired", f"Its time passed {minutes} minutes ago.")
    return True


async def _begin_planning(conversation: LockedConversation, turn: Turn) -> None:
    row, progress = conversation.row, turn.progress
    turn.message_ids, row.unanswered_ids = row.unanswered_ids + turn.message_ids, []
    if turn.message_ids and progress.planning_at is None:
        conversation.publish("message.read", {"message_ids": turn.message_ids})
    turn.status, turn.reason, turn.lease = "planning", None, new_id("lease")
    progress.attempts += 1
    progress.planning_at = conversation.now
    await _extend(conversation, turn)


async def _extend(conversation: LockedConversation, turn: Turn) -> None:
    turn.wake_at = conversation.now + _TERM
    # The model's own time counts toward the typing.
    conversation.publish("typing", {"until": turn.wake_at, "turn_id": turn.id})
