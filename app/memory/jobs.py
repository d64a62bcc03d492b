from sqlalchemy import bindparam, select

from app.jobs.catalog import Handler, Job
from app.memory.models import facts, search_index
from app.registry.spaces import open_space, unless_erased
from app.runtime import Runtime

_BATCH = 256
_PENDING = (
    select(facts.c.seq, facts.c.statement)
    .join(search_index)
    .where(search_index.c.model.is_(None))
    .order_by(facts.c.seq)
    .limit(_BATCH)
)
_STORE = search_index.update().where(search_index.c.fact_seq == bindparam("seq"))


@unless_erased
async def index_facts(runtime: Runtime, persona_id: str) -> None:
    embedder = runtime.models.embedder
    while True:
        async with open_space(runtime, persona_id, "read") as space:
            pending = await space.transaction.rows(_PENDING)
        if not pending:
            return
        vectors = await embedder.embed([row.statement for row in pending], background=True)
        rows = [
            {"seq": row.seq, "model": embedder.model_id, "embedding": vector}
            for row, vector in zip(pending, vectors, strict=True)
        ]
        async with open_space(runtime, persona_id, "write") as space:
            await space.transaction.execute(_STORE, rows)
        if len(pending) < _BATCH:
            return


HANDLERS: dict[Job, Handler] = {Job.INDEX_FACTS: index_facts}
