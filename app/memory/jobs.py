from sqlalchemy import select

from app.jobs import queue
from app.jobs.catalog import Chore, Handler, Job
from app.memory.search.index import embed_pending
from app.registry.models import personas
from app.registry.spaces import find_persona, open_space, unless_erased
from app.runtime import Runtime


@unless_erased
async def index_facts(runtime: Runtime, persona_id: str) -> None:
    await embed_pending(runtime, await find_persona(runtime, persona_id))


@unless_erased
async def reindex(runtime: Runtime, persona_id: str) -> None:
    await index_facts(runtime, persona_id)
    async with open_space(runtime, persona_id, "write") as space:
        await space.update_persona(embedding_model=runtime.models.embedder.model_id)


async def notice_changed_model(runtime: Runtime) -> None:
    """Runs at start-up. Until a fact is embedded again, it is found by its words."""
    outdated = personas.c.embedding_model.is_distinct_from(runtime.models.embedder.model_id)
    async with runtime.database.transaction() as transaction:
        for (persona_id,) in await transaction.rows(select(personas.c.id).where(outdated)):
            queue.enqueue(transaction, Job.REINDEX, persona_id=persona_id)


HANDLERS: dict[Job, Handler] = {Job.INDEX_FACTS: index_facts, Job.REINDEX: reindex}
CHORES = [Chore(86_400, notice_changed_model)]
