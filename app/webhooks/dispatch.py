"""Taking up each webhook that no process is delivering."""

import asyncio
from contextlib import suppress

import structlog

from app.events.hub import Hub
from app.kit.errors import UnavailableError
from app.kit.logs import describe
from app.runtime import Runtime
from app.webhooks import store
from app.webhooks.courier import Courier
from app.webhooks.models import Webhook

log = structlog.get_logger()

# The table is read each second, or sooner if the database has reported a change to it.
_CHECK_SECONDS = 0.1
_CHECKS_PER_READ = 10


async def keep_delivering(runtime: Runtime, hub: Hub) -> None:
    async with asyncio.TaskGroup() as couriers:
        while True:
            edition = hub.edition("webhooks")
            try:
                with suppress(UnavailableError):
                    async for webhook in store.take_free(runtime):
                        couriers.create_task(_deliver(runtime, hub, webhook))
            except Exception:
                log.exception("webhooks.unreadable")
            for _ in range(_CHECKS_PER_READ):
                await asyncio.sleep(_CHECK_SECONDS)
                if hub.edition("webhooks") is not edition:
                    break


async def _deliver(runtime: Runtime, hub: Hub, webhook: Webhook) -> None:
    """If it stops, its lease is given up or runs out, and it is taken up again."""
    try:
        await Courier(runtime, hub, webhook).run()
    except Exception as error:
        log.warning("webhook.interrupted", webhook_id=webhook.id, error=describe(error))
