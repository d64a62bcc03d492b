import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import TypeAdapter

from app.kit.errors import InvalidError
from app.kit.fields import MAX_LINE_LENGTH, Id
from app.personas.album import store
from app.personas.album.store import AlbumPicture
from app.personas.pictures import LONGEST_SIDE_IN_A_CHAT, read_picture
from app.registry.spaces import open_space
from app.text.strings import clean
from app.web.bodies import NEVER_A_PAGE, raw_body
from app.web.dependencies import RuntimeDep
from app.web.paging import Cursor, Limit, Page, Serial, cut_page, read_cursor

router = APIRouter(prefix="/v1/personas/{persona_id}/album", tags=["personas"])

Description = Annotated[
    str,
    Query(max_length=MAX_LINE_LENGTH, description="What it shows. She chooses it by these words."),
]
_CURSOR: TypeAdapter[int] = TypeAdapter(Serial)


@router.post("", status_code=201, openapi_extra=raw_body("image/png", "image/jpeg"))
async def add_to_album(
    runtime: RuntimeDep, request: Request, persona_id: Id, description: Description
) -> AlbumPicture:
    """The body is a PNG, JPEG, HEIC, WebP, AVIF or GIF file. Sent again, it keeps its id."""
    if not (description := clean(description).strip()):
        raise InvalidError("invalid_request", "description: must not be blank.")
    picture = await asyncio.to_thread(read_picture, await request.body(), LONGEST_SIDE_IN_A_CHAT)
    async with open_space(runtime, persona_id, "exclusive") as space:
        about = AlbumPicture(
            id=store.name_for(picture),
            description=description,
            media_type=picture.media_type,
            created_at=space.now,
        )
        await store.keep(space, about, picture.content)
        await store.update_listing(space)
    return about


@router.get("")
async def list_album(
    runtime: RuntimeDep, persona_id: Id, limit: Limit = 100, cursor: Cursor = None
) -> Page[AlbumPicture]:
    async with open_space(runtime, persona_id, "read") as space:
        found = await store.page(space, read_cursor(cursor, _CURSOR) or 0, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda placed: placed[0])
    return Page(items=[picture for _, picture in page], next_cursor=next_cursor)


@router.get("/{picture_id}", response_class=Response, responses={200: {"content": {"image/*": {}}}})
async def get_album_picture(runtime: RuntimeDep, persona_id: Id, picture_id: Id) -> Response:
    async with open_space(runtime, persona_id, "read") as space:
        picture = await store.read(space, picture_id)
    return Response(picture.content, media_type=picture.media_type, headers=NEVER_A_PAGE)


@router.delete("/{picture_id}", status_code=204)
async def delete_from_album(runtime: RuntimeDep, persona_id: Id, picture_id: Id) -> None:
    """A copy that she has sent stays with its message."""
    async with open_space(runtime, persona_id, "exclusive") as space:
        await store.delete(space, picture_id)
        await store.update_listing(space)
