"""Finding the facts that bear on a query, with no chat model."""

import structlog
from sqlalchemy import bindparam

from app.adapters.ports import ModelError, Vectors
from app.memory import facts as fact_store
from app.memory.models import Fact, facts, search_index
from app.memory.scope import current_facts
from app.registry.spaces import Space
from app.runtime import Runtime

log = structlog.get_logger()

_NEAREST = (
    current_facts()
    .join(search_index)
    .where(search_index.c.model == bindparam("model"))
    .order_by(search_index.c.embedding.max_inner_product(bindparam("vector")), facts.c.seq)
    .limit(bindparam("limit"))
)


async def embed_query(runtime: Runtime, text: str) -> Vectors | None:
    """None if the embedder fails: a reply with fewer memories beats no reply."""
    try:
        return (await runtime.models.embedder.embed([text]))[0]  # type: ignore[no-any-return]
    except ModelError as error:
        log.warning("recall.embedding_failed", cause=str(error))
        return None


async def recall(space: Space, scope: str | None, vector: Vectors | None, limit: int) -> list[Fact]:
    if vector is None:
        return []
    model = space.runtime.models.embedder.model_id
    return await fact_store.read(space, _NEAREST, scope, model=model, vector=vector, limit=limit)
