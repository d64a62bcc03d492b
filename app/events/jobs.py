from contextlib import suppress

from app.db import citus
from app.events import log
from app.jobs.catalog import Chore
from app.kit.errors import UnavailableError
from app.runtime import Runtime


async def prune_events(runtime: Runtime) -> None:
    before, more = runtime.clocks.wall.now() - runtime.config.retention, True
    while more:
        async with runtime.database.transaction() as transaction:
            more = await log.prune(transaction, before)


async def finish_commits(runtime: Runtime) -> None:
    """Finish the commits that a crash left half done: on Citus's workers, and then in the log."""
    with suppress(UnavailableError):
        await citus.finish_commits(runtime.database)
    with suppress(UnavailableError):
        await log.number_backlog(runtime.database)


CHORES = [Chore(600, prune_events), Chore(0.5, finish_commits)]
