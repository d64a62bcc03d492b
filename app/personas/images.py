"""The profile image: stored in Postgres, and drawn by a model or uploaded."""

import asyncio
import secrets

from sqlalchemy import ColumnElement, select

from app.adapters.ports import ModelError
from app.db.transaction import Transaction
from app.events.log import publish
from app.jobs.catalog import Job
from app.kit.errors import InvalidError
from app.personas.models import images
from app.personas.pictures import Picture, read_picture
from app.personas.prompts import portrait_prompt
from app.personas.schemas import PERSONA_EVENTS, PersonaView
from app.registry.claims import JobClaim, start_afresh
from app.registry.models import Persona
from app.registry.spaces import Space, open_space, unless_erased
from app.runtime import Runtime


async def store(space: Space, picture: Picture | None) -> None:
    """Each picture gets a new URL, so that clients can cache one for ever."""
    persona_id, token = space.persona.id, picture and secrets.token_urlsafe(24)
    await space.transaction.execute(images.delete().where(images.c.persona_id == persona_id))
    if picture:
        row = {"persona_id": persona_id, "token": token, **vars(picture)}
        await space.transaction.execute(images.insert(), row)
    await space.update_persona(
        image_token=token, image_status="ready" if picture else None, image_reason=None
    )


async def find(transaction: Transaction, condition: ColumnElement[bool]) -> Picture | None:
    row = await transaction.first(select(images.c.media_type, images.c.content).where(condition))
    return None if row is None else Picture(*row)


async def request_drawing(space: Space) -> None:
    await space.update_persona(image_status="generating", image_reason=None)
    await start_afresh(space, Job.DRAW_IMAGE)


@unless_erased
async def draw(runtime: Runtime, persona_id: str) -> None:
    async with open_space(runtime, persona_id, "exclusive") as space:
        persona = space.persona
        if (persona.status, persona.image_status) != ("ready", "generating"):
            return
        claim = await JobClaim.take(space, Job.DRAW_IMAGE, fail=_end)

    async def work() -> None:
        picture = await _ask_for_portrait(runtime, persona)
        async with claim.still_ours() as space:
            await _end(space, picture)

    await runtime.retries.attempt(claim, work, "image", persona_id=persona_id)


async def _ask_for_portrait(runtime: Runtime, persona: Persona) -> Picture:
    if (paint := runtime.models.images) is None:
        message = "No image model is set. Set OPENAI_API_KEY or OFFHOURS_IMAGE_BASE_URL."
        raise ModelError(message, retryable=False)
    try:
        return await asyncio.to_thread(read_picture, await paint(portrait_prompt(persona)))
    except InvalidError as error:
        raise ModelError(str(error), retryable=False) from None


async def _end(space: Space, picture_or_reason: Picture | str) -> None:
    if space.persona.image_status != "generating":
        return  # An upload made in the meantime wins.
    if isinstance(picture_or_reason, Picture):
        await store(space, picture_or_reason)
    else:
        await space.update_persona(image_status="failed", image_reason=picture_or_reason)
    type_ = PERSONA_EVENTS[f"image.{space.persona.image_status}"]
    publish(space, type_, PersonaView.of(space.persona))
