from app.db.tables import delete_unheld
from app.jobs.catalog import Alarm, Chore, Handler, Job
from app.registry.models import personas
from app.runtime import Runtime
from app.schedules.automatic import record_use, schedule_if_due
from app.schedules.generation import take_step
from app.schedules.models import generations


async def prune_generations(runtime: Runtime) -> None:
    expired = generations.c.created_at < runtime.clocks.wall.now() - runtime.policy.retention
    has_ended = generations.c.status != "generating"
    await runtime.database.rows(delete_unheld(generations, expired, has_ended))


HANDLERS: dict[Job, Handler] = {
    Job.GENERATE_SCHEDULE: take_step,
    Job.NOTE_USE: record_use,
    Job.SCHEDULE_AHEAD: schedule_if_due,
}
ALARMS = [Alarm(Job.SCHEDULE_AHEAD, personas.c.schedule_due_at, {"persona_id": personas.c.id})]
CHORES = [Chore(3600, prune_generations)]
