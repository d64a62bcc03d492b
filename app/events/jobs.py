from app.events import log
from app.jobs.catalog import Chore
from app.runtime import Runtime


async def prune_events(runtime: Runtime) -> None:
    more = True
    while more:
        async with runtime.database.transaction() as transaction:
            more = await log.prune(
                transaction, runtime.clocks.wall.now() - runtime.policy.retention
            )


CHORES = [Chore(600, prune_events)]
