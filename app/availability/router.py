from fastapi import APIRouter, Request

from app.availability import listing, overrides
from app.availability.outlook import load_outlook
from app.availability.presence import note_change
from app.availability.schemas import Availability, Override, OverrideCreate, PersonaAvailability
from app.kit.fields import Id, Instant
from app.registry.spaces import open_space
from app.web.access.keys import personas_of
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep
from app.web.paging import ID_CURSOR, Cursor, Limit, Page, cut_page, read_cursor

router = APIRouter(prefix="/v1", tags=["availability"], route_class=JsonRoute)

_AVAILABILITY = "/personas/{persona_id}/availability"


@router.get("/availability")
async def list_availability(
    runtime: RuntimeDep, request: Request, limit: Limit = 100, cursor: Cursor = None
) -> Page[PersonaAvailability]:
    """Every persona's availability."""
    after = read_cursor(cursor, ID_CURSOR)
    found = await listing.versions_after(runtime, after, limit + 1, personas_of(request))
    page, next_cursor = cut_page(found, limit, lambda version: version[0])
    return Page(items=await listing.availability_of(runtime, page), next_cursor=next_cursor)


@router.get(_AVAILABILITY)
async def get_availability(
    runtime: RuntimeDep,
    persona_id: Id,
    at: Instant | None = None,
    conversation_id: Id | None = None,
) -> Availability:
    """The mode at an instant, and its next change. A conversation adds its own tool overrides."""
    async with open_space(runtime, persona_id, "read") as space:
        return (await load_outlook(space, conversation_id, at)).availability


@router.post(f"{_AVAILABILITY}/overrides", status_code=201)
async def create_override(runtime: RuntimeDep, persona_id: Id, body: OverrideCreate) -> Override:
    async with open_space(runtime, persona_id, "exclusive") as space:
        fact = await overrides.add_manual(space, body)
        await note_change(space)
    return overrides.to_view(fact)


@router.get(f"{_AVAILABILITY}/overrides")
async def list_overrides(
    runtime: RuntimeDep, persona_id: Id, conversation_id: Id | None = None
) -> Page[Override]:
    """The overrides that hold now or later."""
    async with open_space(runtime, persona_id, "read") as space:
        found = await overrides.ending_after(space, conversation_id, space.now)
    return Page(items=[overrides.to_view(fact) for fact in found])


@router.delete(f"{_AVAILABILITY}/overrides/{{override_id}}", status_code=204)
async def delete_override(runtime: RuntimeDep, persona_id: Id, override_id: Id) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        await overrides.remove(space, override_id)
        await note_change(space)
