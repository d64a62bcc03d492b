import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from app.kit.fields import Id, Name, Zone
from app.kit.json_files import dump_json
from app.personas import images, models
from app.personas.cards import service
from app.personas.cards.files import read_card_file
from app.personas.cards.left_out import left_out
from app.personas.schemas import PersonaView
from app.registry.spaces import open_space
from app.web.bodies import raw_body
from app.web.dependencies import RuntimeDep
from app.web.temporary_files import save_body, temporary_files

router = APIRouter(prefix="/v1/personas", tags=["cards"])


class ImportedPersona(PersonaView):
    left_out: list[str] = Field(description="The parts of the card that have no effect here.")


@router.post(
    "/import",
    status_code=201,
    openapi_extra=raw_body("application/json", "image/png", "application/zip"),
)
async def import_card(
    runtime: RuntimeDep,
    request: Request,
    display_name: Annotated[Name | None, Query(description="In place of the card's.")] = None,
    persona_id: Annotated[Id | None, Query(alias="id")] = None,
    timezone: Zone = "UTC",
) -> ImportedPersona:
    """The body is a character card: JSON, PNG or CHARX. No chat model is called."""
    async with temporary_files() as files:
        file = await asyncio.to_thread(read_card_file, await save_body(request, files))
    file = file._replace(card=service.named(file.card, display_name))
    unused = await asyncio.to_thread(left_out, file)
    persona = await service.import_card(runtime, file.card, file.picture, persona_id, timezone)
    return ImportedPersona.of(persona, left_out=unused)


@router.get("/{persona_id}/card", responses={200: {"content": {"image/png": {}}}})
async def export_card(
    runtime: RuntimeDep,
    persona_id: Id,
    file_format: Annotated[Literal["json", "png"], Query(alias="format")] = "json",
) -> Response:
    """A V3 card. It holds nothing from any conversation."""
    async with open_space(runtime, persona_id, "read") as space:
        card = await service.export_card(space)
        picture = await images.find(space.transaction, models.images.c.persona_id == persona_id)
    if file_format == "json":
        return Response(await asyncio.to_thread(dump_json, card), media_type="application/json")
    return Response(await asyncio.to_thread(service.as_png, card, picture), media_type="image/png")
