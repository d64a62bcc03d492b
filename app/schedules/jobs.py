from app.db.tables import delete_unheld
from app.jobs.catalog import Chore, Handler, Job
from app.runtime import Runtime
from app.schedules.generation import take_step
from app.schedules.models import generations


async def prune_generations(runtime: Runtime) -> None:
    expired = generations.c.created_at < runtime.clocks.wall.now() - runtime.config.retention
    has_ended = generations.c.status != "generating"
    await runtime.database.rows(delete_unheld(generations, expired, has_ended))


HANDLERS: dict[Job, Handler] = {Job.GENERATE_SCHEDULE: take_step}
CHORES = [Chore(3600, prune_generations)]
