from app.jobs.catalog import Handler, Job
from app.personas.initialization import initialize

HANDLERS: dict[Job, Handler] = {Job.INITIALIZE_PERSONA: initialize}
