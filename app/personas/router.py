from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from app.events.hub import Hub
from app.events.schemas import Audience
from app.events.waiting import HubDep, wait_until
from app.kit.errors import WorkFailedError
from app.kit.fields import Id
from app.memory.service import make_searchable
from app.personas import editing, service
from app.personas.schemas import PersonaCreate, PersonaUpdate, PersonaView
from app.registry.models import Persona
from app.registry.spaces import open_space
from app.runtime import Runtime
from app.web.access.keys import personas_of
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep, Wait
from app.web.paging import ID_CURSOR, Cursor, Limit, Page, cut_page, read_cursor

router = APIRouter(prefix="/v1/personas", tags=["personas"], route_class=JsonRoute)

IN_PROGRESS: dict[int | str, dict[str, Any]] = {
    202: {"model": PersonaView, "description": "The work is under way."}
}


@router.post("", status_code=201, responses=IN_PROGRESS)
async def create_persona(
    runtime: RuntimeDep, hub: HubDep, response: Response, body: PersonaCreate, wait: Wait = 0
) -> PersonaView:
    """Grow a persona from a seed, or store one written by hand."""
    async with runtime.database.transaction() as transaction:
        space = await service.create(runtime, transaction, body, generate_image=body.generate_image)
    if body.facts:
        await make_searchable(runtime, space.persona.id)
    return await once_settled(runtime, hub, response, space.persona, wait)


@router.get("")
async def list_personas(
    runtime: RuntimeDep, request: Request, limit: Limit = 100, cursor: Cursor = None
) -> Page[PersonaView]:
    after = read_cursor(cursor, ID_CURSOR)
    found = await service.list_after(runtime, after, limit + 1, personas_of(request))
    page, next_cursor = cut_page(found, limit, lambda persona: persona.id)
    return Page(items=[PersonaView.of(persona) for persona in page], next_cursor=next_cursor)


@router.get("/{persona_id}")
async def get_persona(runtime: RuntimeDep, persona_id: Id) -> PersonaView:
    return PersonaView.of(await service.get(runtime, persona_id))


@router.patch("/{persona_id}")
async def update_persona(
    runtime: RuntimeDep, request: Request, persona_id: Id, body: PersonaUpdate
) -> PersonaView:
    async with service.changing(runtime, persona_id) as space:
        await editing.update(space, body, personas_of(request))
    return PersonaView.of(space.persona)


@router.post("/{persona_id}/retry", responses=IN_PROGRESS)
async def retry_persona(
    runtime: RuntimeDep, hub: HubDep, response: Response, persona_id: Id, wait: Wait = 0
) -> PersonaView:
    """Carry on creating a `failed` persona from the step that failed."""
    async with open_space(runtime, persona_id, "exclusive") as space:
        await service.retry(space)
    return await once_settled(runtime, hub, response, space.persona, wait)


@router.delete("/{persona_id}", status_code=204)
async def delete_persona(runtime: RuntimeDep, persona_id: Id) -> None:
    """Erase the persona with its space, conversations, events and queued work."""
    async with open_space(runtime, persona_id, "exclusive") as space:
        await service.erase(space)
    await service.wait_for_friends(runtime, space.persona)


async def once_settled(
    runtime: Runtime, hub: Hub, response: Response, persona: Persona, wait: float
) -> PersonaView:
    if wait and not _is_settled(persona):
        look = partial(service.get, runtime, persona.id)
        persona = await wait_until(hub, Audience(persona.id), wait, look, _is_settled)
    if persona.status == "failed":
        message = f"The persona could not be created: {persona.reason}"
        raise WorkFailedError("persona_failed", message, {"persona_id": persona.id})
    if persona.status == "creating":
        response.status_code = 202
    return PersonaView.of(persona)


def _is_settled(persona: Persona) -> bool:
    is_drawn = persona.image_status != "generating"
    return persona.status == "failed" or (persona.status == "ready" and is_drawn)
