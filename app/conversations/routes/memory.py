"""The memory routes that need a conversation's settings or its lock."""

import asyncio

from fastapi import APIRouter, Response

from app.conversations.changes import overruling
from app.conversations.message_schemas import HistoryImport, HistoryResult
from app.conversations.routes.callers import RefDep
from app.conversations.store import history, queries
from app.conversations.store.holding import ConversationRef
from app.kit.fields import Id
from app.memory import service as memory_service
from app.memory.router import Reader
from app.memory.schemas import FactCreate, FactView, RecallItem, RecallRequest, RecallResult
from app.memory.scope import scope_of
from app.memory.search import index, recall
from app.memory.search.query import Asker
from app.personas.service import changing
from app.registry.spaces import open_space, read_space
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep, Wait

router = APIRouter(prefix="/v1/personas/{persona_id}", tags=["memory"], route_class=JsonRoute)

_POLL_SECONDS = 0.05


@router.post("/facts", status_code=201)
async def add_fact(
    runtime: RuntimeDep, persona_id: Id, body: FactCreate, conversation_id: Reader = None
) -> FactView:
    """Learning never supersedes a fact that was added here."""
    if (owner := body.conversation_id or conversation_id) is None:
        opening = changing(runtime, persona_id)
    elif body.supersedes:
        opening = overruling.holding_scope(ConversationRef(runtime, persona_id, owner))
    else:
        opening = open_space(runtime, persona_id, "write")
    async with opening as space:
        scope = await scope_of(space, owner)
        fact = await memory_service.add(space, scope, body)
        if scope.conversation_id and fact.supersedes:
            await overruling.note_correction(space, scope, fact)
        (view,) = await memory_service.to_views(space, scope, [fact])
    await memory_service.make_searchable(runtime, persona_id, owner)
    return view


@router.post("/recall")
async def recall_facts(runtime: RuntimeDep, persona_id: Id, body: RecallRequest) -> RecallResult:
    """The ranking that turns use. It calls no chat model."""
    persona, settings = await queries.read_settings(runtime, persona_id, body.conversation_id)
    now = runtime.clocks.story.now()
    asker = Asker(
        settings.user_name, settings.persona_name or persona.display_name, settings.zone, now
    )
    probe = await recall.make_probe(runtime, body.query, asker)
    async with read_space(runtime, persona) as space:
        scope = await queries.scope_for(space, body.conversation_id, settings)
        found = await recall.recall(space, scope, probe, body.limit)
    return RecallResult(items=[RecallItem(**vars(item.fact), score=item.score) for item in found])


@router.post(
    "/conversations/{conversation_id}/history",
    status_code=202,
    responses={200: {"model": HistoryResult, "description": "They became searchable in `wait`."}},
)
async def import_history(
    ref: RefDep, response: Response, body: HistoryImport, wait: Wait = 0
) -> HistoryResult:
    """Add past messages, with no reply. Their words can be searched at once; vectors follow."""
    async with ref.lock(create=True) as conversation:
        imported = await history.import_history(conversation, body)

    loop = asyncio.get_running_loop()
    deadline = loop.time() + wait
    while True:
        async with ref.space() as space:
            searchable = not await index.lacks_vectors(space, ref.id)
        if searchable or loop.time() >= deadline:
            break
        await asyncio.sleep(_POLL_SECONDS)
    if searchable and wait:
        response.status_code = 200
    return HistoryResult(
        imported=imported,
        skipped=len(body.messages) - imported,
        searchable=searchable,
        warnings=history.warnings_for(body, space.now),
    )
