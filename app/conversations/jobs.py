from datetime import timedelta

from sqlalchemy import bindparam, select, tuple_

from app.conversations.delivery import deliver_turn
from app.conversations.locking import lock_conversation
from app.conversations.models import conversations, traces, turns
from app.conversations.proactive import check_in
from app.conversations.service import reconsider_deferred
from app.conversations.turn import plan_turn
from app.conversations.upkeep import keep_up
from app.db.tables import Timestamp
from app.jobs.catalog import Chore, Handler, Job
from app.registry.settings import settings_in_force
from app.registry.spaces import open_space, unless_erased
from app.runtime import Runtime

_OVERDUE = timedelta(seconds=2)

_BY = bindparam("by", type_=Timestamp)
_KEY = (conversations.c.persona_id, conversations.c.id)
_OVERDUE_TURNS = (
    select(turns.c.persona_id, turns.c.conversation_id, turns.c.id, turns.c.status, turns.c.wake_at)
    .where(turns.c.wake_at < _BY)
    .order_by(turns.c.wake_at)
    .limit(500)
)
_DUE_CHECK_INS = (
    select(*_KEY).where(conversations.c.check_in_at <= _BY).order_by("check_in_at").limit(200)
)
_DUE_UPKEEP = select(*_KEY).where(conversations.c.upkeep_at <= _BY).limit(200)
_TAKE_DUE_UPKEEP = (
    conversations.update()
    .where(tuple_(*_KEY).in_(_DUE_UPKEEP.with_for_update(skip_locked=True)))
    .values(upkeep_at=None, unlearned=0)
    .returning(*_KEY)
)


@unless_erased
async def wake_turns(runtime: Runtime, persona_id: str) -> None:
    """The persona's availability or settings have changed: look again at what was put off."""
    deferred = select(turns.c.conversation_id).where(
        turns.c.persona_id == persona_id, turns.c.ended_at.is_(None), turns.c.status == "deferred"
    )
    async with open_space(runtime, persona_id, "write") as space:
        rows = await space.transaction.rows(deferred.distinct())
        checking_in = conversations.update().where(conversations.c.persona_id == persona_id)
        if not settings_in_force(space.persona, {}).proactive.enabled:
            checking_in = checking_in.where(conversations.c.settings.has_key("proactive"))
        await space.transaction.execute(checking_in.values(check_in_at=space.now))
    for (conversation_id,) in rows:
        await _wake_conversation(runtime, persona_id, conversation_id)


@unless_erased
async def _wake_conversation(runtime: Runtime, persona_id: str, conversation_id: str) -> None:
    async with lock_conversation(runtime, persona_id, conversation_id) as conversation:
        await reconsider_deferred(conversation)


async def sweep_overdue(runtime: Runtime) -> None:
    """Catch a turn whose timer or lease died with its process."""
    jobs = {}
    for row in await runtime.database.rows(_OVERDUE_TURNS, {"by": runtime.clock.now() - _OVERDUE}):
        job = Job.DELIVER_TURN if row.status == "delivering" else Job.PLAN_TURN
        ids = {"persona_id": row.persona_id, "conversation_id": row.conversation_id}
        # Once for each time that it falls due, or an overloaded server would bury itself in jobs.
        jobs[f"{row.id} {row.wake_at}"] = (job, ids | {"turn_id": row.id})
    if jobs:
        async with runtime.database.transaction() as transaction:
            await runtime.jobs.enqueue_once(transaction, jobs)


async def sweep_check_ins(runtime: Runtime) -> None:
    for key in await runtime.database.rows(_DUE_CHECK_INS, {"by": runtime.clock.now()}):
        await check_in(runtime, *key)


async def sweep_upkeep(runtime: Runtime) -> None:
    async with runtime.database.transaction() as transaction:
        for row in await transaction.rows(_TAKE_DUE_UPKEEP, {"by": runtime.clock.now()}):
            ids = {"persona_id": row.persona_id, "conversation_id": row.id}
            runtime.jobs.enqueue(transaction, Job.KEEP_UP, **ids)


async def prune_traces(runtime: Runtime) -> None:
    expired = traces.c.created_at < runtime.clock.now() - runtime.policy.retention
    async with runtime.database.transaction() as transaction:
        await transaction.execute(traces.delete().where(expired))


HANDLERS: dict[Job, Handler] = {
    Job.PLAN_TURN: plan_turn,
    Job.DELIVER_TURN: deliver_turn,
    Job.KEEP_UP: keep_up,
    Job.WAKE_TURNS: wake_turns,
}
CHORES = [
    Chore(1, sweep_overdue),
    Chore(0.5, sweep_check_ins),
    Chore(0.5, sweep_upkeep),
    Chore(600, prune_traces),
]
