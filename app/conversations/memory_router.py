"""The memory routes that need a conversation's settings or its lock."""

import asyncio

from fastapi import APIRouter, Response

from app.conversations.schemas import HistoryImport, HistoryResult
from app.conversations.store import history, queries
from app.conversations.store.holding import lock_conversation
from app.kit.fields import Id
from app.memory.schemas import RecallItem, RecallRequest, RecallResult
from app.memory.search import index, recall
from app.registry.spaces import open_space
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep, Wait

router = APIRouter(prefix="/v1/personas/{persona_id}", tags=["memory"], route_class=JsonRoute)

_POLL_SECONDS = 0.05


@router.post("/recall")
async def recall_facts(runtime: RuntimeDep, persona_id: Id, body: RecallRequest) -> RecallResult:
    """The ranking that turns use. It calls no chat model."""
    scope = body.conversation_id
    # The embedder works in a thread, so it can run while the conversation is looked up.
    probe, user_name = await asyncio.gather(
        recall.make_probe(runtime, body.query), queries.read_user_name(runtime, persona_id, scope)
    )
    async with open_space(runtime, persona_id, "read") as space:
        found = await recall.recall(space, scope, user_name, probe, body.limit)
    return RecallResult(items=[RecallItem(**vars(item.fact), score=item.score) for item in found])


@router.post(
    "/conversations/{conversation_id}/history",
    status_code=202,
    responses={200: {"model": HistoryResult, "description": "They became searchable in `wait`."}},
)
async def import_history(
    runtime: RuntimeDep,
    response: Response,
    persona_id: Id,
    conversation_id: Id,
    body: HistoryImport,
    wait: Wait = 0,
) -> HistoryResult:
    """Add past messages, with no reply. Their words can be searched at once; vectors follow."""
    async with lock_conversation(runtime, persona_id, conversation_id, create=True) as conversation:
        imported = await history.import_history(conversation, body)

    loop = asyncio.get_running_loop()
    deadline = loop.time() + wait
    while True:
        async with open_space(runtime, persona_id, "read") as space:
            searchable = not await index.lacks_vectors(space, conversation_id)
        if searchable or loop.time() >= deadline:
            break
        await asyncio.sleep(_POLL_SECONDS)
    if searchable and wait:
        response.status_code = 200
    skipped = len(body.messages) - imported
    return HistoryResult(imported=imported, skipped=skipped, searchable=searchable)
