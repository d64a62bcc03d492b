"""Her own pictures, which she may send. To change them, hold the space exclusively."""

from collections.abc import Callable
from datetime import datetime
from hashlib import blake2b

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from app.kit.errors import ConflictError, NotFoundError
from app.kit.fields import MAX_LINE_LENGTH
from app.personas.models import album
from app.personas.pictures import Picture
from app.registry.spaces import Space
from app.text.strings import estimate_tokens, one_line

MOST_PICTURES = 1000

_LISTED_TOKENS, _TOKENS_OF_ONE, _MOST_LISTED = 400, 40, 40
_NEW = insert(album).inline()
_KEEP = _NEW.on_conflict_do_update(
    index_elements=album.primary_key, set_={"description": _NEW.excluded.description}
)


class AlbumPicture(BaseModel):
    id: str
    description: str
    media_type: str
    created_at: datetime


def name_for(picture: Picture) -> str:
    """The same picture gets the same id, so a second upload only changes its description."""
    return f"picture_{blake2b(picture.content, digest_size=12).hexdigest()}"


async def keep(space: Space, about: AlbumPicture, content: bytes) -> None:
    row = {name: getattr(about, name) for name in AlbumPicture.model_fields}
    ours = {"persona_id": space.persona.id}
    await space.transaction.execute(_KEEP, row | ours | {"content": content})
    count = select(func.count()).select_from(album).filter_by(**ours)
    if await space.transaction.scalar(count) > MOST_PICTURES:
        raise ConflictError("album_full", f"An album holds {MOST_PICTURES} pictures at most.")


async def delete(space: Space, picture_id: str) -> None:
    hers = album.delete().filter_by(persona_id=space.persona.id, id=picture_id)
    if not await space.transaction.execute(hers):
        raise _no_such_picture(picture_id)


async def reword(space: Space, edit: Callable[[str], str]) -> None:
    for _, picture in await page(space):
        if (new := edit(picture.description)[:MAX_LINE_LENGTH]) != picture.description:
            hers = album.update().filter_by(persona_id=space.persona.id, id=picture.id)
            await space.transaction.execute(hers.values(description=new))
    await update_listing(space)


async def update_listing(space: Space) -> None:
    """After any change. A prompt has room for the newest."""
    listing, left = [], _LISTED_TOKENS
    for _, picture in (await page(space))[::-1][:_MOST_LISTED]:
        line = one_line(picture.description, _TOKENS_OF_ONE)
        if (left := left - estimate_tokens(line)) >= 0:
            listing.append(line)
    await space.update_persona(album_listing=listing[::-1])


async def page(
    space: Space, after: int = 0, limit: int = MOST_PICTURES
) -> list[tuple[int, AlbumPicture]]:
    """Oldest first, each with its place."""
    query = (
        select(*album.c["seq", *AlbumPicture.model_fields])
        .where(album.c.persona_id == space.persona.id, album.c.seq > after)
        .order_by(album.c.seq)
    )
    rows = await space.transaction.rows(query.limit(limit))
    return [(row.seq, AlbumPicture.model_validate(dict(row.items()))) for row in rows]


async def read(space: Space, picture_id: str) -> Picture:
    query = select(*album.c["media_type", "content"])
    row = await space.transaction.first(query.filter_by(persona_id=space.persona.id, id=picture_id))
    if row is None:
        raise _no_such_picture(picture_id)
    return Picture(*row)


def _no_such_picture(picture_id: str) -> NotFoundError:
    return NotFoundError("picture_not_found", f"Her album has no picture {picture_id!r}.")
