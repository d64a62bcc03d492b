from datetime import timedelta

from sqlalchemy import bindparam, select

from app.availability.models import presence
from app.availability.presence import announce
from app.jobs.catalog import Chore, Handler, Job
from app.registry.spaces import open_space, unless_erased
from app.runtime import Runtime

_OVERDUE = timedelta(seconds=3)
_DUE = (
    select(presence.c.persona_id).where(presence.c.check_at < bindparam("by")).distinct().limit(200)
)


@unless_erased
async def announce_availability(
    runtime: Runtime, persona_id: str, conversation_id: str | None = None
) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        await announce(space, conversation_id)


async def sweep_overdue(runtime: Runtime) -> None:
    rows = await runtime.database.rows(_DUE, {"by": runtime.clock.now() - _OVERDUE})
    for (persona_id,) in rows:
        await announce_availability(runtime, persona_id)


HANDLERS: dict[Job, Handler] = {Job.ANNOUNCE_AVAILABILITY: announce_availability}
CHORES = [Chore(1, sweep_overdue)]
