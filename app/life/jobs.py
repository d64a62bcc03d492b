from app.jobs.catalog import Alarm, Handler, Job
from app.life.days import record_use, turn_if_due
from app.life.diary import write_up
from app.registry.models import personas

HANDLERS: dict[Job, Handler] = {
    Job.NOTE_USE: record_use,
    Job.SCHEDULE_AHEAD: turn_if_due,
    Job.WRITE_DIARY: write_up,
}
ALARMS = [Alarm(Job.SCHEDULE_AHEAD, personas.c.schedule_due_at, {"persona_id": personas.c.id})]
