from app.jobs.catalog import Handler, Job
from app.personas.images import draw
from app.personas.initialization import initialize
from app.personas.service import forget_friend

HANDLERS: dict[Job, Handler] = {
    Job.INITIALIZE_PERSONA: initialize,
    Job.DRAW_IMAGE: draw,
    Job.FORGET_FRIEND: forget_friend,
}
