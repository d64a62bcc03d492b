import asyncio

from app.conversations.store.holding import ConversationRef
from app.db.tables import delete_unheld
from app.imports.models import imports
from app.imports.storing import store_batch
from app.jobs import queue
from app.jobs.catalog import Chore, Handler, Job
from app.memory.search.index import embed_pending
from app.registry.spaces import find_persona, unless_erased
from app.runtime import Runtime

_SECONDS_AT_A_TIME = 2


@unless_erased
async def store_some(
    runtime: Runtime, persona_id: str, conversation_id: str, import_id: str
) -> None:
    """It then queues again, so that a short import need not wait for a long one."""
    ref, loop = ConversationRef(runtime, persona_id, conversation_id), asyncio.get_running_loop()
    until = loop.time() + _SECONDS_AT_A_TIME
    while loop.time() < until:
        if not await store_batch(ref, import_id):
            return
    async with runtime.database.transaction() as transaction:
        ids = {"persona_id": persona_id, "conversation_id": conversation_id, "import_id": import_id}
        queue.enqueue(transaction, Job.IMPORT, **ids)


@unless_erased
async def embed(runtime: Runtime, persona_id: str, conversation_id: str) -> None:
    await embed_pending(runtime, await find_persona(runtime, persona_id), only_in=conversation_id)


async def prune(runtime: Runtime) -> None:
    is_old = imports.c.created_at < runtime.clocks.wall.now() - runtime.config.retention
    is_completed = imports.c.imported + imports.c.skipped == imports.c.total
    await runtime.database.rows(delete_unheld(imports, is_old, is_completed))


HANDLERS: dict[Job, Handler] = {Job.IMPORT: store_some, Job.EMBED_IMPORT: embed}
CHORES = [Chore(600, prune)]
