from sqlalchemy import bindparam, select

from app.jobs.catalog import Chore, Handler, Job
from app.registry.models import personas
from app.runtime import Runtime
from app.schedules.automatic import plan_if_due, record_use
from app.schedules.generation import take_step
from app.schedules.models import generations

_DUE = select(personas.c.id).where(personas.c.plan_due_at <= bindparam("now")).limit(100)


async def sweep_due_plans(runtime: Runtime) -> None:
    for (persona_id,) in await runtime.database.rows(_DUE, {"now": runtime.clock.now()}):
        await plan_if_due(runtime, persona_id)


async def prune_generations(runtime: Runtime) -> None:
    expired = generations.c.created_at < runtime.clock.now() - runtime.policy.retention
    async with runtime.database.transaction() as transaction:
        await transaction.execute(
            generations.delete().where(expired, generations.c.status != "generating")
        )


HANDLERS: dict[Job, Handler] = {Job.GENERATE_SCHEDULE: take_step, Job.NOTE_USE: record_use}
CHORES = [Chore(2, sweep_due_plans), Chore(3600, prune_generations)]
