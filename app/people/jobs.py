from app.jobs.catalog import Chore, Handler, Job
from app.people.erasure import erase_person
from app.people.linking import prune_codes

HANDLERS: dict[Job, Handler] = {Job.ERASE_PERSON: erase_person}
CHORES = [Chore(600, prune_codes)]
