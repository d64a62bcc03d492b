from contextlib import suppress

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from app.definitions import service
from app.definitions.schemas import Definition
from app.events.waiting import HubDep
from app.kit.errors import ConflictError
from app.kit.fields import Id
from app.memory.service import make_searchable
from app.personas import service as persona_service
from app.personas.router import IN_PROGRESS, once_settled
from app.personas.schemas import PersonaView
from app.registry.spaces import Space, open_space
from app.web.access.keys import personas_of
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep, Wait

router = APIRouter(
    prefix="/v1/personas/{persona_id}/definition", tags=["personas"], route_class=JsonRoute
)


@router.get("", responses={200: {"model": Definition}})
async def get_definition(runtime: RuntimeDep, persona_id: Id) -> Response:
    """The persona as authored, with nothing from any conversation."""
    async with open_space(runtime, persona_id, "consistent") as space:
        return Response(to_json(await service.read(space)), media_type="application/json")


@router.put("", responses=IN_PROGRESS | {201: {"model": PersonaView, "description": "Created."}})
async def put_definition(
    runtime: RuntimeDep,
    hub: HubDep,
    request: Request,
    response: Response,
    persona_id: Id,
    body: Definition,
    wait: Wait = 0,
) -> PersonaView:
    """Create the persona, or change it to match. Its conversations are left alone."""
    body.id = persona_id
    space: Space | None = None
    with suppress(ConflictError):
        async with runtime.database.transaction() as transaction:
            space = await service.create(runtime, transaction, body, personas_of(request))
            response.status_code = 201
    if space is None:
        async with persona_service.changing(runtime, persona_id) as space:
            await space.transaction.allow_long_pauses()
            await service.apply(space, body, personas_of(request))
            if space.persona.status == "failed":
                await persona_service.retry(space)
    await make_searchable(runtime, persona_id)
    return await once_settled(runtime, hub, response, space.persona, wait)
