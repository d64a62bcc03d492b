from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Request, Response

from app.conversations.routes.callers import RefDep
from app.conversations.store import queries
from app.imports import service
from app.imports.schemas import ImportOptions, ImportView
from app.kit.fields import Id
from app.web.bodies import raw_body
from app.web.dependencies import Wait
from app.web.temporary_files import save_body, temporary_files

router = APIRouter(
    prefix="/v1/personas/{persona_id}/conversations/{conversation_id}/history", tags=["memory"]
)


@router.post(
    "/file",
    status_code=202,
    responses={200: {"model": ImportView, "description": "They became searchable in `wait`."}},
    openapi_extra=raw_body("application/octet-stream"),
)
async def import_file(
    ref: RefDep,
    request: Request,
    response: Response,
    options: Annotated[ImportOptions, Depends()],
    wait: Wait = 0,
) -> ImportView:
    """The body is an export from WhatsApp, Telegram, Discord, SillyTavern or ChatGPT, or its zip.

    Where it leaves something open, a 422 lists the choices for a parameter in `details.choices`.
    """
    _, settings = await queries.read_settings(ref.runtime, ref.persona_id, ref.id)
    zone = ZoneInfo(options.timezone) if options.timezone else settings.zone
    async with temporary_files() as files:
        body = await save_body(request, files)
        async with ref.runtime.archiving:
            import_id = await service.begin(ref, body, zone, options, files)
    view = await service.describe(ref, import_id, wait)
    response.status_code = 200 if wait and view.searchable else 202
    return view


@router.get("/imports/{import_id}")
async def get_import(ref: RefDep, import_id: Id, wait: Wait = 0) -> ImportView:
    """How far it has got."""
    return await service.describe(ref, import_id, wait)
