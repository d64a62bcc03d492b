from datetime import timedelta

from sqlalchemy import select

from app.conversations.delivery import deliver_turn
from app.conversations.locked import lock_conversation
from app.conversations.models import traces, turns
from app.conversations.service import reconsider_deferred
from app.conversations.turn import plan_turn
from app.jobs.catalog import Chore, Handler, Job
from app.registry.spaces import unless_erased
from app.runtime import Runtime

_OVERDUE = timedelta(seconds=2)


async def wake_turns(runtime: Runtime, persona_id: str) -> None:
    """The persona's availability or settings have changed: look again at what is deferred."""
    deferred = select(turns.c.conversation_id).where(
        turns.c.persona_id == persona_id, turns.c.ended_at.is_(None), turns.c.status == "deferred"
    )
    async with runtime.database.transaction() as transaction:
        rows = await transaction.rows(deferred.distinct())
    for (conversation_id,) in rows:
        await _wake_conversation(runtime, persona_id, conversation_id)


@unless_erased
async def _wake_conversation(runtime: Runtime, persona_id: str, conversation_id: str) -> None:
    async with lock_conversation(runtime, persona_id, conversation_id) as conversation:
        await reconsider_deferred(conversation)


async def sweep_overdue(runtime: Runtime) -> None:
    """Catch a turn whose job was lost, or is held by a worker that has died."""
    overdue = (
        select(turns.c.persona_id, turns.c.conversation_id, turns.c.id, turns.c.status)
        .where(turns.c.wake_at < runtime.clock.now() - _OVERDUE)
        .order_by(turns.c.wake_at)
        .limit(100)
    )
    async with runtime.database.transaction() as transaction:
        for row in await transaction.rows(overdue):
            job = Job.DELIVER_TURN if row.status == "delivering" else Job.PLAN_TURN
            ids = {"persona_id": row.persona_id, "conversation_id": row.conversation_id}
            runtime.jobs.enqueue(transaction, job, **ids, turn_id=row.id)


async def prune_traces(runtime: Runtime) -> None:
    expired = traces.c.created_at < runtime.clock.now() - runtime.policy.retention
    async with runtime.database.transaction() as transaction:
        await transaction.execute(traces.delete().where(expired))


HANDLERS: dict[Job, Handler] = {
    Job.PLAN_TURN: plan_turn,
    Job.DELIVER_TURN: deliver_turn,
    Job.WAKE_TURNS: wake_turns,
}
CHORES = [Chore(1, sweep_overdue), Chore(600, prune_traces)]
