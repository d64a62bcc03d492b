"""Taking up each destination that no process is delivering to."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import structlog
from sqlalchemy import literal_column, union_all

from app.channels.courier.delivering import Courier, Destination
from app.channels.courier.leases import Lease
from app.events.hub import Hub
from app.kit.errors import UnavailableError
from app.kit.logs import describe
from app.runtime import Runtime

log = structlog.get_logger()

# The tables are read each second, or sooner if the database has reported a change to one.
_CHECK_SECONDS = 0.1
_CHECKS_PER_READ = 10


async def keep_delivering(runtime: Runtime, hub: Hub, kinds: Sequence[type[Destination]]) -> None:
    free = union_all(
        *(kind.ledger.free.add_columns(literal_column(str(n))) for n, kind in enumerate(kinds))
    )
    async with asyncio.TaskGroup() as couriers:
        while True:
            edition, now = hub.edition("webhooks"), runtime.clocks.wall.now()
            try:
                with suppress(UnavailableError):
                    for id_, place in await runtime.database.rows(free, {"now": now}):
                        if lease := await Lease.take(runtime, kinds[place].ledger, id_):
                            couriers.create_task(_deliver(kinds[place](runtime, hub, lease)))
            except Exception:
                log.exception("destinations.unreadable")
            for _ in range(_CHECKS_PER_READ):
                await asyncio.sleep(_CHECK_SECONDS)
                if hub.edition("webhooks") is not edition:
                    break


async def _deliver(destination: Destination) -> None:
    """If it stops, its lease is given up or runs out, and it is taken up again."""
    try:
        await Courier(destination).run()
    except Exception as error:
        log.warning("courier.interrupted", id=destination.lease.row.id, error=describe(error))
