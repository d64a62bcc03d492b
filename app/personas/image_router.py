import asyncio

from fastapi import APIRouter, Request, Response

from app.events.waiting import HubDep
from app.kit.errors import NotFoundError, WorkFailedError
from app.kit.fields import Id
from app.personas import images, models, service
from app.personas.pictures import read_picture
from app.personas.router import IN_PROGRESS, once_settled
from app.personas.schemas import PersonaView
from app.registry.spaces import open_space
from app.web.bodies import raw_body
from app.web.dependencies import RuntimeDep, Wait

router = APIRouter(prefix="/v1", tags=["personas"])

_HEADERS = {
    "Cache-Control": "private, max-age=31536000, immutable",
    "X-Content-Type-Options": "nosniff",
}


@router.get(
    "/images/{token}", response_class=Response, responses={200: {"content": {"image/*": {}}}}
)
async def get_image(runtime: RuntimeDep, token: Id) -> Response:
    """A `profile_image_url`. It cannot be guessed, so it needs no key."""
    async with runtime.database.transaction() as transaction:
        picture = await images.find(transaction, models.images.c.token == token)
    if picture is None:
        raise NotFoundError("image_not_found", "There is no such image.")
    return Response(picture.content, media_type=picture.media_type, headers=_HEADERS)


@router.put("/personas/{persona_id}/image", openapi_extra=raw_body("image/png", "image/jpeg"))
async def upload_image(runtime: RuntimeDep, request: Request, persona_id: Id) -> PersonaView:
    """The body is a PNG, JPEG, HEIC, WebP, AVIF or GIF file."""
    picture = await asyncio.to_thread(read_picture, await request.body())
    async with service.changing(runtime, persona_id) as space:
        await images.store(space, picture)
    return PersonaView.of(space.persona)


@router.delete("/personas/{persona_id}/image", status_code=204)
async def delete_image(runtime: RuntimeDep, persona_id: Id) -> None:
    async with service.changing(runtime, persona_id) as space:
        await images.store(space, None)


@router.post("/personas/{persona_id}/image/generate", responses=IN_PROGRESS)
async def generate_image(
    runtime: RuntimeDep, hub: HubDep, response: Response, persona_id: Id, wait: Wait = 0
) -> PersonaView:
    async with open_space(runtime, persona_id, "exclusive") as space:
        space.require_ready()
        await images.request_drawing(space)
    persona = await once_settled(runtime, hub, response, space.persona, wait)
    if persona.image_status == "failed":
        raise WorkFailedError("image_failed", f"No image was made: {persona.image_reason}")
    if persona.image_status == "generating":
        response.status_code = 202
    return persona
