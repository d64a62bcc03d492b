import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.archives import erasure, export, own_facts
from app.archives.reading import ArchiveReader
from app.archives.restore import restore
from app.archives.schemas import Archive, ConversationExport
from app.archives.writing import json_response
from app.conversations.changes import overruling
from app.conversations.store.holding import ConversationRef
from app.kit.errors import ConflictError
from app.kit.fields import Id
from app.memory import service as memory_service
from app.memory.corrections.pending import have_erasures_ended
from app.memory.router import Reader
from app.memory.scope import scope_of
from app.personas import service as persona_service
from app.personas.schemas import PersonaView
from app.registry import passes
from app.registry.passes import Pass
from app.registry.spaces import open_space
from app.web.access.tokens import grant_of
from app.web.bodies import raw_body
from app.web.dependencies import RuntimeDep, Wait
from app.web.temporary_files import save_body, temporary_files

router = APIRouter(prefix="/v1/personas", tags=["export and erasure"])

_LONGEST_WAIT_SECONDS = 240
_CONVERSATION = "/{persona_id}/conversations/{conversation_id}"


@router.get("/{persona_id}/export", responses={200: {"model": Archive}})
async def export_persona(runtime: RuntimeDep, persona_id: Id) -> Response:
    """The persona with its space and its conversations, as a versioned archive."""
    # An archive holds no passes, so it is made once the last change has reached everywhere.
    await passes.wait_for(
        runtime, persona_id, Pass.MEMORIES, Pass.TRACES, seconds=_LONGEST_WAIT_SECONDS
    )
    async with runtime.archiving, open_space(runtime, persona_id, "consistent") as space:
        return await json_response(await export.export_persona(space))


@router.post("/restore", status_code=201, openapi_extra=raw_body("application/json"))
async def restore_persona(
    runtime: RuntimeDep,
    request: Request,
    new_id: Annotated[Id | None, Query(alias="id", description="In place of its own.")] = None,
) -> PersonaView:
    """The body is an archive from the export route."""
    async with temporary_files() as files:
        body = await save_body(request, files)
        async with runtime.archiving:
            await asyncio.to_thread((contents := ArchiveReader(files)).read, body)
            return PersonaView.of(await restore(runtime, contents, new_id))


@router.get(f"{_CONVERSATION}/export", responses={200: {"model": ConversationExport}})
async def export_conversation(
    runtime: RuntimeDep, request: Request, persona_id: Id, conversation_id: Id
) -> Response:
    """For a token, it leaves out the app's own settings and the traces, which hold the prompt."""
    async with runtime.archiving, open_space(runtime, persona_id, "consistent") as space:
        document = await export.export_conversation(space, conversation_id)
        return await json_response(export.for_the_user(document) if grant_of(request) else document)


@router.delete(_CONVERSATION, status_code=204)
async def erase_conversation(runtime: RuntimeDep, persona_id: Id, conversation_id: Id) -> None:
    """Erase everything about this user. It cannot be undone."""
    await erasure.erase_conversation(runtime, persona_id, conversation_id)


@router.delete(
    "/{persona_id}/facts/{fact_id}",
    status_code=204,
    responses={202: {"description": "The erasure did not end within `wait`, and goes on."}},
)
async def delete_fact(
    runtime: RuntimeDep,
    persona_id: Id,
    fact_id: Id,
    conversation_id: Reader = None,
    erase: Annotated[
        bool, Query(description="Delete it, instead of keeping it as history.")
    ] = False,
    wait: Wait = 20,
) -> Response:
    async with (
        overruling.holding_scope(ConversationRef(runtime, persona_id, conversation_id))
        if conversation_id
        else persona_service.changing(runtime, persona_id, waits=not erase)
    ) as space:
        fact = await memory_service.get(space, await scope_of(space, conversation_id), fact_id)
        # Without its marker, a retired fact would be current again but missing from the index.
        if fact.kind in memory_service.MARKERS:
            raise ConflictError("fact_is_marker", "A marker cannot be retired or erased.")
        if conversation_id is None:
            await (own_facts.erase if erase else own_facts.retire)(space, fact)
        else:
            owner = fact.conversation_id or conversation_id
            await (overruling.erase if erase else overruling.retire)(space, owner, fact)
    may_go_on = erase and conversation_id is None
    goes_on = may_go_on and not await have_erasures_ended(runtime, persona_id, wait)
    return Response(status_code=202 if goes_on else 204)
